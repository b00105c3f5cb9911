// SPDX-License-Identifier: GPL-2.0-or-later
#include "ordering/workload.h"

#include "ordering/traffic.h"

namespace rdma_ro::sim {
namespace {

constexpr unsigned steps_per_life = 40;

// Gives a node's Ethernet port one frame after another.
class FrameFeed {
public:
    explicit FrameFeed(Arena& arena)
        : arena_(arena),
          ring_(arena.node.memory, Connection::depth, sizeof(rdma_ro_frame_descriptor)) {
        rdma_ro_command command{RDMA_RO_CMD_START_ETHERNET};
        command.ethernet = {ring_.describe(), ring_.describe()};
        arena.node.require(command);
    }

    void deliver(size_t length) {
        Node& node = arena_.node;
        const uint64_t address = node.memory.allocate_page();
        arena_.recorder.note(checker::Target{address, length, true});
        const rdma_ro_frame_descriptor descriptor{address, page_size};
        ring_.write(ring_.offset(ring_.index++), bytes_of(descriptor));
        node.ring(RDMA_RO_DB_ETHERNET_RECEIVE, 0, ring_.index);
        Data frame(length);
        std::ranges::copy(node.mac(), frame.begin());
        node.device.receive_frame(frame, node.now());
    }

private:
    Arena& arena_;
    Ring ring_;
};

class Workload {
public:
    explicit Workload(const Plan& plan) : plan_(plan), chance_(plan.settings.seed) {
        if (plan.lossy) {
            plan_.settings.link = {.loss = chance_.pick({0.01, 0.05}),
                                   .duplication = 0.03,
                                   .reordering = 0.03,
                                   .corruption = 0.01,
                                   .ecn = 0.01};
        }
        for (int adapters = plan.loopback ? 1 : 2; adapters > 0; --adapters) {
            nodes_.push_back(&network_.add_node(plan_.settings));
            change_bus_control(recorders_.emplace_back(*nodes_.back(), plan));
        }
    }

    Aftermath run() {
        live();
        if (plan_.faults) {
            reset_under_traffic();
            live();
        }
        for (Connection& connection : connections_) {
            connection.finish();
            aftermath_.completed_opcodes.merge(connection.completed_opcodes);
        }
        network_.settle();
        for (size_t i = 0; i < nodes_.size(); ++i) {
            aftermath_.records.push_back(recorders_[i].record());
            add(aftermath_.counters, nodes_[i]->counters());
        }
        return std::move(aftermath_);
    }

private:
    Connection& any_connection() { return connections_[chance_.below(connections_.size())]; }
    Recorder& any_recorder() { return recorders_[chance_.below(recorders_.size())]; }

    QpOptions choose_options() {
        return {.type = chance_.pick(
                    {RDMA_RO_QP_RC, RDMA_RO_QP_RC, RDMA_RO_QP_RC, RDMA_RO_QP_UC, RDMA_RO_QP_UD}),
                .depth = Connection::depth,
                .send_stride = 256,
                .privileged = true,
                .mtu = static_cast<uint16_t>(256 << chance_.below(5)),
                .timeout = static_cast<uint8_t>(plan_.impatient ? 1 : 14),
                .retries = static_cast<uint8_t>(plan_.impatient ? 0 : 7)};
    }

    // From one reset to the next.
    void live() {
        connections_.clear();
        arenas_.clear();
        for (size_t i = 0; i < nodes_.size(); ++i) {
            arenas_.emplace_back(*nodes_[i], recorders_[i]);
        }
        for (uint64_t n = 2 + chance_.below(2); n > 0; --n) {
            connections_.emplace_back(network_, chance_, arenas_.front(), arenas_.back(),
                                      choose_options());
        }
        FrameFeed frames(arenas_.back());
        for (unsigned n = 0; n < steps_per_life; ++n) {
            step(frames);
            pause();
            for (uint64_t demands = plan_.on_demand ? chance_.below(8) : 0; demands > 0;
                 --demands) {
                any_recorder().demand(chance_);
                if (chance_.one_in(4)) {
                    pause();
                }
            }
        }
    }

    void pause() {
        const Time hold = plan_.settings.hold_us * microsecond;
        network_.run_for(
            chance_.below(chance_.pick<Time>({1, 4 * Network::latency, hold, 4 * hold})));
    }

    void step(FrameFeed& frames) {
        switch (chance_.below(20)) {
        case 0:
            return any_recorder().read_register();
        case 1:
            return any_recorder().read_config();
        case 2:
            return change_bus_control(any_recorder());
        case 3:
            return plan_.faults ? pause_bus_master(any_recorder()) : any_connection().post_some();
        case 4:
            return frames.deliver(60 + chance_.below(1400));
        case 5:
            return any_connection().write_through_passing_key();
        case 6:
        case 7:
            return any_connection().arm();
        default:
            return any_connection().post_some();
        }
    }

    void change_bus_control(Recorder& recorder) {
        recorder.set_bus_control({.bus_master = true,
                                  .relaxed_ordering = plan_.relaxed_ordering && !chance_.one_in(4),
                                  .max_payload = 128U << chance_.below(6)});
    }

    void pause_bus_master(Recorder& recorder) {
        BusControl bus = recorder.bus_control();
        bus.bus_master = false;
        recorder.set_bus_control(bus);
        any_connection().post_some();
        network_.run_for(chance_.below(2 * millisecond));
        change_bus_control(recorder);
    }

    void reset_under_traffic() {
        any_connection().post_some();
        for (Recorder& recorder : recorders_) {
            network_.run_for(2 * Network::latency);
            recorder.reset();
        }
    }

    Plan plan_;
    Chance chance_;
    Network network_;
    std::vector<Node*> nodes_;
    std::deque<Recorder> recorders_;
    std::deque<Arena> arenas_;
    std::deque<Connection> connections_;
    Aftermath aftermath_;
};

} // namespace

Plan random_plan(uint64_t seed, bool on_demand) {
    Chance chance(~seed);
    return {.settings = {.profile = chance.pick({RDMA_RO_PROFILE_RELAXED, RDMA_RO_PROFILE_RELAXED,
                                                 RDMA_RO_PROFILE_FORCE_RO, RDMA_RO_PROFILE_STRICT}),
                         .seed = seed,
                         .hold_us = chance.pick({1U, 30U, 1000U, 20'000U}),
                         .patience_ms = chance.pick({1U, 20U, 250U}),
                         .granule = 4U << chance.below(6),
                         .relaxed_atomics = chance.one_in(4),
                         .flush_before_ack = chance.one_in(8)},
            .on_demand = on_demand,
            .loopback = chance.one_in(3),
            .lossy = chance.one_in(3),
            .faults = chance.one_in(2)};
}

void add(Counters& sums, const Counters& counters){
#define RDMA_RO_ADD(name) sums.name += counters.name;
    RDMA_RO_COUNTERS(RDMA_RO_ADD)
#undef RDMA_RO_ADD
}

Aftermath run_workload(const Plan& plan) {
    return Workload(plan).run();
}

} // namespace rdma_ro::sim
