// SPDX-License-Identifier: GPL-2.0-or-later
// What a report says about a finding, and about how much was tested.
#include "detector/stage.h"

namespace rdma_ro::sim {
namespace {

struct Reports : testing::Test, Stage {
    void read_after_last_byte(uint8_t fill) {
        send(relaxed, 0, size, fill);
        receiver.poll("poll", relaxed, size - 1, fill, 1);
        receiver.read("read", relaxed, 0, size);
        land_all();
    }
};

TEST_F(Reports, AFindingHasTheLoadAndWhatOvertookItsData) {
    read_after_last_byte(7);
    const Report::Entry finding = report().only();
    EXPECT_EQ(finding.site, "read");
    EXPECT_EQ(finding.process, 1U);
    EXPECT_EQ(finding.kind, "held");
    EXPECT_EQ(finding.told_by, "overtaker");
    EXPECT_EQ(finding.loaded, "0000000000000000");
    EXPECT_EQ(finding.expected, "0707070707070707");
    EXPECT_EQ(finding.overtaker, "write of 64");
}

TEST_F(Reports, ASiteIsReportedOnceWithACountOfMessages) {
    for (uint8_t fill = 1; fill <= 5; ++fill) {
        read_after_last_byte(fill);
    }
    EXPECT_EQ(verdicts(), "finding at read");
    EXPECT_EQ(report().only().count, 5U);
}

TEST_F(Reports, ASiteThatTurnsOutToPollOnePlaceKeepsItsFindingAtAnother) {
    for (uint8_t fill = 1; fill <= 2; ++fill) {
        deliver({write(relaxed, page_size, 8, fill), write(relaxed, 0, size, fill),
                 write(relaxed, flag, 8, fill)});
        receiver.poll("poll", relaxed, flag, word_of(fill));
        if (fill == 2) {
            land_all();
        }
        receiver.load("helper", relaxed, page_size);
        receiver.read("helper", relaxed, 0, size);
        land_all();
    }
    send(relaxed, page_size, 8, 3);
    receiver.poll("helper", relaxed, page_size, word_of(3));
    EXPECT_EQ(verdicts(), "finding at helper");
}

TEST_F(Reports, TwoHandlersThatTakeTurnsAreBothReported) {
    for (uint8_t fill = 1; fill <= 6; ++fill) {
        overtake(fill);
        receiver.read(fill % 2 == 0 ? "even" : "odd", relaxed, 0, size);
        land_all();
    }
    EXPECT_EQ(verdicts(), "finding at even; finding at odd");
}

// It may be a sampler that drops torn data, or a test that checks every third message.
TEST_F(Reports, ASiteThatSkipsMessagesOfWhichItIsToldIsADoubt) {
    for (uint8_t fill = 1; fill <= 9; ++fill) {
        overtake(fill);
        if (fill % 3 == 0) {
            receiver.read("sample", relaxed, 0, size);
        }
        land_all();
    }
    EXPECT_EQ(verdicts(), "skips at sample");
}

TEST_F(Reports, AnotherThreadsReadIsNoRetry) {
    overtake(1);
    receiver.read("read", relaxed, 0, size);
    Cpu(guest, 1, 2).read("read", relaxed, 0, size);
    EXPECT_EQ(verdicts(), "finding at read");
}

TEST_F(Reports, AStringThatIsShorterThanAVectorIsReported) {
    overtake(1, 13);
    receiver.read({"strlen", "main"}, relaxed, 0, 32, 32);
    EXPECT_EQ(verdicts(), "finding at strlen from main");
}

TEST_F(Reports, AProgramThatPollsEveryLineSoonGetsWholePackets) {
    send(relaxed, 0, 3 * page_size, 1);
    for (size_t line = 0; line < 32; ++line) {
        receiver.poll("poll", relaxed, 64 * line, word_of(1));
    }
    EXPECT_EQ(bytes_landed, 32 * 64U);
    receiver.poll("poll", relaxed, 2 * page_size, word_of(1));
    EXPECT_GE(bytes_landed, 32 * 64U + 1024);
    EXPECT_TRUE(is_silent());
}

TEST_F(Reports, TheTallyCountsMessagesAndNotTheirPackets) {
    deliver({write(relaxed, 0, 3 * page_size, 1), write(strict, flag, 8, 1)});
    receiver.load("peek", relaxed, 0);
    receiver.poll("poll", relaxed, flag, word_of(1));
    receiver.read("read", relaxed, 0, size);
    const detect::Tally tally = report().tally;
    EXPECT_EQ(tally.messages_held, 2U);
    EXPECT_EQ(tally.relaxed_messages, 1U);
    EXPECT_EQ(tally.reads_judged, 3U) << "the peek, the poll's look and its ask";
    EXPECT_EQ(tally.asks, 1U);
}

TEST_F(Reports, NoMessageCountsAsRelaxedWhileRelaxedOrderingIsSwitchedOff) {
    server_node.set_bus_control({.bus_master = true, .relaxed_ordering = false});
    deliver({write(relaxed, 0, size, 1)});
    EXPECT_EQ(report().tally.relaxed_key_messages, 1U);
    EXPECT_EQ(report().tally.relaxed_messages, 0U);
}

TEST_F(Reports, ForgettingLeavesNothingOfTheLastRun) {
    read_after_last_byte(1);
    server_node.attachment().forget();
    EXPECT_EQ(verdicts(), "");
    EXPECT_EQ(report().tally.messages_held, 0U);
    EXPECT_EQ(guest.watched_pages(), 0U);
    read_after_last_byte(2);
    EXPECT_EQ(report().only().count, 1U);
}

} // namespace
} // namespace rdma_ro::sim
