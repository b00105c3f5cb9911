// SPDX-License-Identifier: GPL-2.0-or-later
#include "idioms.h"

#include <unistd.h>

#include <algorithm>

namespace idioms {

using namespace verbs;

namespace {

void read_after_a_flag(const Side& side, auto await_flag) {
    Mailbox box(side, relaxed);
    box.for_each_message(
        [&](uint8_t value) {
            box.write_message(value);
            box.write_flag(value);
        },
        [&](uint8_t value) {
            await_flag(box.flags, value);
            require_all(box.data.bytes(), value);
        });
}

} // namespace

void poll_a_flag(const Side& side) {
    read_after_a_flag(side,
                      [](const Region& flags, uint8_t value) { await_byte(flags, 0, value); });
}

void wait_by_compare_and_swap(const Side& side) {
    read_after_a_flag(side, [](const Region& flags, uint8_t value) {
        spin_until("a flag",
                   [&] { return __sync_bool_compare_and_swap(flags.bytes().data(), value, 0); });
    });
}

// The header gives the length, and so the place of the footer. It takes a strict key.
void poll_header_then_footer(const Side& side) {
    Mailbox box(side, strict);
    const auto length_of = [](uint8_t header) { return size - 100 * size_t{header}; };
    box.for_each_message(
        [&](uint8_t value) {
            std::ranges::fill(box.data.bytes(), value);
            box.write(0, length_of(value));
        },
        [&](uint8_t value) {
            await_byte(box.data, 0, value);
            const size_t length = length_of(box.data.load(0));
            await_byte(box.data, length - 1, value);
            require_all(box.data.bytes().first(length), value);
        });
}

void poll_every_line(const Side& side) {
    Mailbox box(side, relaxed);
    box.for_each_message([&](uint8_t value) { box.write_message(value); },
                         [&](uint8_t value) {
                             for (size_t end = size; end > 0; end -= line) {
                                 await_byte(box.data, end - 1, value);
                                 require_all(box.data.bytes().subspan(end - line, line), value);
                             }
                         });
}

// An event loop with several slots, each with a flag, and with other things to do.
void look_once_in_each_turn(const Side& side) {
    constexpr size_t slots = 4, slot_size = size / slots;
    Mailbox box(side, relaxed);
    std::array<uint8_t, slots> seen{};
    const auto take_a_turn = [&] {
        for (size_t slot = 0; slot < slots; ++slot) {
            if (const uint8_t flag = box.flags.load(slot); flag != seen[slot]) {
                require_all(box.data.bytes().subspan(slot * slot_size, slot_size), flag);
                seen[slot] = flag;
            }
        }
        box.link.receives.poll();
        usleep(500);
    };
    box.for_each_message(
        [&](uint8_t value) {
            std::ranges::fill(box.data.bytes(), value);
            for (size_t slot = slots; slot-- > 0;) {
                box.write(slot * slot_size, slot_size);
                box.write_flag(value, slot);
            }
        },
        [&](uint8_t value) {
            spin_until("every slot", [&] {
                take_a_turn();
                return is_all(seen, value);
            });
        });
}

// No rule promises it, but no hardware holds a write for so long.
void sleep_a_second(const Side& side) {
    Mailbox box(side, relaxed);
    if (!side.is_server) {
        box.write_message(1);
        box.await_completions();
    }
    side.peer.barrier();
    if (side.is_server) {
        sleep(1);
        require_all(box.data.bytes(), 1);
    }
    side.peer.barrier();
}

} // namespace idioms
