// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "job.h"

#include <termios.h>

#include <map>

namespace rdma_ro {

// Our standard output and error.
class Display : public Output {
public:
    // The side's streams pass unchanged. Any other's lines are marked with its name.
    explicit Display(const Side& plain_side);

    void write(const Side& side, OutputStream stream, std::string_view bytes) override;
    bool congested() const override { return !output_.idle() || !error_.idle(); }

    // A message of our own, after all that the commands wrote.
    void say(std::string_view message);

    // The errno of a write that failed, or 0.
    int error() const { return output_.error() != 0 ? output_.error() : error_.error(); }

private:
    void emit(OutputStream stream, std::string_view bytes);

    Side plain_side_;
    FdWriter output_, error_;
    bool one_destination_;
    bool within_line_ = false; // on standard error
    std::map<std::pair<std::string_view, OutputStream>, LineSplitter> marked_;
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
