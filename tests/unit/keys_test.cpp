// SPDX-License-Identifier: GPL-2.0-or-later
// Fast registration, invalidation and memory windows.
#include <gtest/gtest.h>

#include "sim/verbs.h"

namespace rdma_ro::sim {
namespace {

struct Keys : testing::Test, Pair {
    explicit Keys(bool privileged = true) : Pair(default_settings, {.privileged = privileged}) {
        local.write(0, pattern(local.size, 1));
    }

    uint8_t at_server(uint8_t opcode, const rdma_ro_wqe_map& map) {
        Work work{opcode};
        work.map = map;
        work.immediate = map.key;
        server.post(work);
        return server.sends.wait(network).status;
    }

    uint8_t fast_register(uint32_t key) {
        const rdma_ro_pages pages = remote.list();
        return at_server(RDMA_RO_OP_FAST_REGISTER, {.address = 0x5100,
                                                    .length = 5000,
                                                    .key = key,
                                                    .access = relaxed_access,
                                                    .page_count = pages.count,
                                                    .page_list = pages.first_chunk});
    }

    uint8_t bind(uint32_t key, uint32_t access = RDMA_RO_ACCESS_REMOTE_WRITE, size_t length = 100) {
        return at_server(RDMA_RO_OP_BIND, {remote.address + 50, length, key, access, remote.key});
    }

    uint8_t write(uint64_t address, uint32_t key, size_t length) {
        const uint8_t status =
            run({RDMA_RO_OP_WRITE, {local.sge(0, length)}, {address, 0, key}}).status;
        network.settle();
        return status;
    }

