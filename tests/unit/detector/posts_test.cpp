// SPDX-License-Identifier: GPL-2.0-or-later
// To fetch a post would land all held writes, so it is put off until the guest waits.
#include "detector/stage.h"

namespace rdma_ro::sim {
namespace {

struct Posts : testing::Test, Stage {
    // How long the adapter takes to fetch a reply, while the guest does this in each turn.
    Time delay_of_reply(const std::function<void()>& each_turn = [] {}) {
        const Time start = network.now();
        reply();
        EXPECT_TRUE(receiver.spin([&] {
            each_turn();
            return bytes_landed == bytes_arrived;
        }));
        return network.now() - start;
    }

    static constexpr Time longest = 10 * millisecond;
};

TEST_F(Posts, OneWaits10MillisecondsForAGuestThatWorksOn) {
    send(relaxed, 0, size, 1);
    EXPECT_EQ(delay_of_reply(), longest);
}

TEST_F(Posts, AStallOfTheGuestDoesNotUseUpTheWait) {
    overtake(1);
    reply();
    guest.stall(5 * longest);
    receiver.read("read", relaxed, 0, size);
    EXPECT_EQ(verdicts(), "finding at read");
    EXPECT_EQ(delay_of_reply(), longest);
}

TEST_F(Posts, LaterOnesDoNotProlongTheWait) {
    send(relaxed, 0, size, 1);
    reply();
    receiver.work(4 * millisecond);
    EXPECT_EQ(delay_of_reply(), 6 * millisecond);
}

TEST_F(Posts, OneIsFetchedAtOnceIfNothingIsHeld) {
    bool fetched = false;
    server_node.before_read = [&](auto...) { fetched = true; };
    reply();
    EXPECT_TRUE(fetched);
}

TEST_F(Posts, PollingAnEmptyQueueEndsTheWait) {
    send(relaxed, 0, size, 1);
    EXPECT_LE(delay_of_reply([&] { receiver.poll(server.sends); }), 16 * Cpu::turn);
}

TEST_F(Posts, SpinningOnMemoryEndsTheWait) {
    overtake(1);
    EXPECT_LE(delay_of_reply([&] { receiver.load("poll", relaxed, flag); }), 16 * Cpu::turn);
}

TEST_F(Posts, AHaltEndsTheWait) {
    send(relaxed, 0, size, 1);
    EXPECT_LE(delay_of_reply([&] { receiver.halt(); }), Cpu::turn);
}

TEST_F(Posts, AnotherThreadsPollingDoesNotEndAReadersTurn) {
    overtake(1);
    Cpu other(guest, 1, 2);
    EXPECT_EQ(delay_of_reply([&] { other.poll(server.sends); }), longest);
}

TEST_F(Posts, AReaderWhoseWaitingIsNeverSeenStopsPayingForItsTurns) {
    int late_waits = 0;
    for (int message = 1; message <= 250; ++message) {
        overtake(static_cast<uint8_t>(message), 8);
        reply();
        late_waits += message > 150 && bytes_landed < bytes_arrived ? 1 : 0;
        receiver.work(3 * longest);
    }
    EXPECT_GT(late_waits, 0);
    EXPECT_LT(late_waits, 50) << "only the sample";
}

TEST_F(Posts, TheFirst64WaitAndASampleOfTheRest) {
    const auto count_waits = [&](int messages) {
        int waits = 0;
        for (int message = 0; message < messages; ++message) {
            send(relaxed, 0, 8, 1);
            reply();
            waits += bytes_landed < bytes_arrived ? 1 : 0;
            receiver.sleep(2 * longest); // the seed may delay the reply too
        }
        return waits;
    };
    EXPECT_EQ(count_waits(64), 64);
    // Message n waits with probability 32/n, which makes 64 of these.
    EXPECT_NEAR(count_waits(410), 64, 25);

    overtake(2);
    EXPECT_EQ(delay_of_reply(), longest) << "in a reader's turn, every post waits";
}

} // namespace
} // namespace rdma_ro::sim
