// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan.h"

#include <cstring>

namespace shapes {

using namespace std::chrono_literals;

const std::map<std::string, Bug> bugs{
    {"flag", {Notice::relaxed_flag, Notice::strict_flag, true}},
    {"last_byte", {Notice::last_byte, Notice::completion, true}},
    {"first_byte", {Notice::first_byte, Notice::last_byte}},
    {"tcp", {Notice::tcp, Notice::tcp_after_read}},
};

const std::map<std::string, Shape> all_shapes{
    {"single", {.messages = 1}},
    // Across two granules, since one granule lands as a whole.
    {"tiny", {.size = 8, .offset = 60}},
    {"huge", {.messages = 1, .size = 4 << 20}},
    {"work", {.work = 15ms}},
    {"sleep", {.sleep = 30ms}},
    {"naps", {.nap = 2ms}},
    {"same_payload", {.repeats_payload = true}},
    {"reply", {.replies_first = true}},
    {"completions", {.has_send_behind = true}},
    {"two_passes", {.reading = Reading::two_passes}},
    {"abort", {.aborts = true}},
    {"write", {.reading = Reading::system_call}},
    {"late", {.messages = 2001, .first_mistake = 2000, .size = 256}},
};

void Plan::compose(unsigned message, uint8_t* bytes) const {
    std::memset(bytes, stamp(shape.repeats_payload ? 0 : message), shape.size);
    if (notice(message) == Notice::first_byte) {
        bytes[0] = stamp(message);
    } else if (notice(message) == Notice::last_byte) {
        bytes[shape.size - 1] = stamp(message);
    }
}

} // namespace shapes
