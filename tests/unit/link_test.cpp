// SPDX-License-Identifier: GPL-2.0-or-later
// The link model, through a pair of devices.
#include <gtest/gtest.h>
#include <set>

#include "sim/verbs.h"
#include "wire/frame.h"

namespace rdma_ro::sim {
namespace {

struct Linked : Pair {
    explicit Linked(const RdmaRoLinkSettings& link, const QpOptions& options = {},
                    uint64_t seed = 1)
        : Pair(with_link(link, seeded(seed, RDMA_RO_PROFILE_STRICT)), options) {
        local.write(0, pattern(local.size, 1));
    }

    Time time_of(const Work& work) {
        const Time start = network.now();
        EXPECT_EQ(run(work).status, RDMA_RO_WC_SUCCESS);
        return network.now() - start;
    }

    Region local{client_node, 64 * page_size};
    Region remote{server_node, 64 * page_size};
    Work small_write{RDMA_RO_OP_WRITE, {local.sge(0, 8)}, remote.whole()};
    Work large_write{RDMA_RO_OP_WRITE, {local.whole()}, remote.whole()};
};

// Which of some unreliable packets arrive.
std::vector<bool> arrivals(uint64_t seed, double loss, Time gap) {
    Linked linked({.loss = loss}, {.type = RDMA_RO_QP_UC, .psn = static_cast<uint32_t>(gap)}, seed);
    std::vector<bool> arrived;
    while (arrived.size() < 2000) {
        const uint64_t before = linked.server_node.counters().rx_roce_packets;
        linked.run(linked.small_write);
        linked.network.run_for(gap);
        arrived.push_back(linked.server_node.counters().rx_roce_packets > before);
    }
    return arrived;
}

TEST(Link, LosesItsShareByTheSeedAndNotByTimeOrSequenceNumber) {
    const std::vector<bool> first = arrivals(1, 0.05, 10 * microsecond);
    EXPECT_NEAR(static_cast<double>(std::ranges::count(first, false)), 100, 30);
    EXPECT_EQ(arrivals(1, 0.05, 77 * microsecond), first);
    EXPECT_NE(arrivals(2, 0.05, 10 * microsecond), first);
}

TEST(Link, DelaysTheDirectionsThatAreAskedFor) {
    const Time plain = Linked({}).time_of(Linked({}).small_write);
    for (const auto& [direction, passages] : {std::pair{RDMA_RO_DIRECTION_OUT, 2},
                                              {RDMA_RO_DIRECTION_IN, 2},
                                              {RDMA_RO_DIRECTION_BOTH, 4}}) {
        Linked linked({.delay_us = 300, .direction = direction});
        EXPECT_EQ(linked.time_of(linked.small_write), plain + passages * 300 * microsecond);
    }
}

TEST(Link, EachFlippedBitIsCaughtByTheIcrc) {
    Linked linked({.corruption = 1}, {.type = RDMA_RO_QP_UC, .mtu = 256});
    linked.run(linked.large_write);
    linked.network.settle();
    EXPECT_EQ(linked.server_node.counters().rx_icrc_errors, linked.local.size / 256);
    EXPECT_TRUE(all_zero(linked.remote.contents()));
}

TEST(Link, ABottleneckTakesItsTimeMarksAsItFillsAndDropsWhenFull) {
    Linked roomy({.mbps = 100, .queue_kib = 8192});
    EXPECT_NEAR(static_cast<double>(roomy.time_of(roomy.large_write)),
                static_cast<double>(transmission_time(roomy.local.size, 100)), millisecond);
    EXPECT_EQ(roomy.client_node.counters().link_marked, 0U);

    Linked tight({.mbps = 100, .queue_kib = 128}, {.type = RDMA_RO_QP_UC});
    tight.run(tight.large_write);
    tight.network.settle();
    const uint64_t fit = 128 * 1024 / (page_size + 58);
    EXPECT_EQ(tight.server_node.counters().rx_roce_packets, fit);
    EXPECT_EQ(tight.client_node.counters().link_queue_drops, 64 - fit);
    EXPECT_GE(tight.server_node.counters().np_ecn_marked_roce_packets, fit / 2);
}

// The program takes a reply for its request's completion, and frees the buffer.
TEST(Link, DroppingTheThirdAckMakesARetryFromAFreedBuffer) {
    Linked linked({.drop = RDMA_RO_PACKET_ACK, .drop_nth = 3});
    linked.time_of(linked.small_write);
    linked.time_of(linked.small_write);
    linked.client.post(linked.small_write);
    linked.network.run_for(millisecond);
    EXPECT_EQ(linked.server_node.counters().rx_write_requests, 3U);
    EXPECT_EQ(linked.server_node.counters().link_lost, 1U);
    linked.local.deregister();
    EXPECT_EQ(linked.client.sends.wait(linked.network).status, RDMA_RO_WC_LOCAL_PROTECTION);
}

TEST(Link, AnAtomicWhoseResponseIsDroppedIsAnsweredAgainAndNotExecutedAgain) {
    Linked linked({.drop = RDMA_RO_PACKET_RESPONSE, .drop_nth = 1});
    linked.time_of({.opcode = RDMA_RO_OP_FETCH_ADD,
                    .local = {linked.local.sge(0, 8)},
                    .remote = linked.remote.whole(),
                    .operand = 5});
    EXPECT_EQ(linked.server_node.counters().duplicate_request, 1U);
    EXPECT_EQ(linked.local.load<uint64_t>(0), 0U);
    EXPECT_EQ(linked.remote.load<uint64_t>(0), 5U);
}

// Soft-RoCE would complete the READ on such an ACK, whether or not all its data had come.
TEST(Link, TheAckOfARepeatNeverNamesARead) {
    Linked linked({.loss = 0.05, .duplication = 0.1, .reordering = 0.1}, {.timeout = 10});
    const Work read{
        RDMA_RO_OP_READ, {linked.local.sge(page_size, 3 * page_size)}, linked.remote.whole()};
    std::set<uint32_t> acknowledged;
    unsigned repeated_acks = 0;
    linked.network.filter = [&](const Node&, Bytes frame) {
        wire::Packet packet;
        wire::decode_frame(frame, packet);
        if (packet.header.opcode.operation == wire::Operation::acknowledge &&
            packet.header.syndrome == wire::syndrome::ack) {
            EXPECT_EQ(packet.header.psn % 4, 0U); // each WRITE's, since a READ takes three
            repeated_acks += acknowledged.insert(packet.header.psn).second ? 0 : 1;
        }
        return true;
    };
    for (int round = 0; round < 300; ++round) {
        linked.client.post_all({linked.small_write, read});
        ASSERT_EQ(linked.client.sends.wait(linked.network).status, RDMA_RO_WC_SUCCESS);
        ASSERT_EQ(linked.client.sends.wait(linked.network).status, RDMA_RO_WC_SUCCESS);
    }
    EXPECT_GT(repeated_acks, 0U);
}

TEST(Link, NoAckFollowsTheResponseToALaterRepeat) {
    Linked linked({});
    const Work read{RDMA_RO_OP_READ, {linked.local.sge(page_size, 8)}, linked.remote.whole()};
    std::vector<wire::Operation> answers;
    linked.network.filter = [&](const Node& from, Bytes frame) {
        if (&from == &linked.client_node) {
            return true;
        }
        wire::Packet packet;
        wire::decode_frame(frame, packet);
        answers.push_back(packet.header.opcode.operation);
        return linked.server_node.counters().duplicate_request > 0;
    };
    linked.client.post_all({linked.small_write, read});
    linked.network.settle();
    EXPECT_EQ(linked.server_node.counters().duplicate_request, 2U);
    ASSERT_FALSE(answers.empty());
    EXPECT_EQ(answers.back(), wire::Operation::read_response);
}

TEST(Link, ARepeatIsAcknowledgedEvenIfTheReadBehindItNeverComesAgain) {
    Linked linked({});
    const Work read{RDMA_RO_OP_READ, {linked.local.sge(page_size, 8)}, linked.remote.whole()};
    linked.network.filter = [&](const Node&, Bytes frame) {
        wire::Packet packet;
        wire::decode_frame(frame, packet);
        if (packet.header.opcode.operation == wire::Operation::read) {
            return linked.server_node.counters().rx_read_requests == 0;
        }
        return packet.header.opcode.operation == wire::Operation::write ||
               linked.server_node.counters().duplicate_request > 0;
    };
    linked.client.post_all({linked.small_write, read});
    EXPECT_EQ(linked.client.sends.wait(linked.network).status, RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(linked.server_node.counters().duplicate_request, 2U);
    EXPECT_EQ(linked.client.sends.wait(linked.network).status, RDMA_RO_WC_RETRY_EXCEEDED);
}

TEST(Link, ARepeatedReadWhoseKeyHasGoneIsRefusedOnlyWhenAskedForAgain) {
    Linked linked({.drop = RDMA_RO_PACKET_RESPONSE, .drop_nth = 1});
    linked.client.post({RDMA_RO_OP_READ, {linked.local.sge(0, 8)}, linked.remote.whole()});
    linked.network.run_for(millisecond);
    linked.remote.deregister();
    EXPECT_EQ(linked.client.sends.wait(linked.network).status, RDMA_RO_WC_REMOTE_ACCESS);
    EXPECT_EQ(linked.server_node.counters().duplicate_request, 2U);
}

TEST(Link, AStallHoldsResponsesOnceFromTheChosenOne) {
    Linked linked({.stall_ms = 200, .stall_from = 2});
    const Work read{RDMA_RO_OP_READ, {linked.local.sge(0, 8)}, linked.remote.whole()};
    EXPECT_LT(linked.time_of(read), millisecond);
    EXPECT_GE(linked.time_of(read), 200 * millisecond);
    EXPECT_LT(linked.time_of(read), millisecond);
    EXPECT_GT(linked.client_node.counters().local_ack_timeout_err, 0U);
}

} // namespace
} // namespace rdma_ro::sim
