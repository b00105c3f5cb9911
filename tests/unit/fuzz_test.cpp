// SPDX-License-Identifier: GPL-2.0-or-later
// A short, seeded run of each fuzz target. "make fuzz" runs them under libFuzzer.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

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
    EXPECT_GT(tally.asks_answered, 100U);
    EXPECT_GT(tally.waits, 0U);
    EXPECT_GT(tally.lost_writes, 0U);
    EXPECT_GT(tally.cleanups, 0U);
    for (const char* verdict :
         {"told by overtaker", "told by word", "told by completion", "read-again", "few-bytes",
          "unchanged", "untold", "polls", "saved"}) {
        EXPECT_GT(tally.verdicts[verdict], 0U) << verdict;
    }
}

// A flag has overtaken its data, and many processes have read it.
struct FuzzedGuest : testing::Test {
    FuzzedGuest() {
        for (const uint64_t address : {data, flag}) {
            engine.write_payload(address, sim::Data(8, 1), {1, RDMA_RO_ACCESS_RELAXED},
                                 {.message = {0, 1 + address, 2}}, {true, true});
        }
        for (uint64_t process = 1; process <= 100; ++process) {
            guest.load({.site = {process}}, flag, 8);
            guest.load({.site = {process}}, flag, 8);
        }
    }

    static constexpr uint64_t data = 0, flag = 64;
    DetectorTally tally;
    WatchedGuest guest{0, {}, tally};
    pcie::Engine& engine = guest.adapter(0).engine;
};

TEST_F(FuzzedGuest, TheDetectorKeepsNothingAboutLostWrites) {
    engine.lose_held_writes();
    EXPECT_EQ(tally.asks_answered, 1U);
    EXPECT_EQ(tally.lost_writes, 1U);
    EXPECT_NO_THROW(guest.clean_up_and_stop());
}

TEST_F(FuzzedGuest, AVerdictOnAWriteThatWasNeverHeldIsADefect) {
    const sim::Data bytes(8, 2);
    Write made_up{.serial = 2, .address = 128, .length = 8, .kind = Write::Kind::payload};
    made_up.message = {0, 1 + flag, 2};
    made_up.target.key = 1;
    guest.adapter(0).attachment->holding(made_up, bytes, never);
    guest.load({.site = {1, 4}}, made_up.address, 8);
    EXPECT_THROW(guest.stop(), Defect);
}

TEST(FuzzLedger, NoticesEachUntruthInAVerdict) {
    Ledger ledger(page_size);
    ledger.note_write({1, 0}, 0, sim::Data{1, 2, 3, 4});
    ledger.note_write({1, 1}, 0, sim::Data{5, 6});
    ledger.note_landing({1, 1}, 0, 2);
    ledger.note_load({7, 8, 0x1002, 2, {0, 0}});
    ledger.note_landing({1, 0}, 0, 4);
    ledger.note_load({7, 8, 0x1002, 2, {0, 0}});
    ledger.note_load({7, 8, 0x1000, 0, {1, 2}});
    const auto held = R"({"kind": "held", "told_by": "overtaker", "count": 1,
        "load": {"registers": [0], "address_space": 7, "pc": 8, "address": 4098,
                 "loaded": "0000", "expected": "0304"},
        "write": {"key": 1, "serial": 0, "qpn": 2}, "overtaker": {"serial": 1}})"_json;
    const auto patched = [](nlohmann::json verdict, const char* patch) {
        verdict.merge_patch(nlohmann::json::parse(patch));
        return verdict;
    };
    const auto reversed = patched(held, R"({"kind": "overwritten",
        "load": {"registers": [2], "address": 4096, "loaded": "0102", "expected": "0506"}})");
    EXPECT_STREQ(ledger.fault_in(held), nullptr);
    EXPECT_STREQ(ledger.fault_in(reversed), nullptr);
    for (const char* patch : {R"({"load": {"registers": [1]}})", R"({"load": {"pc": 9}})",
                              R"({"load": {"address": 4099}})", R"({"load": {"loaded": "0001"}})",
                              R"({"load": {"expected": "0305"}})", R"({"write": {"key": 2}})",
                              R"({"overtaker": {"serial": 0}})", R"({"count": 0})"}) {
        EXPECT_STRNE(ledger.fault_in(patched(held, patch)), nullptr) << patch;
        EXPECT_STRNE(ledger.fault_in(patched(reversed, patch)), nullptr) << patch;
    }
}

} // namespace
} // namespace rdma_ro::fuzz
