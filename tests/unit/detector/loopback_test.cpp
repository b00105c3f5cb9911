// SPDX-License-Identifier: GPL-2.0-or-later
// In loopback the sender's completion would land the data, so it waits for the receiver. A correct
// program must soon stop paying for that.
#include "detector/stage.h"

namespace rdma_ro::sim {
namespace {

struct LoopbackWaits : testing::Test, Stage {
    LoopbackWaits() : Stage({.loopback = true}) {}

    // Returns when the last request's completion is held.
    void complete(Qp& qp, std::vector<Work> list) {
        list.back() = signalled(list.back());
        sender.post(qp, list);
        await_completion();
    }

    Time wait_of(Cpu& cpu, Qp& qp) {
        const Time start = network.now();
        cpu.wait(qp.sends);
        return network.now() - start;
    }

    Time wait_after(const std::vector<Work>& list) {
        complete(client, list);
        return wait_of(sender, client);
    }

    // The sender sleeps until its completion event.
    Time sleep_for_event() {
        const Time start = network.now();
        sender.halt();
        EXPECT_TRUE(network.run_until([&] { return client_node.interrupts != interrupts_seen; }));
        interrupts_seen = client_node.interrupts;
        EXPECT_TRUE(client_node.has_event(RDMA_RO_EVENT_COMPLETION, client.sends.number));
        EXPECT_TRUE(sender.poll(client.sends));
        return network.now() - start;
    }

    // The receiver has polled a message's last word, and has yet to read the rest.
    void begin_readers_turn(uint8_t fill) {
        complete(client, {write(relaxed, 0, size, fill)});
        receiver.poll("poll", relaxed, size - 8, word_of(fill));
    }

