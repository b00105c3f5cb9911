// SPDX-License-Identifier: GPL-2.0-or-later
#include "idioms.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

namespace idioms {

using namespace verbs;

namespace {

// Inlined, so that each caller has loads of its own.
[[gnu::always_inline]] inline Message copy_of(const Region& region) {
    Message copy;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    std::memcpy(copy.data(), region.bytes().data(), region.bytes().size());
    return copy;
}

void retry_until_whole(const Region& region, uint8_t value) {
    spin_until("a whole message", [&] { return is_all(copy_of(region), value); });
}

// Many values go to one relaxed word, and then one that means "stop".
void spin_until_a_stop(const Side& side, unsigned access_of_the_stop) {
    constexpr uint8_t values = 32;
    constexpr std::chrono::seconds time_to_give_up{1};
    Mailbox box(side, relaxed);
    const Handle<ibv_mr, ibv_dereg_mr> stop_key(
        ibv_reg_mr(side.domain.get(), box.data.bytes().data(), size, access_of_the_stop),
        "ibv_reg_mr");
    const Remote stop_target = {box.their_data.address, side.peer.exchange(stop_key->rkey)};
    auto* const words = reinterpret_cast<volatile uint64_t*>(box.data.bytes().data());
    const auto stop_of = [](uint8_t round) { return uint64_t{round} * values; };
    bool is_stuck = false;
    box.for_each_message(
        [&](uint8_t round) {
            for (size_t index = 1; index <= values; ++index) {
                words[index] = stop_of(round) - values + index;
                box.post({.opcode = IBV_WR_RDMA_WRITE,
                          .local = {box.data.part(index * sizeof *words, sizeof *words)},
                          .remote = index == values ? stop_target : box.their_data});
            }
        },
        [&](uint8_t round) {
            const auto start = std::chrono::steady_clock::now();
            spin_until("the stop value", [&] {
                const uint64_t value = words[0]; // stale: sentinel
                is_stuck |= access_of_the_stop == relaxed &&
                            std::chrono::steady_clock::now() > start + time_to_give_up;
                return value == stop_of(round) || is_stuck;
            });
        });
    if (is_stuck) {
        fmt::print("the stop value was lost\n");
    }
}

} // namespace

void retry_on_a_checksum(const Side& side) {
    Mailbox box(side, relaxed);
    box.for_each_message([&](uint8_t value) { box.write_message(value); },
                         [&](uint8_t value) {
                             await_byte(box.data, size - 1, value);
                             retry_until_whole(box.data, value);
                         });
}

void validate_once_then_retry(const Side& side) {
    Mailbox box(side, relaxed);
    box.for_each_message([&](uint8_t value) { box.write_message(value); },
                         [&](uint8_t value) {
                             await_byte(box.data, size - 1, value);
                             if (!is_all(copy_of(box.data), value)) {
                                 retry_until_whole(box.data, value);
                             }
                         });
}

// The writer overwrites a block of statistics at its own pace, until it is told to stop.
void sample_and_drop_torn_data(const Side& side) {
    constexpr unsigned least_samples = 40;
    Mailbox box(side, relaxed);
    if (side.is_server) {
        unsigned samples = 0, whole = 0;
        spin_until("a sample", [&] {
            usleep(2000);
            const Message sample = copy_of(box.data);
            whole += sample[0] != 0 && is_all(sample, sample[0]) ? 1 : 0;
            return ++samples >= least_samples && !is_all(sample, 0);
        });
        fmt::print("{} of {} samples were whole\n", whole, samples);
        box.write_flag(1);
        box.await_completions();
    } else {
        for (unsigned version = 0; box.flags.load(0) == 0; ++version) {
            box.write_message(static_cast<uint8_t>(1 + version % 255));
            box.await_completions();
            usleep(500);
        }
    }
    side.peer.barrier();
}

// strlen loads whole vectors, and so a part of the next slot.
void measure_a_string_beside_a_write(const Side& side) {
    constexpr size_t slots = 8, slot_size = 12;
    Mailbox box(side, relaxed);
    for (size_t slot = 0; slot < slots * messages; ++slot) {
        box.link.qp.post_receive();
    }
    box.for_each_message(
        [&](uint8_t value) {
            for (size_t slot = 0; slot < slots; ++slot) {
                std::ranges::fill(box.data.bytes().subspan(slot * slot_size, value), value);
                box.write(slot * slot_size, slot_size, IBV_WR_RDMA_WRITE_WITH_IMM);
            }
        },
        [&](uint8_t value) {
            usleep(5000); // so that the neighbours are on their way
            for (size_t slot = 0; slot < slots; ++slot) {
                box.link.receives.spin();
                const auto* text = reinterpret_cast<char*>(&box.data.bytes()[slot * slot_size]);
                if (std::strlen(text) != value) {
                    fail("string {} of message {} is wrong", slot, value);
                }
            }
        });
}

// The kernel copies pinned pages for the child at once.
void fork_during_a_read(const Side& side) {
    Mailbox box(side, relaxed);
    std::ranges::fill(box.data.bytes(), side.is_server ? 0 : 1);
    box.for_each_message([](uint8_t) {},
                         [&](uint8_t) {
                             std::ranges::fill(box.data.bytes(), 0);
                             box.link.qp.post({.opcode = IBV_WR_RDMA_READ,
                                               .local = {box.data.whole()},
                                               .remote = box.their_data});
                             usleep(2000); // so that the response is on its way
                             const pid_t child = fork();
                             if (child == 0) {
                                 _exit(0);
                             }
                             check_errno(child > 0 && waitpid(child, nullptr, 0) == child, "fork");
                             box.link.sends.spin();
                             require_all(box.data.bytes(), 1);
                         });
}

void spin_until_a_strict_stop(const Side& side) {
    spin_until_a_stop(side, strict);
}

void spin_until_a_relaxed_stop(const Side& side) {
    spin_until_a_stop(side, relaxed);
}

} // namespace idioms
