// SPDX-License-Identifier: GPL-2.0-or-later
// Completion queues, shared receive queues, events, and what the device refuses.
#include <gtest/gtest.h>

#include "sim/verbs.h"

namespace rdma_ro::sim {
namespace {

struct Queues : testing::Test, Pair {
    Queues() : Pair(default_settings, {.depth = 4}) {}

    void send(uint8_t flags = 0) {
        server.post_receive(0, {});
        client.post({RDMA_RO_OP_SEND, {}, {}, flags});
        network.settle();
    }
    bool notified() {
        return server_node.has_event(RDMA_RO_EVENT_COMPLETION, server.receives.number);
    }
    uint32_t result_of(const rdma_ro_command& command) {
        return server_node.execute(command).result;
    }
};

TEST_F(Queues, AnArmedQueueRaisesOneEvent) {
    server.receives.arm();
    EXPECT_FALSE(notified());
    send();
    EXPECT_TRUE(notified());
    send();
    EXPECT_FALSE(notified());
    EXPECT_EQ(server_node.interrupts[RDMA_RO_VECTOR_EVENTS], 1U);
}

TEST_F(Queues, ACompletionThatLandedBeforeTheArmingRaisesNoEvent) {
    for (const bool solicited_only : {true, false}) {
        send(RDMA_RO_SEND_SOLICITED);
        ASSERT_TRUE(server.receives.peek());
        notified();
        server.receives.arm(solicited_only);
        network.settle();
        EXPECT_FALSE(notified());
    }
    send();
    EXPECT_TRUE(notified());
}

// The guest polls an empty queue and arms it, while a completion is on its way.
TEST(Arming, EndsInAnEventOrInACompletionThatTheNextPollSees) {
    for (const bool solicited_only : {false, true}) {
        unsigned beat_the_arming = 0, held_past_it = 0;
        for (uint64_t seed = 0; seed < 200; ++seed) {
            Pair pair(seeded(seed));
            const Region local(pair.client_node, 512), remote(pair.server_node, 512);
            Cq& queue = pair.server.receives;
            pair.server.post_receive(0, {remote.whole()});
            pair.client.post({RDMA_RO_OP_SEND, {local.whole()}, {}, RDMA_RO_SEND_SOLICITED});
            pair.network.run_until(
                [&] { return pair.server_node.counters().rx_send_requests > 0; });
            if (queue.peek()) {
                continue;
            }
            queue.arm(solicited_only);
            const bool seen = queue.peek().has_value();
            const uint64_t held = pair.server_node.counters().held_writes;
            pair.network.settle();
            EXPECT_NE(pair.server_node.has_event(RDMA_RO_EVENT_COMPLETION, queue.number), seen)
                << "seed " << seed;
            beat_the_arming += seen ? 1 : 0;
            held_past_it += !seen && held > 1 ? 1 : 0;
        }
        EXPECT_GT(beat_the_arming, 10U) << "or a program that does not poll again would pass";
        EXPECT_GT(held_past_it, 10U);
    }
}

TEST_F(Queues, ArmedForSolicitedIgnoresTheOthers) {
    server.receives.arm(true);
    send();
    EXPECT_FALSE(notified());
    send(RDMA_RO_SEND_SOLICITED);
    EXPECT_TRUE(notified());
}

TEST_F(Queues, AnOverrunIsReportedAndOverwritesNothing) {
    for (int i = 0; i < 5; ++i) {
        send();
    }
    EXPECT_TRUE(server_node.has_event(RDMA_RO_EVENT_CQ_OVERRUN, server.receives.number));
    EXPECT_EQ(server.state(), RDMA_RO_QPS_ERROR);
    EXPECT_EQ(server.receives.poll().value().wqe_index, 0U);
}

TEST_F(Queues, AResizeKeepsTheIndexesAndRefusesToLoseEntries) {
    send();
    send();
    rdma_ro_command resize{RDMA_RO_CMD_RESIZE_CQ, server.receives.number};
    resize.ring = Ring(server_node.memory, 1, sizeof(rdma_ro_cqe)).describe();
    EXPECT_EQ(result_of(resize), RDMA_RO_ERR_ARGUMENT);
    server.receives.ring = Ring(server_node.memory, 16, sizeof(rdma_ro_cqe));
    resize.ring = server.receives.ring.describe();
    EXPECT_EQ(result_of(resize), RDMA_RO_OK);
    send();
    EXPECT_EQ(server.receives.peek(2).value().wqe_index, 2U);
}

TEST_F(Queues, EventsWaitWhileTheirRingIsFull) {
    constexpr size_t count = 100;
    Srq srq(server_node);
    for (size_t i = 0; i < count; ++i) {
        Qp(server_node, {.depth = 1, .srq = &srq}).move_to(RDMA_RO_QPS_ERROR);
    }
    const std::vector<rdma_ro_event> events = server_node.take_events();
    ASSERT_EQ(events.size(), count);
    EXPECT_EQ(events.back().type, RDMA_RO_EVENT_QP_LAST_WQE);
}

TEST_F(Queues, ASharedQueueServesSeveralAndWarnsOnceAtItsLimit) {
    Srq srq(server_node);
    std::array senders{Qp(client_node), Qp(client_node)};
    std::array takers{Qp(server_node, {.srq = &srq}), Qp(server_node, {.srq = &srq})};
    rdma_ro_command arm{RDMA_RO_CMD_ARM_SRQ, srq.number};
    arm.srq_limit = 2;
    server_node.require(arm);
    for (size_t i = 0; i < 3; ++i) {
        srq.post(i, {});
    }
    for (size_t i = 0; i < 2; ++i) {
        senders[i].connect(takers[i]);
        takers[i].connect(senders[i]);
        senders[i].post({RDMA_RO_OP_SEND});
        EXPECT_EQ(takers[i].receives.wait(network).id, i);
        EXPECT_EQ(server_node.has_event(RDMA_RO_EVENT_SRQ_LIMIT, srq.number), i == 1);
    }
    EXPECT_EQ(server_node.require({RDMA_RO_CMD_QUERY_SRQ, srq.number}).srq_limit, 0U);
    EXPECT_EQ(result_of({RDMA_RO_CMD_DESTROY_SRQ, srq.number}), RDMA_RO_ERR_BUSY);
}

TEST_F(Queues, BadCommandsAreRefusedByCause) {
    EXPECT_EQ(result_of({0x999}), RDMA_RO_ERR_OPCODE);
    EXPECT_EQ(result_of({RDMA_RO_CMD_DESTROY_QP, 999}), RDMA_RO_ERR_NO_OBJECT);
    EXPECT_EQ(result_of({RDMA_RO_CMD_DESTROY_CQ, server.sends.number}), RDMA_RO_ERR_BUSY);
    EXPECT_EQ(result_of({RDMA_RO_CMD_QUERY_DEVICE, 0, {{1}}}), RDMA_RO_ERR_ARGUMENT);

    rdma_ro_command create{RDMA_RO_CMD_CREATE_CQ, server.sends.number};
    create.cq = {server.sends.ring.describe()};
    EXPECT_EQ(result_of(create), RDMA_RO_ERR_EXISTS);
    create.object = RDMA_RO_CQ_TABLE_SIZE;
    EXPECT_EQ(result_of(create), RDMA_RO_ERR_ARGUMENT);
    create.object = 999;
    create.cq.ring.pages.first_chunk = 0;
    EXPECT_EQ(result_of(create), RDMA_RO_ERR_DMA);
    create.cq.ring.depth = 3;
    EXPECT_EQ(result_of(create), RDMA_RO_ERR_ARGUMENT);
    create.cq.ring.depth = 2 * RDMA_RO_MAX_CQ_DEPTH;
    EXPECT_EQ(result_of(create), RDMA_RO_ERR_LIMIT);
}

TEST_F(Queues, DoorbellsFromAnotherPageOrPastTheRingAreIgnored) {
    client_node.ring(RDMA_RO_DB_SEND, client.number, 1, 5);
    client_node.ring(RDMA_RO_DB_COMMAND, 0, 1, 5);
    client_node.ring(RDMA_RO_DB_SEND, client.number, client.options.depth + 1);
    client_node.ring(RDMA_RO_DB_CQ, client.sends.number, 1);
    network.settle();
    EXPECT_EQ(client_node.counters().guest_errors, 4U);
    send();
    EXPECT_TRUE(server.receives.poll());
}

TEST_F(Queues, ALinkChangeIsAnEvent) {
    server_node.device.set_link_up(false, network.now());
    EXPECT_TRUE(server_node.has_event(RDMA_RO_EVENT_LINK, 0));
    EXPECT_EQ(server_node.require({RDMA_RO_CMD_QUERY_DEVICE}).device_flags,
              RDMA_RO_DEVICE_DATA_IN_ORDER);
}

} // namespace
} // namespace rdma_ro::sim
