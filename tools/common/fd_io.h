// SPDX-License-Identifier: GPL-2.0-or-later
// Reading and writing that never block the main loop, even on a blocking descriptor.
#pragma once

#include "events.h"

#include <string>
#include <string_view>

namespace rdma_ro {

class FdReader {
public:
    // Gets each piece as it arrives, and an empty one at the end.
    using Callback = std::function<void(std::string_view)>;

    FdReader(Fd fd, Callback callback);
    FdReader(FdReader&&) = delete;

    void set_paused(bool paused);
    bool ended() const { return ended_; }

    // Delivers what has arrived, paused or not, up to the most that a pipe can hold.
    void drain();

private:
    size_t read_piece();

    Fd fd_;
    Callback callback_;
    Watch watch_;
    bool ended_ = false;
};

class FdWriter {
public:
    explicit FdWriter(Fd fd);
    FdWriter(FdWriter&&) = delete;

    void write(std::string_view bytes);
    bool idle() const { return backlog_.empty(); }
    size_t backlog() const { return backlog_.size(); }

    // The errno of the write that failed, or 0. What is written after that is dropped.
    int error() const { return error_; }

private:
    void flush();

    Fd fd_;
    size_t piece_size_;
    std::string backlog_;
    Watch watch_;
    int error_ = 0;
};

// Cuts a stream into lines. One that is too long is cut into several.
class LineSplitter {
public:
    using Callback = std::function<void(std::string_view)>;

    explicit LineSplitter(Callback callback, size_t longest_line = 1 << 20)
        : callback_(std::move(callback)), longest_line_(longest_line) {}

    void add(std::string_view bytes);

    // Delivers a last line that has no newline.
    void finish();

private:
    Callback callback_;
    size_t longest_line_;
    std::string line_;
};

} // namespace rdma_ro
