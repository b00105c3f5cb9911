// SPDX-License-Identifier: GPL-2.0-or-later
// Landing on demand: when a write lands, and how little of it.
#include "detector/stage.h"

namespace rdma_ro::sim {
namespace {

struct Landing : testing::Test, Stage {
    uint64_t look(size_t offset, const Code& code = "poll") {
        return receiver.load(code, relaxed, offset);
    }
};

TEST_F(Landing, OnlyOneSitesSecondLoadOfTheSameBytesAsks) {
    send(strict, 0, size, 1);
    EXPECT_EQ(look(0), 0U);
    EXPECT_EQ(look(8), 0U);
    EXPECT_EQ(look(0, "other"), 0U);
    EXPECT_EQ(bytes_landed, 0U);
    EXPECT_EQ(look(0), word_of(1));
}

TEST_F(Landing, BytesThatWouldNotChangeAreNotAskedFor) {
    send(strict, 0, size, 0);
    EXPECT_FALSE(receiver.spin([&] { return look(0) != 0; }, 20 * millisecond));
    EXPECT_EQ(bytes_landed, 0U);
    relaxed.write(0, Data{1});
    EXPECT_EQ(look(0), 0U);
}

TEST_F(Landing, OneGranuleOfARelaxedWriteLands) {
    deliver({write(strict, flag, 8, 1), write(relaxed, 0, size, 1)});
    receiver.poll("poll", relaxed, 200, word_of(1));
    EXPECT_EQ(bytes_landed, 64U);
    EXPECT_EQ(relaxed.read(192, 64), Data(64, 1));
}

TEST_F(Landing, AStrictWriteLandsUpToTheGranuleAndAfterAllEarlierOnes) {
    deliver({write(relaxed, flag, 8, 1), write(strict, 0, size, 1), write(relaxed, size, 8, 1)});
    receiver.poll("poll", relaxed, 200, word_of(1));
    EXPECT_EQ(bytes_landed, 8 + 256U);
    EXPECT_EQ(relaxed.read(0, 256), Data(256, 1));
    EXPECT_EQ(relaxed.load<uint64_t>(flag), word_of(1));
}

TEST_F(Landing, NothingOfAMessageLandsUntilAllOfItHasArrived) {
    network.line_mbps = 100;
    sender.post(client, {write(strict, 0, flag, 1)});
    receiver.poll("poll", relaxed, 0, word_of(1));
    EXPECT_EQ(bytes_arrived, flag);
    EXPECT_EQ(bytes_landed, 64U);
}

TEST_F(Landing, ASmallRelaxedWriteWaitsAHoldTimeForOneToSwapWith) {
    send(relaxed, 0, 8, 1);
    const Time start = network.now();
    receiver.poll("poll", relaxed, 0, word_of(1));
    EXPECT_EQ(network.now() - start, millisecond);
}

TEST_F(Landing, AStreamOfThemKeepsAPollerWaitingOnlyTenHoldTimes) {
    send(relaxed, 0, 8, 1);
    const Time limit = network.now() + 10 * millisecond;
    while (network.now() < limit) {
        EXPECT_EQ(look(0), 0U);
        receiver.work(millisecond / 2);
        send(relaxed, 0, 8, 1);
    }
    EXPECT_EQ(look(0), word_of(1));
}

TEST_F(Landing, TheFirstLookAtACompletionLandsItAndAllBefore) {
    deliver({write(relaxed, 0, size, 1), notice()});
    await_completion();
    send(relaxed, flag, 8, 1);
    EXPECT_FALSE(server.receives.peek());
    EXPECT_TRUE(receiver.poll(server.receives));
    EXPECT_EQ(bytes_landed, size);
}

TEST_F(Landing, PollingAnEmptyQueueLandsNothing) {
    send(relaxed, 0, size, 1);
    EXPECT_FALSE(
        receiver.spin([&] { return receiver.poll(server.receives).has_value(); }, millisecond));
    EXPECT_EQ(bytes_landed, 0U);
}

TEST_F(Landing, AnInterruptLandsAll) {
    server.receives.arm();
    deliver({write(relaxed, 0, size, 1), notice()});
    await_completion();
    EXPECT_TRUE(server_node.has_event(RDMA_RO_EVENT_COMPLETION, server.receives.number));
    EXPECT_EQ(bytes_landed, size);
}

TEST_F(Landing, APeersReadLandsAll) {
    send(relaxed, 0, size, 1);
    sender.post(client, {{RDMA_RO_OP_READ, {scratch.sge(0, 8)}, relaxed.sge(flag, 8)}});
    sender.wait(client.sends);
    EXPECT_EQ(bytes_landed, size);
    EXPECT_EQ(server_node.counters().flushes_by_timer, 0U);
}

TEST_F(Landing, AnAdapterThatDiesHasNothingLeftToAskFor) {
    send(strict, 0, size, 1);
    look(0);
    server_node.device.die();
    EXPECT_EQ(look(0), 0U);
    EXPECT_EQ(server_node.counters().lost_writes, 1U);
    EXPECT_EQ(report().tally.asks, 0U);
}

TEST_F(Landing, OnlyTheLastFewVersionsOfAPageAreHeld) {
    for (uint8_t version = 1; version <= 6; ++version) {
        send(strict, 0, page_size, version);
    }
    EXPECT_EQ(relaxed.read(0, page_size), Data(page_size, 2));
}

TEST_F(Landing, AGuestThatHasMigratedStillLandsOnDemand) {
    server_node.load(server_node.save());
    overtake(1);
    EXPECT_EQ(bytes_landed, 8U);
}

TEST(AtomicFlags, OneLandsTheDataUnlessItIsRelaxed) {
    for (const bool is_relaxed : {false, true}) {
        Stage stage({.settings = {.relaxed_atomics = is_relaxed}});
        stage.send(stage.relaxed, 0, Stage::size, 1);
        stage.sender.post(stage.client, {{.opcode = RDMA_RO_OP_FETCH_ADD,
                                          .local = {stage.scratch.sge(0, 8)},
                                          .remote = stage.relaxed.sge(Stage::flag, 8),
                                          .operand = 1}});
        stage.receiver.poll("poll", stage.relaxed, Stage::flag, 1);
        EXPECT_EQ(stage.receiver.load("read", stage.relaxed, 0), is_relaxed ? 0 : word_of(1));
        EXPECT_EQ(stage.verdicts(), is_relaxed ? "finding at read" : "");
    }
}

TEST(Patience, EachWriteHasItsOwn) {
    for (const Settings& settings : {default_settings, Settings{.patience_ms = 40}}) {
        Stage stage({.settings = settings});
        stage.send(stage.strict, 0, 8, 1);
        const Time due = stage.network.now() + settings.patience_ms * millisecond;
        stage.receiver.sleep(millisecond);
        stage.send(stage.strict, 8, 8, 1);
        stage.network.run_until([&] { return stage.bytes_landed > 0; });
        EXPECT_EQ(stage.network.now(), due);
        EXPECT_EQ(stage.bytes_landed, 8U);
    }
}

TEST(Capacity, Past64MebibytesTheOldestWritesLand) {
    constexpr size_t quarter = 16 << 20;
    Stage stage({.room = quarter + page_size});
    stage.network.checks_invariants = false;
    const Work version = stage.write(stage.relaxed, 0, quarter, 1);
    stage.deliver({version, version, version, version});
    EXPECT_EQ(stage.bytes_landed, 0U);
    stage.send(stage.relaxed, quarter, page_size, 1);
    EXPECT_EQ(stage.bytes_landed, page_size);
    EXPECT_EQ(stage.relaxed.read(0, page_size), Data(page_size, 1));
}

TEST(Profiles, OnlyTheStrictOneHoldsNothing) {
    for (const RdmaRoProfile profile : {RDMA_RO_PROFILE_STRICT, RDMA_RO_PROFILE_FORCE_RO}) {
        Stage stage({.settings = seeded(1, profile)});
        stage.sender.post(stage.client, {stage.write(stage.strict, 0, Stage::size, 1)});
        stage.receiver.poll("poll", stage.strict, Stage::size - 8, word_of(1));
        stage.receiver.read("read", stage.strict, 0, Stage::size);
        const bool holds = profile == RDMA_RO_PROFILE_FORCE_RO;
        EXPECT_EQ(stage.report().tally.messages_held, holds ? 1U : 0U);
        EXPECT_EQ(stage.verdicts(), holds ? "finding at read" : "");
    }
}

} // namespace
} // namespace rdma_ro::sim
