// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "job.h"

#include <termios.h>

#include <map>

namespace rdma_ro {

// Our standard output and error.
class Display : public Output {
public:
    // The output of the guest of this name passes unchanged. The lines of any other guest are
    // marked with its name.
    explicit Display(std::string_view unmarked_guest);

    void write(std::string_view guest, OutputStream stream, std::string_view bytes) override;
    bool has_backlog() const override { return !output_.idle() || !error_.idle(); }

    // Prints a message from rdma-ro itself, on a new line after all that the commands have written.
    void say(std::string_view message);

    // The errno of a write that failed, or 0.
    int error() const { return output_.error() != 0 ? output_.error() : error_.error(); }

private:
    void emit(OutputStream stream, std::string_view bytes);

    std::string unmarked_guest_;
    FdWriter output_, error_;
    bool one_destination_;
    bool within_line_ = false; // standard error's last line has no newline yet
    std::map<std::pair<std::string, OutputStream>, LineSplitter> marked_;
};

// Passes every key on our terminal, Ctrl-C too, straight to the guest, for as long as it exists.
class RawTerminal {
public:
    RawTerminal();
    RawTerminal(RawTerminal&&) = delete;
    ~RawTerminal();

private:
    termios saved_{};
};

} // namespace rdma_ro
