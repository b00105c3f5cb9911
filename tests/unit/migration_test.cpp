// SPDX-License-Identifier: GPL-2.0-or-later
#include <fstream>

#include <gtest/gtest.h>

#include "sim/chance.h"
#include "sim/verbs.h"

namespace rdma_ro::sim {
namespace {

constexpr size_t size = 6000;

// One request of each kind that moves data, and what they must leave behind.
struct Exchange : Pair {
    Exchange(const Settings& settings, bool loopback)
        : Pair(settings, {.mtu = 256, .psn = wire::number_mask - 30}, loopback),
          near(client_node, 3 * size), far(server_node, 5 * size) {
        near.write(0, pattern(size, 1));
        far.write(0, pattern(size, 2));
    }

    void post() {
        server.post_receive(7, {far.sge(2 * size, size)});
        server.post_receive(8, {far.sge(3 * size, size)});
        client.post_all({
            {RDMA_RO_OP_WRITE, {near.sge(0, size)}, far.sge(size, 0)},
            {RDMA_RO_OP_READ, {near.sge(size, size)}, far.sge(0, 0)},
            {RDMA_RO_OP_SEND, {near.sge(0, 100), near.sge(100, size - 100)}},
            {.opcode = RDMA_RO_OP_FETCH_ADD,
             .local = {near.sge(2 * size, 8)},
             .remote = far.sge(4 * size, 0),
             .operand = 5},
            {.opcode = RDMA_RO_OP_SEND,
             .flags = RDMA_RO_SEND_SIGNALED | RDMA_RO_SEND_INLINE,
             .inline_data = pattern(700, 3)},
        });
    }

    bool finished() const { return client.sends.peek(4) && server.receives.peek(1); }

    void expect_results() {
        network.settle();
        for (int n = 0; n < 5; ++n) {
            EXPECT_EQ(client.sends.poll().value().status, RDMA_RO_WC_SUCCESS);
        }
        EXPECT_EQ(server.receives.poll().value().id, 7U);
        EXPECT_EQ(server.receives.poll().value().length, 700U);
        EXPECT_FALSE(client.sends.poll() || server.receives.poll());
        EXPECT_EQ(far.read(size, size), pattern(size, 1));
        EXPECT_EQ(near.read(size, size), pattern(size, 2));
        EXPECT_EQ(far.read(2 * size, size), pattern(size, 1));
        EXPECT_EQ(far.read(3 * size, 700), pattern(700, 3));
        EXPECT_EQ(far.load<uint64_t>(4 * size), 5U);
    }

    Region near, far;
};

TEST(Migration, LosesNothingAtAnyMoment) {
    uint64_t stops_with_writes_held = 0, retries = 0;
    for (uint64_t seed = 1; seed <= 60; ++seed) {
        SCOPED_TRACE(testing::Message() << "seed " << seed);
        Exchange exchange(seeded(seed), seed % 3 == 0);
        Chance chance(seed);
        exchange.network.filter = [&](auto&&...) { return seed % 3 != 1 || !chance.one_in(30); };
        exchange.post();
        ASSERT_TRUE(exchange.network.run_until([&] {
            if (chance.one_in(3)) {
                Node& node = chance.one_in(2) ? exchange.client_node : exchange.server_node;
                node.load(node.save());
            }
            return exchange.finished();
        }));
        exchange.expect_results();
        stops_with_writes_held += exchange.server_node.counters().flushes_by_stop;
        retries += exchange.server_node.counters().duplicate_request;
    }
    EXPECT_GT(stops_with_writes_held, 100U);
    EXPECT_GT(retries, 0U);
}

// A snapshot is loaded into the same device, and the clock goes back.
TEST(Snapshot, LeavesNothingToWaitForOfTheAbandonedRun) {
    for (uint64_t seed = 1; seed <= 20; ++seed) {
        SCOPED_TRACE(testing::Message() << "seed " << seed);
        Exchange exchange(with_link({.mbps = 100, .queue_kib = 1024}, seeded(seed)), false);
        const Data client = exchange.client_node.save(), server = exchange.server_node.save();
        exchange.network.run_for(1000 * millisecond);
        // One WRITE's holds run out by themselves, and the next is still on the link.
        const Work write{RDMA_RO_OP_WRITE, {exchange.near.sge(0, size)}, exchange.far.whole()};
        exchange.client.post(write);
        exchange.network.settle();
        ASSERT_GT(exchange.server_node.counters().flushes_by_timer, 0U);
        exchange.client.post(write);
        exchange.client_node.restore(client);
        exchange.server_node.restore(server);
        exchange.network.turn_back(1000 * millisecond);

        exchange.client.send_ring.index = exchange.server.receive_ring.index = 0;
        exchange.server.post_receive(0, {exchange.far.whole()});
        exchange.client.post({RDMA_RO_OP_SEND, {exchange.near.sge(0, size)}});
        EXPECT_TRUE(exchange.network.run_until(
            [&] {
                return exchange.server_node.counters().rx_send_requests > 0 &&
                       exchange.client_node.device.next_deadline() == never &&
                       exchange.server_node.device.next_deadline() == never;
            },
            500 * millisecond));
    }
}

std::string refusal_of(Node& node, Bytes stream) {
    try {
        node.load(stream);
        return "none";
    } catch (const std::runtime_error& refusal) {
        EXPECT_EQ(node.device.read_register(RDMA_RO_REG_CONTROL, node.now()), 0U);
        return refusal.what();
    }
}

TEST(Migration, RefusesAStreamThatIsCutShortOrFromALaterRelease) {
    Exchange exchange(default_settings, false);
    exchange.post();
    Node& node = exchange.client_node;
    Data stream = node.save();
    for (size_t length = 0; length < stream.size(); ++length) {
        ASSERT_EQ(refusal_of(node, Bytes(stream).first(length)), "the stream ends early");
    }
    EXPECT_EQ(refusal_of(node, stream), "none");
    stream[0] = 200;
    EXPECT_EQ(refusal_of(node, stream), "its version is unknown to this release");
}

Data stored(const std::string& name) {
    std::ifstream file(RDMA_RO_UNIT_DATA "/" + name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

// Users have such streams, so these files never change. They were saved in the middle of an
// Exchange, when only the WRITE's first packet had arrived.
TEST(Migration, FinishesTheWorkInStreamsOfVersion1) {
    Exchange exchange(default_settings, false);
    exchange.far.write(size, Bytes(pattern(size, 1)).first(256));
    exchange.client_node.load(stored("client-1.stream"));
    exchange.server_node.load(stored("server-1.stream"));
    exchange.expect_results();
}

// This one has every kind of object, and of work in flight.
TEST(Migration, ReadsEveryPartOfAStreamOfVersion1) {
    Network network;
    Node& node = network.add_node();
    Data stream = stored("everything-1.stream");
    node.load(stream);

    // The version and the number of counters come first. Those that are newer start at zero.
    constexpr size_t header = 8, counters = sizeof(Counters) / sizeof(uint64_t);
    const size_t stored_counters = std::exchange(stream[4], counters);
    stream.insert(stream.begin() + static_cast<ptrdiff_t>(header + stored_counters * 8),
                  (counters - stored_counters) * 8, 0);
    EXPECT_EQ(node.save(), stream);
}

} // namespace
} // namespace rdma_ro::sim
