// SPDX-License-Identifier: GPL-2.0-or-later
// Datagrams, multicast and the unreliable connection.
#include <gtest/gtest.h>

#include "sim/verbs.h"

namespace rdma_ro::sim {
namespace {

constexpr size_t prefix = 40;

struct Datagram : testing::Test, Pair {
    Datagram() : Pair(default_settings, {.type = RDMA_RO_QP_UD, .mtu = 1024}) {
        local.write(0, pattern(local.size, 1));
        server.post_receive(1, {remote.whole()});
    }

    Work send_to(const rdma_ro_address& address, uint32_t qpn, size_t length = 101) {
        Work work{RDMA_RO_OP_SEND, {local.sge(0, length)}};
        work.datagram = {create_ah(client_node, address), qpn, default_qkey};
        return work;
    }
    Work send(Address address = Address::ipv4) {
        return send_to(server_node.address(address), server.number);
    }

    Region local{client_node, page_size};
    Region remote{server_node, page_size};
};

TEST_F(Datagram, ArrivesBehindItsIpv4Header) {
    run(send());
    const rdma_ro_cqe cqe = server.receives.wait(network);
    EXPECT_EQ(cqe.length, prefix + 101);
    EXPECT_EQ(cqe.source_qpn, client.number);
    EXPECT_EQ(cqe.flags, RDMA_RO_CQE_DATAGRAM);
    EXPECT_EQ(cqe.network, RDMA_RO_NETWORK_IPV4);
    EXPECT_EQ(std::to_array(cqe.source_mac), client_node.mac());
    EXPECT_EQ(remote.read(20, 1), Data{0x45});
    EXPECT_EQ(remote.read(32, 8), (Data{192, 0, 2, 1, 192, 0, 2, 2}));
    EXPECT_EQ(remote.read(prefix, 101), local.read(0, 101));
}

TEST_F(Datagram, ArrivesBehindItsIpv6Header) {
    run(send(Address::ipv6));
    EXPECT_EQ(server.receives.wait(network).network, RDMA_RO_NETWORK_IPV6);
    EXPECT_EQ(remote.load<wire::Gid>(8), client_node.gid(Address::ipv6));
}

TEST_F(Datagram, TellsItsVlan) {
    run(send(Address::vlan));
    const rdma_ro_cqe cqe = server.receives.wait(network);
    EXPECT_NE(cqe.flags & RDMA_RO_CQE_VLAN, 0);
    EXPECT_EQ(cqe.vlan_tag, 7);
}

TEST_F(Datagram, WithAWrongQueueKeyIsDropped) {
    Work work = send();
    ++work.datagram->qkey;
    EXPECT_EQ(run(work).status, RDMA_RO_WC_SUCCESS);
    network.settle();
    EXPECT_FALSE(server.receives.poll());
    EXPECT_EQ(server_node.counters().rx_roce_dropped, 1U);
}

TEST_F(Datagram, TooLongForItsBufferLeavesTheRequestForAnyQueuePairOfASharedQueue) {
    Srq srq(server_node);
    const QpOptions options{.type = RDMA_RO_QP_UD, .srq = &srq};
    Qp first(server_node, options), second(server_node, options);
    first.connect(client);
    second.connect(client);
    srq.post(7, {remote.sge(0, prefix + 100)});
    run(send_to(server_node.address(Address::ipv4), first.number, 101));
    network.settle();
    EXPECT_EQ(server_node.counters().rx_roce_dropped, 1U);
    EXPECT_FALSE(first.receives.poll());
    EXPECT_EQ(first.state(), RDMA_RO_QPS_RTS);

    run(send_to(server_node.address(Address::ipv4), second.number, 100));
    const rdma_ro_cqe cqe = second.receives.wait(network);
    EXPECT_EQ(cqe.status, RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(cqe.id, 7U);
}

TEST_F(Datagram, OverTheReceiversMtuIsDropped) {
    Qp narrow(server_node, {.type = RDMA_RO_QP_UD, .mtu = 256});
    narrow.connect(client);
    narrow.post_receive(2, {remote.whole()});
    run(send_to(server_node.address(Address::ipv4), narrow.number, 257));
    run(send_to(server_node.address(Address::ipv4), narrow.number, 256));
    EXPECT_EQ(narrow.receives.wait(network).length, prefix + 256);
}

TEST_F(Datagram, IntoABufferWithABadKeyStopsTheQueuePair) {
    run(send());
    server.receives.wait(network);
    server.post_receive(2, {{remote.address, page_size, remote.key + 1}});
    server.post_receive(3, {remote.whole()});
    run(send());
    EXPECT_EQ(server.receives.wait(network).status, RDMA_RO_WC_LOCAL_PROTECTION);
    EXPECT_EQ(server.receives.wait(network).status, RDMA_RO_WC_FLUSHED);
    EXPECT_EQ(server.state(), RDMA_RO_QPS_ERROR);
}

TEST_F(Datagram, OverTheMtuStopsOnlyTheSendQueueUntilItIsRestarted) {
    EXPECT_EQ(run(send_to(server_node.address(Address::ipv4), server.number, 1025)).status,
              RDMA_RO_WC_LOCAL_LENGTH);
    EXPECT_EQ(client.state(), RDMA_RO_QPS_SQE);
    EXPECT_EQ(run(send()).status, RDMA_RO_WC_FLUSHED);
    client.move_to(RDMA_RO_QPS_RTS);
    EXPECT_EQ(run(send()).status, RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(server.receives.wait(network).status, RDMA_RO_WC_SUCCESS);
}

TEST_F(Datagram, CannotUseAnotherDomainsAddressHandle) {
    Work work = send();
    work.datagram->ah = create_ah(client_node, server_node.address(Address::ipv4), default_pd + 1);
    EXPECT_EQ(run(work).status, RDMA_RO_WC_LOCAL_OPERATION);
}

TEST_F(Datagram, ToAGroupReachesEachMemberAtBothEndsUntilItLeaves) {
    const rdma_ro_address group{.gid = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 239, 1, 2, 3},
                                .mac = {1, 0, 0x5e, 1, 2, 3}};
    const auto membership = [&](Qp& qp, uint32_t opcode) {
        rdma_ro_command command{opcode, qp.number};
        std::ranges::copy(group.gid, command.group);
        qp.node->require(command);
    };
    membership(client, RDMA_RO_CMD_ATTACH_GROUP);
    membership(server, RDMA_RO_CMD_ATTACH_GROUP);
    client.post_receive(2, {local.sge(2048, 2048)});
    run(send_to(group, wire::multicast_qpn));
    EXPECT_EQ(server.receives.wait(network).id, 1U);
    EXPECT_EQ(client.receives.wait(network).id, 2U);

    membership(server, RDMA_RO_CMD_DETACH_GROUP);
    server.post_receive(3, {remote.whole()});
    run(send_to(group, wire::multicast_qpn));
    network.settle();
    EXPECT_FALSE(server.receives.poll());
}

TEST(UnreliableConnection, DropsAMessageWithAGapAndKeepsItsReceive) {
    Pair pair(default_settings, {.type = RDMA_RO_QP_UC, .mtu = 256});
    const Region local(pair.client_node, 2000);
    const Region remote(pair.server_node, 1000, strict_access);
    local.write(0, pattern(local.size, 1));
    unsigned frames = 0;
    pair.network.filter = [&](auto&&...) { return ++frames != 2; };
    pair.server.post_receive(1, {remote.whole()});
    pair.run({RDMA_RO_OP_SEND, {local.sge(0, 1000)}});
    pair.run({RDMA_RO_OP_SEND, {local.sge(1000, 999)}});
    EXPECT_EQ(pair.server.receives.wait(pair.network).length, 999U);
    EXPECT_EQ(remote.read(0, 999), local.read(1000, 999));
    EXPECT_EQ(frames, 8U) << "none is sent again, and none acknowledged";
    EXPECT_EQ(pair.run({RDMA_RO_OP_READ, {local.sge(0, 1)}, remote.whole()}).status,
              RDMA_RO_WC_LOCAL_OPERATION);
}

TEST(UnreliableConnection, WhatADroppedMessageIssuedDoesNotLandOnTheNext) {
    for (uint64_t seed = 0; seed < 50; ++seed) {
        Pair pair(seeded(seed), {.type = RDMA_RO_QP_UC, .mtu = 256});
        const Region local(pair.client_node, 2000);
        const Region remote(pair.server_node, 1000);
        local.write(0, pattern(local.size, 1));
        unsigned frames = 0;
        pair.network.filter = [&](auto&&...) { return ++frames != 3; };
        pair.server.post_receive(1, {remote.whole()});
        pair.client.post_all(
            {{RDMA_RO_OP_SEND, {local.sge(0, 1000)}}, {RDMA_RO_OP_SEND, {local.sge(1000, 500)}}});
        EXPECT_EQ(pair.server.receives.wait(pair.network).length, 500U);
        EXPECT_TRUE(remote.read(0, 500) == local.read(1000, 500)) << "seed " << seed;
    }
}

} // namespace
} // namespace rdma_ro::sim
