// SPDX-License-Identifier: GPL-2.0-or-later
// A bug is a wrong way to learn that a message has arrived. A shape is the rest of the program.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

namespace shapes {

// How the receiver learns that a message has arrived.
enum class Notice {
    relaxed_flag,
    strict_flag,
    last_byte,
    first_byte,
    completion,     // of a WRITE with immediate
    tcp,            // once the WRITE has completed at the sender
    tcp_after_read, // once a READ behind it has
};

struct Bug {
    Notice broken, fixed;
    bool has_relaxed_data = false;
};

enum class Reading { copy, two_passes, system_call };

struct Shape {
    unsigned messages = 3;
    unsigned first_mistake = 0; // the messages before it are correct in the broken form too
    size_t size = 1024;
    size_t offset = 0; // of the message in its region
    bool repeats_payload = false;
    bool has_send_behind = false;
    std::chrono::milliseconds nap{}; // between polls

    // Between the notice and the read.
    std::chrono::milliseconds work{}, sleep{};
    bool replies_first = false;

    Reading reading = Reading::copy;
    bool aborts = false; // on wrong data
};

extern const std::map<std::string, Bug> bugs;
extern const std::map<std::string, Shape> all_shapes;

struct Plan {
    Bug bug;
    Shape shape;
    bool is_broken;

    Notice notice(unsigned message) const {
        return is_broken && message >= shape.first_mistake ? bug.broken : bug.fixed;
    }

    // The value of a flag, or of a polled byte. Never 0, which memory is at first.
    static uint8_t stamp(unsigned message) { return static_cast<uint8_t>(1 + message % 255); }

    // What the sender writes.
    void compose(unsigned message, uint8_t* bytes) const;
};

} // namespace shapes
