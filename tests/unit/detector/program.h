// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <set>

#include "detector/stage.h"

namespace rdma_ro::sim {

// How the receiver learns that a message is there. Each has a broken form and a fixed one.
enum class Bug : uint8_t {
    flag,       // a relaxed flag after the data; the fix is a strict flag
    last_byte,  // it polls the last byte, under a relaxed key; the fix is a strict key
    first_byte, // it polls the first byte, under a strict key; the fix is to poll the last
    tcp,        // the sender relays its completion; the fix is to wait for a READ behind the WRITE
};

// A program that passes messages in one of those ways. A test supplies the receiver's read.
class Program : public Stage {
public:
    Program(Bug bug, bool is_fixed, size_t bytes, Plan plan);

    // Sends a message, and returns when the receiver believes that it is there.
    void pass() { pass(static_cast<uint8_t>(messages_ % 255 + 1)); }
    void pass(uint8_t fill);
    // Reads the message, and notes it if it is wrong.
    void read(const Code& code = "read") { read(receiver, code); }
    void read(Cpu& cpu, const Code& code);

    bool fixed;
    std::set<unsigned> wrong; // the numbers of messages
    Code poll_site = "poll";
    // What happens after each poll that fails.
    std::function<void()> between_polls = [] {};
    // The sender posts these right behind the next message.
    std::vector<Work> behind;

private:
    void post(std::vector<Work> list);
    void poll(size_t offset, uint8_t value);

    Bug bug_;
    Data message_;
    unsigned messages_ = 0;
};

} // namespace rdma_ro::sim
