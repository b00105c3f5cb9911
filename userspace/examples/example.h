// SPDX-License-Identifier: GPL-2.0-or-later
// The frame of an example: PROGRAM broken|fixed [SERVER]. The server is the one to see the damage.
#pragma once

#include "common/patience.h"
#include "common/program.h"

#include <cstring>

namespace verbs {

constexpr size_t message_size = 1024;

// Message n, from 1 on, has n in every byte.
constexpr uint8_t messages = 60;

inline void fill(const Region& region, uint8_t value) {
    std::memset(region.bytes().data(), value, region.bytes().size());
}

// Each byte that the program names is loaded once, on that line.
inline const volatile uint8_t* contents(const Region& region) {
    return region.bytes().data();
}

// One side's part in a connection's worth of messages.
using Part = void (*)(const Side& side, bool fixed);

template <Part server, Part client>
int run_example(int argc, char** argv, const char* description) {
    static std::string version;
    const auto body = [](const Side& side) {
        // rdma-ro makes the first messages of a connection late most often.
        constexpr unsigned connections = 5;
        const bool fixed = version == "fixed";
        if (side.peer.exchange(fixed) != fixed) {
            fail("one side is broken and the other fixed");
        }
        for (unsigned connection = 0; connection < connections; ++connection) {
            (side.is_server ? server : client)(side, fixed);
        }
        if (side.is_server) {
            fmt::print("no damage in {} messages\n", connections * messages);
        }
    };
    return run(
        argc, argv, description, body,
        {{"version", "With the mistake, or with its fix", &version, 0, {"broken", "fixed"}}});
}

} // namespace verbs