    static constexpr Time for_a_reader = 40 * millisecond;
    static constexpr Time for_a_turn = 100 * millisecond;
    const Work unread = write(relaxed, 0, size, 0xee);
    std::array<unsigned, RDMA_RO_VECTORS> interrupts_seen = client_node.interrupts;
};

TEST_F(LoopbackWaits, APostDoesNotLandTheOneBefore) {
    send(strict, 0, size, 1);
    send(strict, size, size, 1);
    EXPECT_EQ(bytes_landed, 0U);
}

TEST_F(LoopbackWaits, ACompletionWaitsForAReaderOnlyTwice) {
    EXPECT_EQ(wait_after({unread}), for_a_reader);
    EXPECT_EQ(wait_after({unread}), for_a_reader);
    EXPECT_EQ(wait_after({unread}), 0U);
}

TEST_F(LoopbackWaits, ANewWayOfSendingGetsANewChance) {
    wait_after({unread});
    wait_after({unread});
    EXPECT_EQ(wait_after({unread, unread}), for_a_reader);
    EXPECT_EQ(wait_after({write(strict, 0, size, 1)}), for_a_reader);
}

TEST_F(LoopbackWaits, WritesWithImmediateDoNotUseUpTheChancesOfPlainOnes) {
    Work with_immediate = unread;
    with_immediate.opcode = RDMA_RO_OP_WRITE_IMMEDIATE;
    for (const Time expected : {for_a_reader, for_a_reader, Time{0}}) {
        notice(); // for its receive
        complete(client, {with_immediate});
        await_completion();
        EXPECT_EQ(wait_of(sender, client), expected);
    }
    EXPECT_EQ(wait_after({unread}), for_a_reader);
}

TEST_F(LoopbackWaits, AProgramThatPollsOnlySomeWritesDoesNotWaitForEachOther) {
    std::vector<unsigned> waited;
    for (unsigned round = 0; round < 300; ++round) {
        if (wait_after({write(relaxed, 0, size, 2)}) != 0) {
            waited.push_back(round);
        }
        begin_readers_turn(1);
        wait_of(receiver, client);
    }
    EXPECT_EQ(waited, (std::vector<unsigned>{0, 1, 256}));
}

TEST_F(LoopbackWaits, ANewSeedRenewsTheChances) {
    wait_after({unread});
    wait_after({unread});
    server_node.change_settings({.seed = 2});
    EXPECT_EQ(wait_after({unread}), for_a_reader);
}

TEST_F(LoopbackWaits, AThreadWastesEightWaitsInAll) {
    for (int connection = 1; connection <= 9; ++connection) {
        Qp& qp = connect();
        complete(qp, {unread});
        EXPECT_EQ(wait_of(sender, qp), connection <= 8 ? for_a_reader : 0);
    }
}

TEST_F(LoopbackWaits, ASenderThatLooksLateWaitsAllTheSame) {
    complete(client, {unread});
    sender.work(6 * millisecond);
    EXPECT_EQ(bytes_landed, 0U);
    EXPECT_EQ(wait_of(sender, client), for_a_reader);
}

TEST_F(LoopbackWaits, ASenderThatStreamsDoesNotWait) {
    const Work small = write(relaxed, 0, 8, 1);
    EXPECT_EQ(wait_after(std::vector(16, small)), for_a_reader);
    EXPECT_EQ(wait_after(std::vector(17, small)), 0U);
    EXPECT_EQ(wait_after({unread}), for_a_reader) << "a warm-up must not hide a later bug";
}

TEST_F(LoopbackWaits, NobodyPollsTheDataOfARead) {
    EXPECT_EQ(wait_after({{RDMA_RO_OP_READ, {relaxed.sge(0, size)}, scratch.sge(0, size)}}), 0U);
    EXPECT_EQ(bytes_arrived, size);
}

TEST_F(LoopbackWaits, AReceiverThatRunsLateStillMeetsItsBug) {
    complete(client, {write(relaxed, 0, size, 1)});
    const auto has_completed = [&] { return sender.poll(client.sends).has_value(); };
    EXPECT_FALSE(sender.spin(has_completed, 30 * millisecond));
    receiver.poll("poll", relaxed, size - 8, word_of(1));
    EXPECT_FALSE(sender.spin(has_completed, 30 * millisecond));
    receiver.read("read", relaxed, 0, size);
    EXPECT_EQ(verdicts(), "finding at read");
}

TEST_F(LoopbackWaits, AStallBeforeTheReceiverLooksHidesNoBug) {
    client.sends.arm();
    complete(client, {write(relaxed, 0, size, 1)});
    guest.stall(3 * for_a_reader);
    receiver.poll("poll", relaxed, size - 8, word_of(1));
    receiver.read("read", relaxed, 0, size);
    EXPECT_EQ(verdicts(), "finding at read");
}

TEST_F(LoopbackWaits, AStallInAReadersTurnHidesNoBug) {
    begin_readers_turn(1);
    guest.stall(for_a_turn + for_a_reader);
    EXPECT_FALSE(sender.poll(client.sends));
    receiver.read("read", relaxed, 0, size);
    EXPECT_EQ(verdicts(), "finding at read");
}

TEST_F(LoopbackWaits, StallsProlongAWaitToFourFifthsOfThePatienceAtMost) {
    for (const Time stall : {30 * millisecond, 190 * millisecond}) {
        complete(client, {unread});
        EXPECT_FALSE(sender.poll(client.sends));
        guest.stall(stall);
        const Time waited = stall + wait_of(sender, client);
        EXPECT_LE(waited, std::min(stall + for_a_reader, 200 * millisecond));
        EXPECT_GT(waited, stall);
    }
    EXPECT_EQ(wait_after({unread}), 0U) << "both were waste";
}

TEST_F(LoopbackWaits, AReadersTurnEndsWhenItWaitsForSomethingElse) {
    begin_readers_turn(1);
    EXPECT_FALSE(sender.poll(client.sends));
    receiver.spin([&] { return receiver.poll(server.receives).has_value(); }, millisecond);
    EXPECT_EQ(wait_of(sender, client), 0U);
}

TEST_F(LoopbackWaits, AReaderDoesNotWaitForItself) {
    begin_readers_turn(1);
    EXPECT_EQ(wait_of(receiver, client), 0U);
}

TEST_F(LoopbackWaits, AReaderThatNeverWaitsLosesItsTurnAfterEightTimes) {
    for (uint8_t turn = 1; turn <= 9; ++turn) {
        begin_readers_turn(turn);
        EXPECT_EQ(wait_of(sender, client), turn <= 8 ? for_a_turn : 0);
    }
}

TEST_F(LoopbackWaits, AnInterruptWaitsForAReaderOnlyTwice) {
    for (const Time expected : {for_a_reader, for_a_reader, Time{0}}) {
        client.sends.arm();
        complete(client, {unread});
        EXPECT_EQ(sleep_for_event(), expected);
    }
}

TEST_F(LoopbackWaits, ASenderThatSleepsForItsEventHidesNoBug) {
    client.sends.arm();
    begin_readers_turn(1);
    receiver.work(30 * millisecond);
    receiver.read("read", relaxed, 0, size);
    EXPECT_EQ(verdicts(), "finding at read");
    receiver.spin([&] { return receiver.poll(server.receives).has_value(); }, millisecond);
    EXPECT_LE(sleep_for_event(), millisecond);
}

// Half the time, arming would land the queue's held completions.
TEST_F(LoopbackWaits, ArmingLandsNothingInAReadersTurn) {
    for (uint8_t turn = 1; turn <= 8; ++turn) {
        begin_readers_turn(turn);
        client.sends.arm();
        EXPECT_LT(bytes_landed, bytes_arrived);
        receiver.wait(client.sends);
    }
}

} // namespace
} // namespace rdma_ro::sim
