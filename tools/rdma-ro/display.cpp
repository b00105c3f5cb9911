// SPDX-License-Identifier: GPL-2.0-or-later
#include "display.h"

#include <fmt/core.h>
#include <sys/stat.h>

namespace rdma_ro {
namespace {

bool same_file(int one, int other) {
    struct stat first{}, second{};
    return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

} // namespace

Display::Display(std::string_view unmarked_guest)
    : unmarked_guest_(unmarked_guest), output_(Fd::copy_of(STDOUT_FILENO)),
      error_(Fd::copy_of(STDERR_FILENO)),
      one_destination_(same_file(STDOUT_FILENO, STDERR_FILENO)) {}

void Display::write(std::string_view guest, OutputStream stream, std::string_view bytes) {
    if (stream != OutputStream::standard_output && stream != OutputStream::standard_error) {
        return;
    }
    if (guest == unmarked_guest_) {
        emit(stream, bytes);
        return;
    }
    const auto mark = [this, name = std::string(guest), stream](std::string_view line) {
        emit(stream, fmt::format("[{}] {}\n", name, line));
    };
    marked_.try_emplace({std::string(guest), stream}, mark).first->second.add(bytes);
}

// If standard output and error lead to the same file, they share one writer, to keep their order.
void Display::emit(OutputStream stream, std::string_view bytes) {
    const bool is_error = stream == OutputStream::standard_error;
    (is_error && !one_destination_ ? error_ : output_).write(bytes);
    if (is_error || one_destination_) {
        within_line_ = !bytes.ends_with('\n');
    }
}

void Display::say(std::string_view message) {
    for (auto& [source, lines] : marked_) {
        lines.finish();
    }
    emit(OutputStream::standard_error, fmt::format("{}rdma-ro: {}{}", within_line_ ? "\n" : "",
                                                   message, message.ends_with('\n') ? "" : "\n"));
}

RawTerminal::RawTerminal() {
    checked(tcgetattr(STDIN_FILENO, &saved_), "cannot read the terminal's settings");
    termios raw = saved_;
    cfmakeraw(&raw);
    checked(tcsetattr(STDIN_FILENO, TCSANOW, &raw), "cannot set the terminal up");
}

RawTerminal::~RawTerminal() {
    tcsetattr(STDIN_FILENO, TCSANOW, &saved_);
}

} // namespace rdma_ro
