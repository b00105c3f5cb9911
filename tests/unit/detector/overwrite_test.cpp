// SPDX-License-Identifier: GPL-2.0-or-later
// An older relaxed write that lands on a newer one. The seed decides whether it does.
#include "detector/stage.h"

namespace rdma_ro::sim {
namespace {

constexpr uint64_t seeds = 20;
constexpr uint8_t stop = 0xff;

void write_twice(Stage& stage, Qp& second) {
    const Work notice = stage.notice();
    stage.send(stage.relaxed, 0, 16, 1);
    stage.deliver(second, {stage.write(stage.relaxed, 0, 16, 2)});
    stage.deliver({notice});
    stage.receiver.wait(stage.server.receives);
}

// Runs the script for each seed under which two writes swap, and have landed before a completion.
void after_a_swap(const std::function<void(Stage&)>& script, bool on_two_queue_pairs = false) {
    unsigned swaps = 0;
    for (uint64_t seed = 1; seed <= seeds; ++seed) {
        SCOPED_TRACE(seed);
        Stage stage({.settings = seeded(seed)});
        write_twice(stage, on_two_queue_pairs ? stage.connect() : stage.client);
        if (stage.relaxed.load<uint64_t>(0) == word_of(1)) {
            ++swaps;
            script(stage);
        } else {
            stage.receiver.load("read", stage.relaxed, 0);
            EXPECT_TRUE(stage.is_silent());
        }
    }
    EXPECT_GT(swaps, 0U);
    EXPECT_LT(swaps, seeds);
}

TEST(Overwrites, TheOlderValueIsAFindingWhenItIsRead) {
    after_a_swap([](Stage& stage) {
        EXPECT_TRUE(stage.is_silent());
        stage.receiver.load("read", stage.relaxed, 0);
        const Report report = stage.report();
        EXPECT_EQ(report.summary(), "finding at read");
        EXPECT_EQ(report.only().kind, "overwritten");
        EXPECT_EQ(report.only().told_by, "completion");
        EXPECT_EQ(report.only().expected, "0202020202020202");
    });
}

TEST(Overwrites, ItIsNoneIfTheProgramHasStoredThereSince) {
    after_a_swap([](Stage& stage) {
        stage.relaxed.write(15, Data{0});
        stage.receiver.load("read", stage.relaxed, 0);
        EXPECT_TRUE(stage.is_silent());
    });
}

TEST(Overwrites, ItIsNoneWhileALaterWriteMayMendIt) {
    after_a_swap([](Stage& stage) {
        stage.send(stage.relaxed, 0, 16, 3);
        EXPECT_EQ(stage.receiver.load("read", stage.relaxed, 0), word_of(1));
        EXPECT_TRUE(stage.is_silent());
    });
}

TEST(Overwrites, AStallProlongsASpinnersPatience) {
    after_a_swap([](Stage& stage) {
        Cpu spinner(stage.guest, 1, 2);
        const auto is_mended = [&] { return spinner.load("spin", stage.relaxed, 0) != word_of(1); };
        stage.guest.stall(150 * millisecond);
        EXPECT_FALSE(spinner.spin(is_mended, 200 * millisecond));
        EXPECT_EQ(stage.verdicts(), "");
        EXPECT_FALSE(spinner.spin(is_mended, 60 * millisecond));
        EXPECT_EQ(stage.verdicts(), "finding at spin");
    });
}

TEST(Overwrites, TwoQueuePairsPromiseNoOrder) {
    after_a_swap(
        [](Stage& stage) {
            stage.receiver.load("read", stage.relaxed, 0);
            EXPECT_TRUE(stage.is_silent());
        },
        true);
}

TEST(Overwrites, AFlagThatOvertookItsDataIsTheSimplerCause) {
    after_a_swap([](Stage& stage) {
        stage.receiver.load("read", stage.relaxed, 0);
        stage.overtake(3);
        stage.receiver.load("read", stage.relaxed, 0);
        EXPECT_EQ(stage.report().only().kind, "held");
    });
}

TEST(Overwrites, ASpinnerThatHasSeenTheNewerValueWaitsForAnother) {
    Stage stage;
    stage.deliver({stage.write(stage.relaxed, 0, 8, 1), stage.write(stage.relaxed, 0, 16, 2)});
    stage.receiver.poll("poll", stage.relaxed, 8, word_of(2));
    const auto has = [&](uint8_t fill) {
        return stage.receiver.load("spin", stage.relaxed, 0) == word_of(fill);
    };
    EXPECT_TRUE(has(2));
    stage.receiver.sleep(300 * millisecond);
    EXPECT_FALSE(stage.receiver.spin([&] { return !has(1); }, millisecond));
    EXPECT_EQ(stage.verdicts(), "");
}

// A stream of small WRITEs to one word ends with a stop value, for which the receiver spins. False
// if it never sees that.
bool spin_for_sentinel(Stage& stage, const Region& key_of_stop) {
    for (uint8_t value = 1; value <= 32; ++value) {
        stage.sender.post(stage.client, {stage.write(stage.relaxed, 0, 8, value)});
    }
    stage.sender.post(stage.client, {stage.write(key_of_stop, 0, 8, stop)});
    return stage.receiver.spin(
        [&] { return stage.receiver.load("spin", stage.relaxed, 0) == word_of(stop); },
        300 * millisecond);
}

struct Sentinel : testing::TestWithParam<bool> {};

TEST_P(Sentinel, ARelaxedOneIsFoundWhenPatienceRunsOut) {
    Stage stage({GetParam()});
    for (int round = 0; spin_for_sentinel(stage, stage.relaxed); ++round) {
        ASSERT_LT(round, 8) << "the stop value always lands last";
        EXPECT_TRUE(stage.is_silent());
        stage.relaxed.write(0, Data(8));
    }
    EXPECT_EQ(stage.verdicts(), "finding at spin");
    EXPECT_EQ(stage.report().only().told_by, "spinning");
}

TEST_P(Sentinel, AStrictOneIsSilentThoughOlderValuesSwap) {
    for (uint64_t seed = 1; seed <= seeds; ++seed) {
        SCOPED_TRACE(seed);
        Stage stage({GetParam(), seeded(seed)});
        EXPECT_TRUE(spin_for_sentinel(stage, stage.strict));
        EXPECT_GT(stage.server_node.counters().program_overtakes, 0U);
        EXPECT_TRUE(stage.is_silent());
    }
}

INSTANTIATE_TEST_SUITE_P(, Sentinel, testing::Bool(),
                         [](const auto& run) { return run.param ? "Loopback" : "TwoGuests"; });

} // namespace
} // namespace rdma_ro::sim
