// SPDX-License-Identifier: GPL-2.0-or-later
// DCQCN: its two roles, and what it achieves when many senders meet in one queue.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "sim/verbs.h"

namespace rdma_ro::sim {
namespace {

constexpr RdmaRoCongestionSettings usual{};
constexpr size_t message_size = 16 * page_size;

// A connection that always has work posted.
class Flow {
public:
    Flow(Node& from, Node& to, uint8_t opcode = RDMA_RO_OP_WRITE, Address address = Address::ipv4)
        : qp(from, {.address = address}), peer_(to, {.address = address}),
          local_(from, message_size), remote_(to, message_size),
          work_{opcode, {local_.whole()}, remote_.whole()} {
        qp.connect(peer_);
        peer_.connect(qp);
    }

    void keep_busy() {
        while (const auto cqe = qp.sends.poll()) {
            completed += cqe->status == RDMA_RO_WC_SUCCESS ? 1 : 0;
            --in_flight_;
        }
        for (; in_flight_ < qp.options.depth; ++in_flight_) {
            qp.post(work_);
        }
    }

    Qp qp;
    size_t completed = 0;

private:
    Qp peer_;
    Region local_;
    Region remote_;
    Work work_;
    size_t in_flight_ = 0;
};

double mbps_of(size_t messages, Time duration) {
    return static_cast<double>(messages * message_size * 8 * microsecond) /
           static_cast<double>(duration);
}

class Marks : public testing::TestWithParam<std::pair<uint8_t, Address>> {
protected:
    Marks() { network.line_mbps = line_mbps; }

    void set(const Settings& settings) {
        client.change_settings(settings);
        server.change_settings(settings);
    }

    double measure(Time duration) {
        flow.completed = 0;
        for (const Time end = network.now() + duration; network.now() < end;) {
            flow.keep_busy();
            network.run_for(millisecond / 2);
        }
        return mbps_of(flow.completed, duration);
    }

    // The one that the data comes from.
    Node& sender() { return GetParam().first == RDMA_RO_OP_READ ? server : client; }
    Node& receiver() { return &sender() == &server ? client : server; }