    Region local{client_node, 2 * page_size};
    Region remote{server_node, 2 * page_size};
};

TEST_F(Keys, AFastKeyWorksFromItsRegistrationToItsInvalidation) {
    const uint32_t key = create_key(server_node, RDMA_RO_KEY_FAST) + 1;
    ASSERT_EQ(fast_register(key), RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(write(0x5100, key, 5000), RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(remote.read(0x100, 5000), local.read(0, 5000));
    ASSERT_EQ(at_server(RDMA_RO_OP_LOCAL_INVALIDATE, {.key = key}), RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(write(0x5100, key, 1), RDMA_RO_WC_REMOTE_ACCESS);
}

TEST_F(Keys, AValidFastKeyCannotBeRegisteredAgain) {
    const uint32_t key = create_key(server_node, RDMA_RO_KEY_FAST);
    ASSERT_EQ(fast_register(key), RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(fast_register(key + 1), RDMA_RO_WC_BIND);
}

TEST_F(Keys, ThePeerCanInvalidate) {
    Work send{RDMA_RO_OP_SEND_INVALIDATE};
    send.immediate = create_key(server_node, RDMA_RO_KEY_FAST);
    fast_register(send.immediate);
    server.post_receive(1, {});
    run(send);
    const rdma_ro_cqe cqe = server.receives.wait(network);
    EXPECT_EQ(cqe.flags, RDMA_RO_CQE_INVALIDATED);
    EXPECT_EQ(cqe.invalidated_key, send.immediate);
    EXPECT_EQ(write(0x5100, send.immediate, 1), RDMA_RO_WC_REMOTE_ACCESS);
}

TEST_F(Keys, AnOrdinaryRegionCannotBeInvalidated) {
    EXPECT_EQ(at_server(RDMA_RO_OP_LOCAL_INVALIDATE, {.key = remote.key}), RDMA_RO_WC_BIND);
}

TEST_F(Keys, APhysicalKeyTakesBusAddressesAndGivesNoRemoteRight) {
    const uint32_t own = create_key(client_node, RDMA_RO_KEY_PHYSICAL, RDMA_RO_ACCESS_LOCAL_WRITE);
    run({RDMA_RO_OP_WRITE, {{local.bus_address(7), 90, own}}, remote.whole()});
    network.settle();
    EXPECT_EQ(remote.read(0, 90), local.read(7, 90));
    const uint32_t peers =
        create_key(server_node, RDMA_RO_KEY_PHYSICAL, RDMA_RO_ACCESS_LOCAL_WRITE);
    EXPECT_EQ(write(remote.bus_address(0), peers, 1), RDMA_RO_WC_REMOTE_ACCESS);
}

TEST_F(Keys, AWindowAllowsOnlyItsRangeAndPinsItsRegion) {
    const uint32_t key = create_key(server_node, RDMA_RO_KEY_WINDOW_1) + 1;
    ASSERT_EQ(bind(key), RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(remote.deregister(), RDMA_RO_ERR_BUSY);
    EXPECT_EQ(write(remote.address + 50, key, 100), RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(remote.read(50, 100), local.read(0, 100));
    EXPECT_EQ(write(remote.address + 50, key, 101), RDMA_RO_WC_REMOTE_ACCESS);
}

TEST_F(Keys, AnEmptyBindFreesAType1Window) {
    const uint32_t key = create_key(server_node, RDMA_RO_KEY_WINDOW_1);
    bind(key);
    ASSERT_EQ(bind(key + 1, 0, 0), RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(remote.deregister(), RDMA_RO_OK);
}

TEST_F(Keys, AType2WindowBelongsToItsQueuePair) {
    const uint32_t key = create_key(server_node, RDMA_RO_KEY_WINDOW_2);
    ASSERT_EQ(bind(key, RDMA_RO_ACCESS_REMOTE_WRITE | RDMA_RO_ACCESS_ZERO_BASED),
              RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(write(0, key, 100), RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(remote.read(50, 100), local.read(0, 100));

    Qp other_client(client_node);
    Qp other_server(server_node);
    other_client.connect(other_server);
    other_server.connect(other_client);
    other_client.post({RDMA_RO_OP_WRITE, {local.sge(0, 1)}, {0, 0, key}});
    EXPECT_EQ(other_client.sends.wait(network).status, RDMA_RO_WC_REMOTE_ACCESS);

    server_node.require({RDMA_RO_CMD_DESTROY_QP, server.number});
    EXPECT_EQ(remote.deregister(), RDMA_RO_OK);
}

TEST_F(Keys, OnlyItsOwnQueuePairInvalidatesAType2Window) {
    Work invalidate{RDMA_RO_OP_LOCAL_INVALIDATE};
    invalidate.immediate = create_key(server_node, RDMA_RO_KEY_WINDOW_2);
    ASSERT_EQ(bind(invalidate.immediate), RDMA_RO_WC_SUCCESS);
    Qp other(server_node);
    other.connect(other);
    other.post(invalidate);
    EXPECT_EQ(other.sends.wait(network).status, RDMA_RO_WC_BIND);
    EXPECT_EQ(write(remote.address + 50, invalidate.immediate, 1), RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(at_server(RDMA_RO_OP_LOCAL_INVALIDATE, {.key = invalidate.immediate}),
              RDMA_RO_WC_SUCCESS);
}

struct UserKeys : Keys {
    UserKeys() : Keys(false) {}
};

TEST_F(UserKeys, CannotBeRegisteredByAWorkRequest) {
    EXPECT_EQ(fast_register(create_key(server_node, RDMA_RO_KEY_FAST)), RDMA_RO_WC_LOCAL_OPERATION);
}

TEST(LargeRegion, IsReadFromAChainOfChunks) {
    Pair pair;
    const Region local(pair.client_node, 2 * page_size);
    const Region remote(pair.server_node, 1030 * page_size);
    local.write(0, pattern(local.size, 1));
    const size_t offset = (2 * RDMA_RO_CHUNK_PAGES - 1) * page_size;
    pair.run({RDMA_RO_OP_WRITE, {local.whole()}, remote.sge(offset, 0)});
    pair.network.settle();
    EXPECT_EQ(remote.read(offset, local.size), local.contents());
}

} // namespace
} // namespace rdma_ro::sim
