// SPDX-License-Identifier: GPL-2.0-or-later
// It matters who loads: which process, the kernel, and from which adapter's data.
#include "detector/stage.h"

namespace rdma_ro::sim {
namespace {

struct Readers : testing::Test, Stage {
    Cpu kernel = receiver.in(Cpu::Mode::kernel);
};

TEST_F(Readers, TheCopyForAForkIsNoStaleReadAndNoAsk) {
    overtake(1);
    for (int fork = 0; fork < 3; ++fork) {
        EXPECT_EQ(kernel.read("copy_page", relaxed, 0, page_size), Data(page_size));
    }
    EXPECT_TRUE(is_silent());
    receiver.read("read", relaxed, 0, size);
    EXPECT_EQ(verdicts(), "finding at read");
}

TEST_F(Readers, TheCopyForACoreDumpIsNoSecondRead) {
    overtake(1);
    receiver.read("read", relaxed, 0, size);
    land_all();
    kernel.read("dump_page", relaxed, 0, page_size);
    EXPECT_EQ(verdicts(), "finding at read");
    receiver.in(Cpu::Mode::system_call).read({"copy_from_user", "write"}, relaxed, 0, size);
    EXPECT_EQ(verdicts(), "read-again at read");
}

TEST_F(Readers, AnOvertakerTellsOnlyTheProcessThatReadIt) {
    overtake(1, 8);
    Cpu(guest, 1, 2).load("thread", relaxed, 0);
    Cpu other(guest, 2);
    other.load("before", relaxed, 0);
    other.load("poll", relaxed, flag);
    other.load("after", relaxed, 0);
    EXPECT_EQ(verdicts(), "few-bytes at before; finding at after; finding at thread");
}

TEST_F(Readers, TwoCallersOfOneFunctionAreTwoSites) {
    overtake(1);
    EXPECT_EQ(receiver.read({"memcpy", "log"}, relaxed, 0, size), Data(size));
    EXPECT_EQ(receiver.read({"memcpy", "parse"}, relaxed, 0, size), Data(size));
    EXPECT_EQ(verdicts(), "finding at memcpy from log; finding at memcpy from parse");
}

TEST_F(Readers, AStringMoveWhoseStoreFaultsHasNotAsked) {
    overtake(1);
    receiver.load("rep movsb", relaxed, 0, 1);
    EXPECT_EQ(receiver.after_fault().load("rep movsb", relaxed, 0, 1), 0U);
    EXPECT_EQ(verdicts(), "finding at rep movsb");
    EXPECT_EQ(receiver.load("rep movsb", relaxed, 0, 1), 1U) << "with no fault, that is an ask";
}

// CR2 keeps the address of the last fault.
TEST_F(Readers, APollerThatSeemsToFaultEachTimeStillAsks) {
    send(strict, 0, 8, 1);
    receiver.after_fault().poll("poll", relaxed, 0, word_of(1));
    EXPECT_TRUE(is_silent());
}

// The sampler never reads the first granule, so it always seems to be about to.
TEST_F(Readers, ASamplerDelaysAnotherThreadsCompletionOnlyEightTimes) {
    constexpr Time a_turn = 100 * millisecond, period = 20 * millisecond;
    Cpu poller(guest, 1, 2);
    uint8_t fill = 0;
    const auto sample = [&] { receiver.poll("sample", relaxed, 64, word_of(fill)); };
    for (int turn = 1; turn <= 9; ++turn) {
        land_all();
        deliver({write(relaxed, 0, 128, ++fill), notice()});
        await_completion();
        const Time start = network.now();
        for (sample(); !poller.poll(server.receives); sample()) {
            poller.work(period);
            send(relaxed, 0, 128, ++fill);
        }
        EXPECT_EQ((network.now() - start) / a_turn, turn <= 8 ? 1U : 0U) << turn;
    }
    EXPECT_EQ(server_node.counters().flushes_by_timer, 0U);
}

// As NVMe-oF does: the driver takes a completion, and reads a response of 16 bytes.
std::string read_response_in_kernel(Stage& stage) {
    const uint32_t key = create_key(stage.server_node, RDMA_RO_KEY_PHYSICAL,
                                    RDMA_RO_ACCESS_LOCAL_WRITE | RDMA_RO_ACCESS_RELAXED);
    stage.server.post_receive(0, {{stage.relaxed.bus_address(0), 16, key}});
    stage.scratch.write(0, Data(16, 1));
    stage.deliver({{RDMA_RO_OP_SEND, {stage.scratch.sge(0, 16)}}});
    Cpu kernel = stage.receiver.in(Cpu::Mode::kernel);
    kernel.wait(stage.server.receives);
    kernel.read("recv_done", stage.relaxed, 0, 16);
    return stage.verdicts();
}

TEST(KernelUsers, ACompletionThatOvertakesAResponseIsAFinding) {
    for (const bool by_interrupt : {false, true}) {
        SCOPED_TRACE(by_interrupt);
        Stage stage({.settings = {.broken_root_complex = true}});
        if (by_interrupt) {
            stage.server.receives.arm();
        }
        EXPECT_EQ(read_response_in_kernel(stage), "finding at recv_done");
        EXPECT_EQ(stage.report().only().process, 0U);
        EXPECT_TRUE(stage.report().only().overtaker.starts_with("control"));
    }
}

TEST(KernelUsers, ASoundRootComplexIsSilent) {
    Stage stage;
    read_response_in_kernel(stage);
    EXPECT_TRUE(stage.is_silent());
}

// The receiver has a second adapter, with a buffer of its own.
struct TwoAdapters : testing::Test, Stage {
    TwoAdapters() {
        guest.plug(second);
        near.connect(far);
        far.connect(near);
    }

    Node& second = network.add_node_beside(server_node);
    Qp near{client_node};
    Qp far{second};
    Region other{second, page_size};
};

TEST_F(TwoAdapters, AFlagOnOneSaysNothingOfTheDataOnTheOther) {
    send(strict, 0, size, 1);
    sender.post(near, {write(Region(other, strict_access), 0, 8, 1)});
    receiver.poll("poll", other, 0, word_of(1));
    EXPECT_EQ(receiver.read("read", relaxed, 0, size), Data(size));
    EXPECT_EQ(verdicts(), "finding at read");
}

TEST_F(TwoAdapters, EachLandsWhatItIsAskedFor) {
    sender.post(near, {write(other, 0, 8, 2)});
    send(relaxed, 0, 8, 1);
    receiver.poll("poll", other, 0, word_of(2));
    EXPECT_EQ(bytes_landed, 0U);
    receiver.poll("poll", relaxed, 0, word_of(1));
    EXPECT_TRUE(is_silent());
    EXPECT_EQ(report().tally.asks, 2U);
    EXPECT_EQ(second.counters().flushes_by_timer, 0U);
}

TEST_F(TwoAdapters, TheFindingsOfBothAreInOneReport) {
    overtake(1);
    receiver.read("first", relaxed, 0, size);
    sender.post(near, {write(other, 0, size, 1)});
    receiver.poll("poll", other, size - 8, word_of(1));
    receiver.read("second", other, 0, size);
    EXPECT_EQ(verdicts(), "finding at first; finding at second");
}

} // namespace
} // namespace rdma_ro::sim