    static constexpr double line_mbps = 1000;
    const Settings clear = seeded(1, RDMA_RO_PROFILE_STRICT);
    Network network;
    Node& client = network.add_node(clear);
    Node& server = network.add_node(clear);
    Flow flow{client, server, GetParam().first, GetParam().second};
};

TEST_P(Marks, CutTheRateWhichRecoversWhenTheyStop) {
    EXPECT_GT(measure(20 * millisecond), 0.9 * line_mbps);
    EXPECT_TRUE(sender().device.rate_history().by_queue_pair.empty());

    set(with_link({.ecn = 1}, clear));
    measure(100 * millisecond);
    const Counters& told = receiver().counters();
    EXPECT_LE(told.np_cnp_sent, 100 * millisecond / (usual.cnp_interval_us * microsecond));
    EXPECT_LT(told.np_cnp_sent, told.np_ecn_marked_roce_packets);
    EXPECT_NEAR(measure(1000 * millisecond), usual.min_mbps, 1);

    set(clear);
    measure(400 * millisecond);
    EXPECT_GT(measure(20 * millisecond), 0.9 * line_mbps);
    EXPECT_EQ(sender().counters().rp_cnp_handled, told.np_cnp_sent);
    EXPECT_EQ(client.counters().local_ack_timeout_err, 0U);
    const auto& samples = sender().device.rate_history().by_queue_pair.begin()->second.samples;
    EXPECT_EQ(samples.back().mbps, usual.max_mbps);
}

TEST_P(Marks, AreIgnoredByASenderWithCongestionControlOff) {
    Settings deaf = with_link({.ecn = 1}, clear);
    set(deaf);
    deaf.congestion.enabled = false;
    sender().change_settings(deaf);
    EXPECT_GT(measure(20 * millisecond), 0.9 * line_mbps);
    EXPECT_GT(sender().counters().rp_cnp_ignored, 0U);
    EXPECT_EQ(sender().counters().rp_cnp_handled + sender().counters().np_cnp_sent, 0U);
}

INSTANTIATE_TEST_SUITE_P(Congestion, Marks,
                         testing::Values(std::pair{RDMA_RO_OP_WRITE, Address::vlan},
                                         std::pair{RDMA_RO_OP_READ, Address::ipv6}));

TEST(Congestion, PacedResponsesLeaveRoomForRequestsAndAControlVerbHurriesNeither) {
    Pair pair(with_link({.ecn = 1}));
    const Region near(pair.client_node, 1024 * page_size), far(pair.server_node, 1024 * page_size);
    pair.client.post({RDMA_RO_OP_READ, {near.whole()}, far.whole()});
    pair.network.line_mbps = 1000;
    pair.network.run_for(100 * millisecond);
    pair.server.post({RDMA_RO_OP_WRITE, {far.sge(0, message_size)}, near.whole()});
    EXPECT_EQ(pair.server.sends.wait(pair.network).status, RDMA_RO_WC_SUCCESS);

    const uint64_t sent = pair.server_node.counters().tx_roce_packets;
    Qp(pair.server_node).move_to(RDMA_RO_QPS_INIT);
    EXPECT_EQ(pair.server_node.counters().tx_roce_packets, sent);
    EXPECT_FALSE(pair.client.sends.poll()) << "the READ was to be still under way";
}

TEST(Congestion, ADatagramCarriesItsTrafficClassAndItsMarkGoesBackToItsSender) {
    Pair pair(with_link({.ecn = 1}), {.type = RDMA_RO_QP_UD});
    const Region buffer(pair.server_node, page_size);
    pair.server.post_receive(1, {buffer.whole()});
    rdma_ro_address address = pair.server_node.address(Address::ipv4);
    address.traffic_class = 26 << 2;
    pair.run(
        {.opcode = RDMA_RO_OP_SEND,
         .datagram = {{create_ah(pair.client_node, address), pair.server.number, default_qkey}}});
    pair.network.settle();
    EXPECT_EQ(buffer.load<uint8_t>(20 + 1), 26 << 2 | wire::ecn::congested);
    EXPECT_TRUE(pair.client_node.device.rate_history().by_queue_pair.contains(pair.client.number));
}

TEST(Congestion, TheHistoryOfALongRunIsBoundedAndSpansIt) {
    RateHistory history;
    for (uint32_t n = 0; n < 100'000; ++n) {
        history.add(n % 10, {n * millisecond, n});
    }
    EXPECT_EQ(history.by_queue_pair.size(), RateHistory::max_queue_pairs);
    const auto& samples = history.by_queue_pair[0].samples;
    EXPECT_LE(samples.size(), RateHistory::max_samples);
    EXPECT_NEAR(samples[samples.size() / 2].mbps, 50'000, 5000);
    EXPECT_EQ(samples.back().mbps, 99'990U);
}

// Senders on lines of 10 Gb/s start at the same moment, into one receiver behind a bottleneck.
class Incast {
public:
    static constexpr RdmaRoLinkSettings bottleneck{
        .mbps = 1000, .queue_kib = 1024, .direction = RDMA_RO_DIRECTION_IN};

    Incast(size_t senders, bool controlled, uint64_t seed) {
        Settings settings = seeded(seed);
        settings.congestion.enabled = controlled;
        network.line_mbps = 10'000;
        receiver_ = &network.add_node(with_link(bottleneck, settings));
        while (flows_.size() < senders) {
            flows_.emplace_back(network.add_node(settings), *receiver_);
        }
    }

    void step() {
        std::ranges::for_each(flows_, &Flow::keep_busy);
        network.run_for(millisecond);
    }

    uint64_t drops() const { return receiver_->counters().link_queue_drops; }

    double sum_of_powers(int power) const {
        return std::accumulate(
            flows_.begin(), flows_.end(), 0.0,
            [&](double sum, const Flow& flow) { return sum + std::pow(flow.completed, power); });
    }

    double jains_index() const {
        return std::pow(sum_of_powers(1), 2) /
               (static_cast<double>(flows_.size()) * sum_of_powers(2));
    }

    Network network;

private:
    Node* receiver_;
    std::deque<Flow> flows_;
};

class Senders : public testing::TestWithParam<size_t> {};

TEST_P(Senders, ShareABottleneckFullyFairlyAndWithFewDrops) {
    constexpr unsigned steps = 2000;
    constexpr uint64_t seed = 1;
    Incast controlled(GetParam(), true, seed);
    for (unsigned n = 0; n < steps; ++n) {
        controlled.step();
    }
    const double goodput =
        mbps_of(static_cast<size_t>(controlled.sum_of_powers(1)), steps * millisecond);
    EXPECT_GE(goodput, 0.85 * Incast::bottleneck.mbps);
    EXPECT_GE(controlled.jains_index(), 0.95);

    // Its drops only rise, so it need not run to the end.
    Incast uncontrolled(GetParam(), false, seed);
    unsigned step = 0;
    for (; step < steps && uncontrolled.drops() <= 10 * controlled.drops(); ++step) {
        uncontrolled.step();
    }
    EXPECT_GT(uncontrolled.drops(), 10 * controlled.drops());
    std::cout << goodput << " Mb/s, Jain's index " << controlled.jains_index() << ", "
              << controlled.drops() << " drops; without control, ten times as many after " << step
              << " ms\n";
}

INSTANTIATE_TEST_SUITE_P(Congestion, Senders, testing::Values(2, 8, 32));

} // namespace
} // namespace rdma_ro::sim
