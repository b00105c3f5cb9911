// SPDX-License-Identifier: GPL-2.0-or-later
// How often work is late, what bounds that, and what a dying adapter makes of it.
#include <gtest/gtest.h>

#include "checker/checker.h"
#include "ordering/recorder.h"
#include "sim/verbs.h"

namespace rdma_ro::sim {
namespace {

constexpr size_t length = 256;

struct Ends : Pair {
    explicit Ends(const Settings& settings, const QpOptions& options = {})
        : Pair(settings, options) {
        local.write(0, pattern(length, 1));
    }

    Work write() const { return {RDMA_RO_OP_WRITE, {local.whole()}, remote.whole()}; }

    // How long a SEND takes to complete at both ends, on a network that is otherwise idle.
    Time time_a_send() {
        server.post_receive(0, {remote.whole()});
        const Time start = network.now();
        run({RDMA_RO_OP_SEND, {local.whole()}});
        server.receives.wait(network);
        const Time taken = network.now() - start;
        network.settle();
        return taken;
    }

    std::vector<Time> time_sends(size_t count) {
        std::vector<Time> times(count);
        std::ranges::generate(times, [&] { return time_a_send(); });
        return times;
    }

    Region local{client_node, length};
    Region remote{server_node, length};
};

TEST(Lateness, IsCommonAtFirstAndThenLeavesTheMedianAlone) {
    const Time prompt = Ends(seeded(1, RDMA_RO_PROFILE_STRICT)).time_a_send();
    const auto late_among = [&](const std::vector<Time>& times) {
        return std::ranges::count_if(times, [&](Time time) { return time != prompt; });
    };
    Ends pair(seeded(1));
    EXPECT_GT(late_among(pair.time_sends(50)), 15);
    EXPECT_LT(late_among(pair.time_sends(950)), 950 / 4);
    const auto late = late_among(pair.time_sends(1000));
    EXPECT_GT(late, 0);
    EXPECT_LT(late, 1000 / 20);
}

TEST(Lateness, DiffersBetweenTwoAdaptersWithOneSeed) {
    Network network;
    const auto time_writes_in_loopback = [&](Node& node) {
        const Region memory(node, length);
        Qp qp(node);
        qp.connect(qp);
        std::vector<Time> times(30);
        std::ranges::generate(times, [&] {
            const Time start = network.now();
            qp.post({RDMA_RO_OP_WRITE, {memory.whole()}, memory.whole()});
            qp.sends.wait(network);
            const Time taken = network.now() - start;
            network.settle();
            return taken;
        });
        return times;
    };
    const std::vector<Time> first = time_writes_in_loopback(network.add_node(seeded(1)));
    EXPECT_NE(time_writes_in_loopback(network.add_node(seeded(1))), first);
}

TEST(Lateness, RepeatsWhenTheStreamsRestart) {
    Ends pair(seeded(1));
    const std::vector<Time> first = pair.time_sends(30);
    EXPECT_NE(pair.time_sends(30), first);
    pair.client_node.device.renumber_flows();
    pair.server_node.device.renumber_flows();
    EXPECT_EQ(pair.time_sends(30), first);
}

TEST(Lateness, DependsOnTheSeedAndNotOnTimingOrOtherTraffic) {
    const std::vector<Time> alone = Ends(seeded(1)).time_sends(30);
    EXPECT_NE(Ends(seeded(2)).time_sends(30), alone);

    Ends pair(seeded(1));
    Qp near(pair.client_node);
    Qp far(pair.server_node);
    near.connect(far);
    far.connect(near);
    for (const Time expected : alone) {
        near.post(pair.write());
        near.sends.wait(pair.network);
        pair.network.settle();
        pair.network.run_for(pair.network.now() % 7919 * microsecond);
        EXPECT_EQ(pair.time_a_send(), expected);
    }
}

// The longest that a client waits for a WRITE while writes that block it keep coming in.
Time longest_wait_under_flood(const Settings& settings) {
    Ends pair(settings, {.depth = 256, .send_stride = 128, .timeout = 1, .retries = 0});
    const Time hold = settings.hold_us * microsecond;
    const Region flooded(pair.client_node, length);
    Time longest = 0;
    for (int n = 0; n < 25; ++n) {
        const Time start = pair.network.now();
        pair.client.post(pair.write());
        do {
            pair.server.post({RDMA_RO_OP_WRITE, {pair.remote.whole()}, flooded.whole(), 0});
        } while (!pair.network.run_until([&] { return pair.client.sends.peek().has_value(); },
                                         hold / 2 + Network::latency));
        EXPECT_EQ(pair.client.sends.poll()->status, RDMA_RO_WC_SUCCESS);
        longest = std::max(longest, pair.network.now() - start);
    }
    EXPECT_EQ(pair.server.state(), RDMA_RO_QPS_RTS);
    return longest;
}

TEST(Lateness, QueuePairsThatWakeTogetherAreServedInASeededOrder) {
    const auto first_goes_first = [](uint64_t seed) {
        Pair pair(seeded(seed, RDMA_RO_PROFILE_STRICT), {}, true);
        const Region buffer(pair.client_node, page_size);
        buffer.write(1, Data{1, 2});
        pair.client_node.device.set_bus_control({.bus_master = false});
        pair.client.post({RDMA_RO_OP_WRITE, {buffer.sge(1, 1)}, buffer.whole()});
        pair.server.post({RDMA_RO_OP_WRITE, {buffer.sge(2, 1)}, buffer.whole()});
        pair.client_node.device.set_bus_control({.bus_master = true});
        pair.network.settle();
        return buffer.load<uint8_t>(0) == 2;
    };
    int count = 0;
    for (uint64_t seed = 0; seed < 40; ++seed) {
        EXPECT_EQ(first_goes_first(seed), first_goes_first(seed));
        count += first_goes_first(seed) ? 1 : 0;
    }
    EXPECT_NEAR(count, 20, 12);
}

TEST(Lateness, TheDrainedEventFollowsALateCompletion) {
    Time longest = 0;
    for (uint64_t seed = 0; seed < 100; ++seed) {
        Pair pair(seeded(seed));
        pair.client.post({RDMA_RO_OP_WRITE});
        pair.client.move_to(RDMA_RO_QPS_SQD, RDMA_RO_QPF_DRAINED_EVENT);
        const Time start = pair.network.now();
        ASSERT_TRUE(pair.network.run_until([&] {
            return pair.client_node.has_event(RDMA_RO_EVENT_QP_DRAINED, pair.client.number);
        }));
        EXPECT_TRUE(pair.client.sends.poll()) << "seed " << seed;
        longest = std::max(longest, pair.network.now() - start);
    }
    EXPECT_GE(longest, millisecond) << "no completion was late";
}

// Of 100 WRITEs, how many lack their completion when a datagram that followed the ACK has its own?
int overtaken_by_datagram(bool for_connection_manager) {
    int overtaken = 0;
    for (uint64_t seed = 0; seed < 100; ++seed) {
        Pair pair(seeded(seed));
        Qp from(pair.server_node, {.type = RDMA_RO_QP_UD});
        Qp to(pair.client_node,
              {.type = RDMA_RO_QP_UD, .privileged = true, .gsi = for_connection_manager});
        from.connect(to);
        to.connect(from);
        const Region buffer(pair.client_node, 64);
        to.post_receive(0, {buffer.whole()});
        Work send{RDMA_RO_OP_SEND};
        send.datagram = {create_ah(pair.server_node, pair.client_node.address(Address::ipv4)),
                         to.number, default_qkey};

        pair.client.post({RDMA_RO_OP_WRITE});
        EXPECT_TRUE(pair.network.run_until(
            [&] { return pair.client_node.counters().rx_roce_packets == 1; }));
        from.post(send);
        EXPECT_EQ(to.receives.wait(pair.network).status, RDMA_RO_WC_SUCCESS);
        overtaken += pair.client.sends.poll() ? 0 : 1;
    }
    return overtaken;
}

TEST(Lateness, TheConnectionManagerOvertakesNoCompletion) {
    EXPECT_EQ(overtaken_by_datagram(true), 0);
    EXPECT_GT(overtaken_by_datagram(false), 0) << "no completion was late";
}

TEST(Lateness, StarvesNoPollerAtAnyHoldTime) {
    for (const uint32_t hold_us : {1, 1000, 1000'000}) {
        const Time hold = hold_us * microsecond;
        Time longest = 0;
        for (uint64_t seed = 1; seed <= 4; ++seed) {
            Settings settings = seeded(seed);
            settings.hold_us = hold_us;
            longest = std::max(longest, longest_wait_under_flood(settings));
        }
        // Its own lateness, a blocked completion, and two reads that wait.
        EXPECT_LE(longest, 20 * hold + 2 * objects::max_silence + 2 * Network::latency);
        EXPECT_GE(longest, 10 * hold);
    }
}

// Datagrams need no answer, so only lateness keeps their completions back.
struct Burst : Ends {
    static constexpr uint32_t count = 12;

    explicit Burst(uint64_t seed) : Ends(seeded(seed), {.type = RDMA_RO_QP_UD}) {
        Work send{RDMA_RO_OP_SEND, {local.sge(0, 8)}};
        send.datagram = {handle, server.number, default_qkey};
        for (uint32_t n = 0; n < count; ++n) {
            server.post_receive(n, {remote.whole()});
        }
        client.post_all(std::vector(count, send));
    }

    bool all_sent() const { return client.sends.peek(count - 1).has_value(); }
    bool all_received() const { return server.receives.peek(count - 1).has_value(); }

    uint32_t handle = create_ah(client_node, server_node.address(Address::ipv4));
};

// Of 10 bursts that had late work when the verb came, how many still have some?
int late_after(const std::function<void(Burst&)>& verb) {
    int still_late = 0;
    uint64_t seed = 0;
    for (int tried = 0; tried < 10 && seed < 100;) {
        Burst burst(++seed);
        if (!burst.all_sent()) {
            ++tried;
            verb(burst);
            still_late += burst.all_sent() ? 0 : 1;
            EXPECT_EQ(burst.client_node.counters().req_cqe_error, 0U);
        }
    }
    EXPECT_LT(seed, 100U) << "too few bursts were late";
    return still_late;
}

TEST(Rule14, ModifyingAQueuePairEndsDelay) {
    EXPECT_EQ(
        late_after([](Burst& b) { EXPECT_EQ(b.client.move_to(RDMA_RO_QPS_RTS), RDMA_RO_OK); }), 0);
}

TEST(Rule14, DestroyingAQueuePairEndsDelay) {
    EXPECT_EQ(late_after([](Burst& b) {
                  b.client_node.require({RDMA_RO_CMD_DESTROY_QP, b.client.number});
              }),
              0);
}

TEST(Rule14, DestroyingAnAddressHandleEndsDelay) {
    EXPECT_EQ(
        late_after([](Burst& b) { b.client_node.require({RDMA_RO_CMD_DESTROY_AH, b.handle}); }), 0);
}

TEST(Rule14, ResizingACompletionQueueEndsDelay) {
    const auto resize = [](Burst& b) {
        rdma_ro_command command{RDMA_RO_CMD_RESIZE_CQ, b.client.sends.number};
        command.ring = Ring(b.client_node.memory, 64, sizeof(rdma_ro_cqe)).describe();
        b.client_node.require(command);
    };
    EXPECT_EQ(late_after(resize), 0);
}

TEST(Rule14, AQueryDoesNot) {
    EXPECT_EQ(late_after([](Burst& b) { b.client.state(); }), 10);
}

TEST(Rule14, LateReceiveCompletionsAreIssuedToo) {
    int were_late = 0;
    for (uint64_t seed = 1; seed <= 10; ++seed) {
        Burst burst(seed);
        burst.client.move_to(RDMA_RO_QPS_RTS);
        burst.network.run_for(2 * Network::latency);
        burst.server.state(); // lands what is merely held
        were_late += burst.all_received() ? 0 : 1;
        burst.server.move_to(RDMA_RO_QPS_RTS);
        EXPECT_TRUE(burst.all_received());
    }
    EXPECT_GT(were_late, 0);
}

enum class Precaution { none, read, empty_read, flush, flush_before_ack };

// The server's adapter dies the moment that the client has its last completion.
bool loses_data(uint64_t seed, Precaution precaution) {
    Settings settings = seeded(seed);
    settings.flush_before_ack = precaution == Precaution::flush_before_ack;
    Ends pair(settings);
    const Region scratch(pair.client_node, 8);
    Recorder recorder(pair.server_node, {settings});
    recorder.note(checker::Target{pair.remote.bus_address(0), length, true});

    EXPECT_EQ(pair.run(pair.write()).status, RDMA_RO_WC_SUCCESS);
    if (precaution == Precaution::flush) {
        pair.run({RDMA_RO_OP_FLUSH, {}, pair.remote.whole()});
    } else if (precaution == Precaution::read || precaution == Precaution::empty_read) {
        pair.run({RDMA_RO_OP_READ,
                  {scratch.sge(0, precaution == Precaution::read ? 8 : 0)},
                  pair.remote.whole()});
    }
    recorder.die();
    pair.network.settle();

    const bool lost = pair.remote.contents() != pair.local.contents();
    EXPECT_EQ(pair.server_node.counters().lost_writes > 0, lost);
    EXPECT_TRUE(checker::check(recorder.record()).empty());
    return lost;
}

int losses_in_20_seeds(Precaution precaution) {
    int losses = 0;
    for (uint64_t seed = 1; seed <= 20; ++seed) {
        losses += loses_data(seed, precaution) ? 1 : 0;
    }
    return losses;
}

TEST(DyingAdapter, LosesAcknowledgedDataUnlessSomethingFlushedIt) {
    EXPECT_GT(losses_in_20_seeds(Precaution::none), 10);
    EXPECT_EQ(losses_in_20_seeds(Precaution::read), 0);
    EXPECT_EQ(losses_in_20_seeds(Precaution::empty_read), 0);
    EXPECT_EQ(losses_in_20_seeds(Precaution::flush), 0);
    EXPECT_EQ(losses_in_20_seeds(Precaution::flush_before_ack), 0);
}

} // namespace
} // namespace rdma_ro::sim
