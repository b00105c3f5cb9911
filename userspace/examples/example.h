// SPDX-License-Identifier: GPL-2.0-or-later
// What all examples share. Start one as "PROGRAM broken" or "PROGRAM fixed", first on the server
// and then on the client, with the server's address as a second argument. The server checks the
// data.
//
// A "relaxed" region is registered with IBV_ACCESS_RELAXED_ORDERING, and a "strict" one without.
// A write has "landed" once the CPU can see it. side.peer is a TCP connection to the other side.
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

// The pointer is volatile, so that the compiler loads each byte once, on the source line that reads
// it. The stale-read report then names that line.
inline const volatile uint8_t* contents(const Region& region) {
    return region.bytes().data();
}

// What the server or the client does: it connects a queue pair, and handles all the messages.
using Part = void (*)(const Side& side, bool fixed);

template <Part server, Part client>
int run_example(int argc, char** argv, const char* description) {
    static std::string version;
    const auto body = [](const Side& side) {
        // rdma-ro delays the first messages of a connection most often, so use several.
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
