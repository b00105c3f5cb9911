// SPDX-License-Identifier: GPL-2.0-or-later
// A short, seeded run of each fuzz target. "make fuzz" runs them under libFuzzer.
#include <gtest/gtest.h>

#include "fuzz/detector.h"
#include "fuzz/targets.h"
#include "fuzz/watched_guest.h"
#include "ordering/workload.h"
#include "sim/chance.h"

namespace rdma_ro::fuzz {
namespace {

sim::Data seeded_input(uint64_t seed) {
    sim::Chance chance(seed);
    sim::Data bytes(1500);
    std::ranges::generate(bytes, [&] { return chance.below(256); });
    return bytes;
}

Counters play_seeds(void (*target)(Scene&)) {
    Counters sums;
    for (uint64_t seed = 1; seed <= 100; ++seed) {
        EXPECT_NO_THROW(sim::add(sums, play(target, seeded_input(seed)))) << "seed " << seed;
    }
    EXPECT_GT(sums.overtakes, 0U);
    EXPECT_GT(sums.rx_read_requests, 0U);
    return sums;
}

TEST(Fuzz, RegistersAndCommands) {
    EXPECT_GT(play_seeds(commands).guest_errors, 100U);
}

TEST(Fuzz, WorkRequests) {
    const Counters sums = play_seeds(work_requests);
    EXPECT_GT(sums.req_cqe_error, 100U);
    EXPECT_GT(sums.dma_faults, 0U);
}

TEST(Fuzz, Frames) {
    const Counters sums = play_seeds(frames);
    EXPECT_GT(sums.rx_roce_dropped, 100U);
    EXPECT_GT(sums.duplicate_request, 0U);
}

TEST(Fuzz, MigrationStream) {
    static unsigned taken = 0, refused = 0;
    play_seeds([](Scene& scene) { ++(takes_a_damaged_stream(scene) ? taken : refused); });
    EXPECT_GT(taken, 100U);
    EXPECT_GT(refused, 100U);
}

TEST(Fuzz, Detector) {
    DetectorTally tally;
    for (uint64_t seed = 1; seed <= 60; ++seed) {
        EXPECT_NO_THROW(play_detector(seeded_input(seed), tally)) << "seed " << seed;
    }
    EXPECT_GT(tally.stale_loads, 1000U);
    EXPECT_GT(tally.held_findings, 20U);
    EXPECT_GT(tally.overwritten_findings, 20U);
    EXPECT_GT(tally.findings_with_overtaker, 0U);
    EXPECT_GT(tally.lost_writes, 0U);
    EXPECT_GT(tally.cleanups, 0U);
}

TEST(Fuzz, TheDetectorKeepsNothingAboutLostWrites) {
    DetectorTally tally;
    WatchedGuest guest(0, tally);
    const std::array<uint8_t, 8> bytes{1};
    const Message message{.number = 1, .qpn = 2, .kind = Message::Kind::write};
    const Write data{0, 0, bytes.size(), Write::Kind::payload, true, message};
    const Write flag{1, 64, bytes.size(), Write::Kind::payload, true, message};
    guest.issued(data);
    guest.holding(data, bytes);
    guest.issued(flag);
    guest.landing(flag, bytes, true);
    guest.write(flag.address, bytes);
    guest.landed(flag, true);
    for (uint64_t process = 1; process <= 100; ++process) {
        guest.load({.site = {process}}, flag.address, bytes.size());
    }
    guest.lost(data);
    EXPECT_NO_THROW(guest.clean_up_and_stop());
}

} // namespace
} // namespace rdma_ro::fuzz
