// SPDX-License-Identifier: GPL-2.0-or-later
#include <fstream>

#include <gtest/gtest.h>

#include "open_adapter.h"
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

TEST(Migration, AnAckThatIsLostInTheMoveCostsOneTimeout) {
    Pair pair(seeded(1, RDMA_RO_PROFILE_STRICT));
    const Region local(pair.client_node, page_size), remote(pair.server_node, page_size);
    constexpr size_t writes = 8;
    pair.network.filter = [&](const Node& from, Bytes) { return &from != &pair.server_node; };
    pair.client.post_all(
        std::vector<Work>(writes, {RDMA_RO_OP_WRITE, {local.whole()}, remote.whole()}));
    pair.network.run_for(millisecond);
    ASSERT_EQ(pair.server_node.counters().rx_write_requests, writes);

    pair.server_node.load(pair.server_node.save());
    pair.network.filter = [](auto&&...) { return true; };
    pair.network.settle();
    EXPECT_EQ(pair.client.sends.peek(writes - 1).value().status, RDMA_RO_WC_SUCCESS);
    EXPECT_EQ(pair.client_node.counters().local_ack_timeout_err, 1U);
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

    const auto with_byte = [&](size_t offset, int change) {
        Data changed = stream;
        changed[offset] = static_cast<uint8_t>(changed[offset] + change);
        return refusal_of(node, changed);
    };
    constexpr size_t format = 0, part_count = 4, first_version = 8, first_length = 12;
    EXPECT_EQ(with_byte(format, 1), "its version is unknown to this release");
    EXPECT_EQ(with_byte(part_count, 1), "it has a part that is unknown to this release");
    EXPECT_EQ(with_byte(part_count, -1), "none"); // as from an earlier release
    EXPECT_EQ(with_byte(part_count, -stream[part_count]), "a part is missing");
    EXPECT_EQ(with_byte(first_version, 1), "the version of a part is unknown to this release");
    EXPECT_EQ(with_byte(first_length, 1), "a part has the wrong length");
}

// As two releases would describe one part, to which the later has added a field.
TEST(Migration, APartThatHasGrownLoadsFromTheStreamsOfBothReleases) {
    struct State {
        uint32_t old_field = 0, new_field = 7, next_part = 0;
    };
    const auto describe = [](migration::Archive archive, uint32_t version, State& state) {
        archive.part(version, [&] {
            archive.plain(state.old_field);
            if (archive.version() >= 2) {
                archive.plain(state.new_field);
            }
        });
        archive.part(1, [&] { archive.plain(state.next_part); });
    };
    for (const uint32_t saved_version : {1, 2}) {
        Data stream;
        State saved{1, 2, 3}, loaded;
        describe(saving_to(stream), saved_version, saved);
        describe(loading_from(stream), 2, loaded);
        EXPECT_EQ(loaded.old_field, 1U);
        EXPECT_EQ(loaded.new_field, saved_version == 2 ? 2U : 7U);
        EXPECT_EQ(loaded.next_part, 3U);
    }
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

// The contents of a stream's first parts, without the headers of the stream and of each part.
Data contents_of_parts(const Data& stream, size_t parts) {
    migration::Archive archive = loading_from(stream);
    uint32_t format = 0, count = 0, version = 0;
    uint64_t length = 0;
    Data contents;
    for (archive.plain(format, count); parts > 0; --parts) {
        archive.plain(version, length);
        contents.resize(contents.size() + length);
        archive.bytes(Buffer(contents).last(length));
    }
    return contents;
}

// This one has every kind of object, and of work in flight.
TEST(Migration, ReadsEveryFieldOfAStreamOfVersion1) {
    Network network;
    Node& node = network.add_node();
    Data stream = stored("everything-1.stream");
    node.load(stream);

    // After the version comes the number of counters. Those that are newer start at zero.
    stream.erase(stream.begin(), stream.begin() + sizeof(uint32_t));
    constexpr size_t counters = sizeof(Counters) / sizeof(uint64_t);
    const size_t stored_counters = std::exchange(stream[0], counters);
    stream.insert(stream.begin() + static_cast<ptrdiff_t>(sizeof(uint32_t) + stored_counters * 8),
                  (counters - stored_counters) * 8, 0);
    EXPECT_EQ(contents_of_parts(node.save(), 10), stream);
}

// It has the state of everything-1.stream, and known values in the part that version 1 lacks.
TEST(Migration, ReadsEveryFieldOfAStreamOfVersion2) {
    Network network;
    Node& node = network.add_node();
    node.load(stored("everything-1.stream"));
    const Data from_version_1 = contents_of_parts(node.save(), 10);
    node.load(stored("everything-2.stream"));
    EXPECT_EQ(contents_of_parts(node.save(), 10), from_version_1);

    size_t queue_pairs = 0;
    OpenAdapter(stored("everything-2.stream")).adapter.queue_pairs.for_each([&](const auto& qp) {
        EXPECT_TRUE(qp.responder.latest_was_send_or_write);
        EXPECT_EQ(qp.responder.unanswered_since, 1000 + qp.number);
        EXPECT_EQ(qp.responder.refused_duplicate, 2000 + qp.number);
        ++queue_pairs;
    });
    EXPECT_GT(queue_pairs, 1U);
}

} // namespace
} // namespace rdma_ro::sim
