// SPDX-License-Identifier: GPL-2.0-or-later
// Each idiom is both sides of a program. The server reads, and fails if it accepts wrong data.
#pragma once

#include "common/patience.h"
#include "common/program.h"

#include <array>

namespace idioms {

using verbs::Side;

constexpr size_t size = 1024;
constexpr size_t line = 64;

// Message n, from 1 on, has n in every byte.
constexpr uint8_t messages = 8;

using Message = std::array<uint8_t, size>;

// A buffer and a line of strict flags on each side, and a connection between the sides.
class Mailbox {
public:
    Mailbox(const Side& side, unsigned access);

    // These post a WRITE to the same place on the other side.
    void write(size_t offset, size_t length, ibv_wr_opcode opcode = IBV_WR_RDMA_WRITE);
    void write_message(uint8_t value);
    void write_flag(uint8_t value, size_t index = 0);

    void post(const verbs::Request& request);
    void await_completions();

    // Takes turns with the other side: the client sends each message, and the server receives it.
    void for_each_message(auto send, auto receive, uint8_t count = messages) {
        for (uint8_t value = 1; value <= count; ++value) {
            side_.peer.barrier();
            if (side_.is_server) {
                receive(value);
            } else {
                send(value);
                await_completions();
            }
        }
        side_.peer.barrier();
    }

    const verbs::Region data, flags;
    verbs::Connection link;
    const verbs::Remote their_data, their_flags;

private:
    const Side& side_;
    unsigned outstanding_ = 0;
};

inline void await_byte(const verbs::Region& region, size_t offset, uint8_t value) {
    verbs::spin_until("a byte", [&] { return region.load(offset) == value; });
}

// Stands for a checksum.
bool is_all(std::span<const uint8_t> bytes, uint8_t value);
void require_all(std::span<const uint8_t> bytes, uint8_t value);

// waiting.cpp: they read nothing before they know that it has landed.
void poll_a_flag(const Side& side);
void poll_header_then_footer(const Side& side);
void poll_every_line(const Side& side);
void look_once_in_each_turn(const Side& side);
void wait_by_compare_and_swap(const Side& side);
void sleep_a_second(const Side& side);

// discarding.cpp: they load bytes that have not landed, and make no use of them.
void retry_on_a_checksum(const Side& side);
void validate_once_then_retry(const Side& side);
void sample_and_drop_torn_data(const Side& side);
void measure_a_string_beside_a_write(const Side& side);
void fork_during_a_read(const Side& side);
void spin_until_a_strict_stop(const Side& side);
// The one with a bug.
void spin_until_a_relaxed_stop(const Side& side);

} // namespace idioms
