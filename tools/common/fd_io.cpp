// SPDX-License-Identifier: GPL-2.0-or-later
#include "fd_io.h"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <climits>

namespace rdma_ro {
namespace {

constexpr size_t largest_piece = 64 << 10;
constexpr size_t largest_pipe = 1 << 20;

bool is_ready(const Fd& fd, short event) {
    pollfd request{.fd = fd.get(), .events = event};
    return poll(&request, 1, 0) > 0;
}

bool should_retry() {
    return errno == EAGAIN || errno == EINTR;
}

} // namespace

FdReader::FdReader(Fd fd, Callback callback) : fd_(std::move(fd)), callback_(std::move(callback)) {
    set_paused(false);
}

void FdReader::set_paused(bool paused) {
    if (paused || ended_) {
        watch_ = {};
    } else if (!watch_) {
        watch_ = Watch::fd(fd_.get(), G_IO_IN, [this] { read_piece(); });
    }
}

void FdReader::drain() {
    size_t total = 0;
    while (const size_t size = total < largest_pipe ? read_piece() : 0) {
        total += size;
    }
}

size_t FdReader::read_piece() {
    if (ended_ || !is_ready(fd_, POLLIN)) {
        return 0;
    }
    std::array<char, largest_piece> buffer;
    const ssize_t result = read(fd_.get(), buffer.data(), buffer.size());
    if (result < 0 && should_retry()) {
        return 0;
    }
    // A terminal or a socket may report that its other end has closed as an error, not as 0.
    const size_t size = std::max<ssize_t>(result, 0);
    if (size == 0) {
        ended_ = true;
        watch_ = {};
    }
    callback_({buffer.data(), size});
    return size;
}

// A blocking descriptor that polls as writable has room for PIPE_BUF bytes, and maybe no more.
FdWriter::FdWriter(Fd fd)
    : fd_(std::move(fd)),
      piece_size_((fcntl(fd_.get(), F_GETFL) & O_NONBLOCK) != 0 ? largest_piece : PIPE_BUF) {}

void FdWriter::write(std::string_view bytes) {
    if (error_ == 0) {
        backlog_ += bytes;
        flush();
    }
}

void FdWriter::flush() {
    std::string_view rest = backlog_;
    while (!rest.empty() && is_ready(fd_, POLLOUT)) {
        const ssize_t size = ::write(fd_.get(), rest.data(), std::min(rest.size(), piece_size_));
        if (size >= 0) {
            rest.remove_prefix(size);
        } else if (should_retry()) {
            break;
        } else {
            error_ = errno;
            rest = {};
        }
    }
    backlog_.erase(0, backlog_.size() - rest.size());
    if (idle()) {
        watch_ = {};
    } else if (!watch_) {
        watch_ = Watch::fd(fd_.get(), G_IO_OUT, [this] { flush(); });
    }
}

void LineSplitter::add(std::string_view bytes) {
    for (const char byte : bytes) {
        if (byte != '\n') {
            line_ += byte;
        }
        if (byte == '\n' || line_.size() == longest_line_) {
            callback_(std::exchange(line_, {}));
        }
    }
}

void LineSplitter::finish() {
    if (!line_.empty()) {
        add("\n");
    }
}

} // namespace rdma_ro
