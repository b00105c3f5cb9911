// SPDX-License-Identifier: GPL-2.0-or-later
// Each kind of doubt, beside what makes it a finding or clears it.
#include "detector/stage.h"

namespace rdma_ro::sim {
namespace {

struct Doubts : testing::Test, Stage {
    void read(const Code& code, size_t length = size) { receiver.read(code, relaxed, 0, length); }
};

TEST_F(Doubts, AnotherSiteHasReadAllTheDataAgainSinceItLanded) {
    overtake(1);
    read("read");
    land_all();
    read("again", size - 8);
    EXPECT_EQ(verdicts(), "finding at read");
    read("again");
    EXPECT_EQ(verdicts(), "read-again at read");
}

TEST_F(Doubts, ReadingTheNextMessageIsNoSecondRead) {
    overtake(1);
    read("read");
    send(relaxed, 0, size / 2, 2);
    land_all();
    read("again");
    read("read");
    EXPECT_EQ(verdicts(), "finding at read");
}

TEST_F(Doubts, ReusingTheMemoryAfterItsQueuePairIsGoneIsNoSecondRead) {
    overtake(1);
    read("read");
    server_node.require({RDMA_RO_CMD_DESTROY_QP, server.number});
    ASSERT_EQ(bytes_landed, bytes_arrived);
    read("again");
    read("read");
    EXPECT_EQ(verdicts(), "finding at read");
}

TEST_F(Doubts, AFewBytesWithWordFromAnotherNic) {
    send(relaxed, 0, 64, 1);
    read("before", 64);
    guest.hear();
    read("after", 64);
    EXPECT_EQ(verdicts(), "few-bytes at after");
    EXPECT_EQ(report().only().told_by, "word");
}

TEST_F(Doubts, AFewBytesOfALongMessageWithWordAreAFinding) {
    send(relaxed, 0, size, 1);
    guest.hear();
    read("memcmp", 8);
    EXPECT_EQ(verdicts(), "finding at memcmp");
}

TEST_F(Doubts, WordThatCameBeforeTheDataSaysNothingOfIt) {
    guest.hear();
    send(relaxed, 0, size, 1);
    read("read");
    EXPECT_EQ(verdicts(), "untold at read");
}

TEST_F(Doubts, AGlanceAtOneConnectionAfterAMessageOnAnother) {
    deliver(connect(), {write(relaxed, 0, 8, 1)});
    send(relaxed, flag, 8, 1);
    receiver.poll("look", relaxed, flag, word_of(1));
    read("look", 8);
    EXPECT_EQ(verdicts(), "few-bytes at look");
}

TEST_F(Doubts, TheHeldBytesHappenedNotToChange) {
    relaxed.write(0, Data(size, 1));
    overtake(1);
    read("read");
    EXPECT_EQ(verdicts(), "unchanged at read");
}

TEST_F(Doubts, UnchangedBytesAreNothingIfTheProgramWasNotTold) {
    send(relaxed, 0, size, 0);
    read("read");
    EXPECT_EQ(report().tally.reads_judged, size / 8);
    EXPECT_EQ(verdicts(), "");
}

TEST_F(Doubts, NothingHasToldTheProgramAndItReadsMoreThanAPollWould) {
    send(relaxed, 0, size, 1);
    read("peek", 64);
    read("read", 72);
    EXPECT_EQ(verdicts(), "untold at read");
    EXPECT_EQ(report().only().overtaker, "");
}

TEST_F(Doubts, AnUntoldReadIsClearedByASecondOne) {
    send(relaxed, 0, size, 1);
    read("read");
    EXPECT_EQ(verdicts(), "untold at read");
    land_all();
    read("again");
    EXPECT_EQ(verdicts(), "");
}

TEST_F(Doubts, OneLoadDoesNotYetShowThatASitePolls) {
    overtake(1, 8);
    read("wait", 8);
    EXPECT_EQ(verdicts(), "finding at wait");
    receiver.poll("wait", relaxed, 0, word_of(1));
    EXPECT_TRUE(is_silent());
}

TEST_F(Doubts, ASiteWithAFindingLaterPollsThere) {
    overtake(1, 8);
    read("read", 8);
    land_all();
    overtake(2, 8);
    receiver.poll("read", relaxed, 0, word_of(2));
    EXPECT_EQ(verdicts(), "polls at read");
}

TEST_F(Doubts, APollerGivesUpOnSomethingThatItWasToldOf) {
    overtake(1, 8);
    receiver.poll("wait", relaxed, 0, word_of(1));
    overtake(2, 8);
    read("wait", 8);
    EXPECT_EQ(verdicts(), "polls at wait");
}

TEST_F(Doubts, ASiteThatPollsOnePlaceIsStillJudgedAtAnother) {
    deliver({write(relaxed, 0, 8, 1), write(relaxed, 64, 8, 1)});
    receiver.poll("helper", relaxed, 64, word_of(1));
    read("helper", 8);
    EXPECT_EQ(verdicts(), "finding at helper");
}

TEST_F(Doubts, TheGuestIsSavedBeforeItCouldReadAgain) {
    overtake(1);
    read("read");
    EXPECT_EQ(verdicts(), "finding at read");
    server_node.save();
    EXPECT_EQ(verdicts(), "saved at read");
}

TEST_F(Doubts, ASiteWithAFindingAndADoubtShowsTheFinding) {
    overtake(1);
    read("read");
    land_all();
    read("again");
    EXPECT_EQ(verdicts(), "read-again at read");
    overtake(2);
    read("read");
    EXPECT_EQ(verdicts(), "finding at read");
}

} // namespace
} // namespace rdma_ro::sim
