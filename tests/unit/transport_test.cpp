// SPDX-License-Identifier: GPL-2.0-or-later
// Connected queue pairs: errors, retries and the state machine.
#include <gtest/gtest.h>

#include "sim/verbs.h"

namespace rdma_ro::sim {
namespace {

struct Transport : testing::Test, Pair {
    explicit Transport(const QpOptions& options = {}) : Pair(default_settings, options) {
        local.write(0, pattern(local.size, 1));
    }

    void expect_refusal(const Work& work, rdma_ro_status status, rdma_ro_event_type event) {
        EXPECT_EQ(run(work).status, status);
        network.settle();
        EXPECT_EQ(client.state(), RDMA_RO_QPS_ERROR);
        EXPECT_EQ(server.state(), RDMA_RO_QPS_ERROR);
        EXPECT_TRUE(server_node.has_event(event, server.number));
        EXPECT_TRUE(all_zero(remote.contents()));
    }

    Region local{client_node, 3 * page_size};
    Region remote{server_node, 3 * page_size};
    Work write{RDMA_RO_OP_WRITE, {local.whole()}, remote.whole()};
    Work send{RDMA_RO_OP_SEND, {local.whole()}};
};

TEST_F(Transport, RefusesAWrongRemoteKey) {
    ++write.remote.key;
    expect_refusal(write, RDMA_RO_WC_REMOTE_ACCESS, RDMA_RO_EVENT_QP_ACCESS);
}

TEST_F(Transport, RefusesAWriteOneBytePastItsRegionBeforePlacingAny) {
    ++write.remote.address;
    expect_refusal(write, RDMA_RO_WC_REMOTE_ACCESS, RDMA_RO_EVENT_QP_ACCESS);
}

TEST_F(Transport, RefusesAKeyOfAnotherDomain) {
    write.remote = Region(server_node, local.size, relaxed_access, default_pd + 1).whole();
    expect_refusal(write, RDMA_RO_WC_REMOTE_ACCESS, RDMA_RO_EVENT_QP_ACCESS);
}

TEST_F(Transport, RefusesAReadWithoutTheRight) {
    const Region write_only(remote, RDMA_RO_ACCESS_LOCAL_WRITE | RDMA_RO_ACCESS_REMOTE_WRITE);
    expect_refusal({RDMA_RO_OP_READ, {local.whole()}, write_only.whole()}, RDMA_RO_WC_REMOTE_ACCESS,
                   RDMA_RO_EVENT_QP_ACCESS);
}

TEST_F(Transport, RefusesAMisalignedAtomic) {
    expect_refusal({RDMA_RO_OP_FETCH_ADD, {local.sge(0, 8)}, remote.sge(4, 8)},
                   RDMA_RO_WC_REMOTE_INVALID_REQUEST, RDMA_RO_EVENT_QP_INVALID_REQUEST);
}

struct NoResponderResources : Transport {
    NoResponderResources() : Transport({.reads = 0}) {}
};

TEST_F(NoResponderResources, RefusesARead) {
    expect_refusal({RDMA_RO_OP_READ, {local.whole()}, remote.whole()},
                   RDMA_RO_WC_REMOTE_INVALID_REQUEST, RDMA_RO_EVENT_QP_INVALID_REQUEST);
}

TEST_F(NoResponderResources, RefusesAnAtomic) {
    expect_refusal({RDMA_RO_OP_FETCH_ADD, {local.sge(0, 8)}, remote.sge(0, 8)},
                   RDMA_RO_WC_REMOTE_INVALID_REQUEST, RDMA_RO_EVENT_QP_INVALID_REQUEST);
}

TEST_F(NoResponderResources, TakesAWrite) {
    EXPECT_EQ(run(write).status, RDMA_RO_WC_SUCCESS);
}

TEST_F(Transport, AnEmptyWriteOrReadNeedsNoKey) {
    EXPECT_EQ(run({RDMA_RO_OP_WRITE}).status, RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(run({RDMA_RO_OP_READ}).status, RDMA_RO_WC_SUCCESS);
}

TEST_F(Transport, AWrongLocalKeyFailsInItsTurnAndFlushesTheRest) {
    Work bad = write;
    ++bad.local[0].key;
    bad.flags = 0;
    client.post_receive(9, {});
    client.post_all({write, bad, write});
    EXPECT_EQ(client.sends.wait(network).status, RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(client.sends.wait(network).status, RDMA_RO_WC_LOCAL_PROTECTION);
    EXPECT_EQ(client.sends.wait(network).status, RDMA_RO_WC_FLUSHED);
    EXPECT_EQ(client.receives.wait(network).status, RDMA_RO_WC_FLUSHED);
    EXPECT_EQ(run(write).status, RDMA_RO_WC_FLUSHED);
    EXPECT_EQ(server_node.counters().rx_write_requests, 1U);
}

TEST_F(Transport, AReadNeedsAWritableBuffer) {
    const Region read_only(local, 0);
    EXPECT_EQ(run({RDMA_RO_OP_READ, {read_only.whole()}, remote.whole()}).status,
              RDMA_RO_WC_LOCAL_PROTECTION);
}

TEST_F(Transport, ASendLongerThanItsReceiveFailsAtBothEnds) {
    server.post_receive(1, {remote.sge(0, local.size - 1)});
    EXPECT_EQ(run(send).status, RDMA_RO_WC_REMOTE_INVALID_REQUEST);
    EXPECT_EQ(server.receives.wait(network).status, RDMA_RO_WC_LOCAL_LENGTH);
}

TEST_F(Transport, AReceiveWithAWrongKeyFailsAtBothEnds) {
    server.post_receive(1, {{remote.address, 3 * page_size, remote.key + 1}});
    EXPECT_EQ(run(send).status, RDMA_RO_WC_REMOTE_OPERATION);
    EXPECT_EQ(server.receives.wait(network).status, RDMA_RO_WC_LOCAL_PROTECTION);
}

TEST_F(Transport, AnUnknownOpcodeIsALocalError) {
    EXPECT_EQ(run({0x77}).status, RDMA_RO_WC_LOCAL_OPERATION);
}

TEST_F(Transport, AMessageOverTheLimitIsALocalError) {
    const rdma_ro_sge half{local.address, RDMA_RO_MAX_MESSAGE / 2 + 1, local.key};
    EXPECT_EQ(run({RDMA_RO_OP_SEND, {half, half}}).status, RDMA_RO_WC_LOCAL_LENGTH);
}

TEST_F(Transport, ADeadLinkEndsInRetryExceeded) {
    client_node.change_settings(with_link({.loss = 1}));
    EXPECT_EQ(run(write).status, RDMA_RO_WC_RETRY_EXCEEDED);
    EXPECT_EQ(client_node.counters().local_ack_timeout_err, 1U + client.options.retries);
}

TEST_F(Transport, CompareAndSwapStoresOnlyOnAMatch) {
    Work swap{RDMA_RO_OP_COMPARE_SWAP, {local.sge(0, 8)}, remote.sge(8, 8)};
    swap.operand = 0x1122334455667788;
    run(swap);
    EXPECT_EQ(local.load<uint64_t>(0), 0U);
    swap.operand = 5;
    run(swap);
    EXPECT_EQ(local.load<uint64_t>(0), 0x1122334455667788U);
    EXPECT_EQ(remote.load<uint64_t>(8), 0x1122334455667788U);
}

TEST_F(Transport, AFlushLandsAnAtomicWriteAndItsData) {
    Work store{RDMA_RO_OP_ATOMIC_WRITE, {}, remote.sge(0, 8), 0};
    store.operand = 42;
    client.post_all({{RDMA_RO_OP_WRITE, {local.sge(0, 500)}, remote.sge(8, 0), 0}, store});
    EXPECT_EQ(run({RDMA_RO_OP_FLUSH, {}, remote.whole()}).status, RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(remote.load<uint64_t>(0), 42U);
    EXPECT_EQ(remote.read(8, 500), local.read(0, 500));
}

TEST_F(Transport, RefusesStateChangesThatTheMachineLacks) {
    Qp fresh(client_node);
    EXPECT_EQ(fresh.move_to(RDMA_RO_QPS_RTR), RDMA_RO_ERR_STATE);
    EXPECT_EQ(fresh.move_to(RDMA_RO_QPS_RTS), RDMA_RO_ERR_STATE);
    EXPECT_EQ(client.move_to(RDMA_RO_QPS_INIT), RDMA_RO_ERR_STATE);
    EXPECT_EQ(client.move_to(RDMA_RO_QPS_SQE), RDMA_RO_ERR_STATE);
    EXPECT_EQ(client.move_to(RDMA_RO_QPS_RTS, RDMA_RO_QPF_SEND_PSN), RDMA_RO_ERR_STATE);
    EXPECT_EQ(client.state(), RDMA_RO_QPS_RTS);
}

TEST_F(Transport, WorksAgainAfterAReset) {
    ++write.remote.key;
    run(write);
    --write.remote.key;
    client.move_to(RDMA_RO_QPS_RESET);
    server.move_to(RDMA_RO_QPS_RESET);
    client.connect(server);
    server.connect(client, RDMA_RO_QPS_RTR);
    EXPECT_EQ(run(write).status, RDMA_RO_WC_SUCCESS);
    network.settle();
    EXPECT_EQ(remote.contents(), local.contents());
    EXPECT_TRUE(server_node.has_event(RDMA_RO_EVENT_QP_ESTABLISHED, server.number));
}

TEST_F(Transport, DrainingFinishesWhatIsBegunAndStartsNothing) {
    client.post(write);
    client.move_to(RDMA_RO_QPS_SQD, RDMA_RO_QPF_DRAINED_EVENT);
    client.post(write);
    network.settle();
    EXPECT_TRUE(client_node.has_event(RDMA_RO_EVENT_QP_DRAINED, client.number));
    EXPECT_TRUE(client.sends.poll());
    EXPECT_FALSE(client.sends.poll());
    client.move_to(RDMA_RO_QPS_RTS);
    EXPECT_EQ(client.sends.wait(network).status, RDMA_RO_WC_SUCCESS);
}

struct LimitedTransport : Transport {
    LimitedTransport() : Transport({.access = RDMA_RO_ACCESS_REMOTE_READ, .rnr_retries = 2}) {}
};

TEST_F(LimitedTransport, GivesUpOnAReceiverThatIsNeverReady) {
    EXPECT_EQ(run(send).status, RDMA_RO_WC_RNR_RETRY_EXCEEDED);
    EXPECT_EQ(client_node.counters().rnr_nak_received, 3U);
    EXPECT_EQ(server.state(), RDMA_RO_QPS_RTS);
}

TEST_F(LimitedTransport, RefusesWhatTheQueuePairDoesNotAllow) {
    expect_refusal(write, RDMA_RO_WC_REMOTE_INVALID_REQUEST, RDMA_RO_EVENT_QP_INVALID_REQUEST);
}

TEST(FullLink, PushesBackAndLosesNothing) {
    Pair pair;
    pair.network.capacity = 2;
    const Region local(pair.client_node, 1 << 20);
    const Region remote(pair.server_node, 1 << 20);
    local.write(0, pattern(local.size, 3));
    pair.client.post({RDMA_RO_OP_WRITE, {local.whole()}, remote.whole()});
    while (pair.client_node.device.next_deadline() == 0) {
        pair.client_node.device.run(pair.network.now());
    }
    EXPECT_LE(pair.client_node.counters().tx_roce_packets, objects::burst_packets);
    pair.network.settle();
    EXPECT_EQ(remote.contents(), local.contents());
    EXPECT_EQ(pair.client_node.counters().tx_roce_packets, local.size / 4096);
    EXPECT_GT(pair.client_node.counters().tx_link_full, 0U);
}

} // namespace
} // namespace rdma_ro::sim
