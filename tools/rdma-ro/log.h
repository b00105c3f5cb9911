// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/fd_io.h"

#include <deque>

namespace rdma_ro {

// Follows a guest's console or QEMU's messages, in bounded memory.
class Log {
public:
    // The first callback gets the bytes as they came, and the second each line.
    Log(Fd source, FdReader::Callback on_bytes, LineSplitter::Callback on_line = [](auto) {});

    // Takes in what has been written so far.
    void catch_up();

    std::string last_lines() const;

private:
    void add_line(std::string_view line);

    LineSplitter::Callback on_line_;
    LineSplitter lines_;
    FdReader reader_;
    std::deque<std::string> last_lines_;
};

} // namespace rdma_ro
