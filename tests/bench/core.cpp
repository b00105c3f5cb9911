// SPDX-License-Identifier: GPL-2.0-or-later
// The core's hot paths, natively and in virtual time, on the unit tests' simulated machine.
#include <benchmark/benchmark.h>

#include "sim/verbs.h"
#include "wire/frame.h"

namespace rdma_ro::sim {
namespace {

constexpr uint32_t batch = 16;

void build_and_decode_frame(benchmark::State& state) {
    std::array<uint8_t, wire::max_frame> buffer{};
    const wire::Route route{.source = {0xfd, 1}, .destination = {0xfd, 2}};
    for ([[maybe_unused]] auto each : state) {
        wire::FrameBuilder builder(buffer, route, {}, state.range());
        wire::Packet packet;
        benchmark::DoNotOptimize(wire::decode_frame(builder.finish(), packet));
    }
    state.SetBytesProcessed(state.iterations() * state.range());
}
BENCHMARK(build_and_decode_frame)->Arg(64)->Arg(4096);

void run_batch(Network& network, Qp& qp, std::vector<Work>& list) {
    list.back().flags = RDMA_RO_SEND_SIGNALED;
    qp.post_all(list);
    qp.sends.wait(network);
}

void loopback(benchmark::State& state, uint8_t opcode, RdmaRoProfile profile) {
    Pair pair(seeded(1, profile), {.send_stride = 128}, true);
    pair.network.checks_invariants = false;
    const Region local(pair.client_node, state.range()), remote(pair.server_node, state.range());
    std::vector<Work> list(batch, {opcode, {local.whole()}, remote.whole(), 0});
    while (state.KeepRunningBatch(batch)) {
        run_batch(pair.network, pair.client, list);
    }
    state.SetBytesProcessed(state.iterations() * state.range());
}
BENCHMARK_CAPTURE(loopback, write, RDMA_RO_OP_WRITE, RDMA_RO_PROFILE_RELAXED)->Arg(64)->Arg(65536);
BENCHMARK_CAPTURE(loopback, strict_write, RDMA_RO_OP_WRITE, RDMA_RO_PROFILE_STRICT)->Arg(65536);
BENCHMARK_CAPTURE(loopback, read, RDMA_RO_OP_READ, RDMA_RO_PROFILE_RELAXED)->Arg(65536);

// Each takes its turn. Under the relaxed profile many queue pairs stay young, and so are often
// late.
void many_queue_pairs(benchmark::State& state, RdmaRoProfile profile) {
    Network network;
    network.checks_invariants = false;
    Node& node = network.add_node(seeded(1, profile));
    const Region local(node, page_size), remote(node, page_size);
    std::deque<Qp> qps;
    while (std::ssize(qps) < state.range()) {
        Qp& qp = qps.emplace_back(node, QpOptions{.send_stride = 128});
        qp.connect(qp);
    }
    std::vector<Work> list(batch, {RDMA_RO_OP_WRITE, {local.whole()}, remote.whole(), 0});
    for (size_t turn = 0; state.KeepRunningBatch(batch); ++turn) {
        run_batch(network, qps[turn % qps.size()], list);
    }
}
BENCHMARK_CAPTURE(many_queue_pairs, relaxed, RDMA_RO_PROFILE_RELAXED)->Arg(10)->Arg(10'000);
BENCHMARK_CAPTURE(many_queue_pairs, strict, RDMA_RO_PROFILE_STRICT)->Arg(10)->Arg(10'000);

// All are keys to the same page, so that only the device's share of the cache differs.
void many_keys(benchmark::State& state) {
    Pair pair(default_settings, {.send_stride = 128}, true);
    pair.network.checks_invariants = false;
    const Region local(pair.client_node, page_size), remote(pair.server_node, page_size);
    std::vector<uint32_t> keys(state.range());
    rdma_ro_command command{RDMA_RO_CMD_CREATE_KEY};
    command.key = {RDMA_RO_KEY_REGION, 0,           relaxed_access, default_pd,
                   remote.address,     remote.size, remote.list()};
    for (uint32_t& key : keys) {
        command.object = pair.server_node.new_number();
        pair.server_node.require(command);
        key = command.object << RDMA_RO_KEY_TAG_BITS;
    }
    std::vector<Work> list(batch, {RDMA_RO_OP_WRITE, {local.whole()}, remote.whole(), 0});
    for (uint64_t turn = 0; state.KeepRunningBatch(batch);) {
        for (Work& work : list) {
            work.remote.key = keys[mix(0, turn++) % keys.size()];
        }
        run_batch(pair.network, pair.client, list);
    }
}
BENCHMARK(many_keys)->Arg(10)->Arg(50'000);

// Also sets the median of each case of many against that of ten.
class Reporter : public benchmark::ConsoleReporter {
public:
    Reporter() : ConsoleReporter(OO_None) {}

    void ReportRuns(const std::vector<Run>& runs) override {
        ConsoleReporter::ReportRuns(runs);
        const auto median = std::ranges::find(runs, "median", &Run::aggregate_name);
        if (median == runs.end() || !median->run_name.function_name.starts_with("many_")) {
            return;
        }
        if (median->run_name.args == "10") {
            with_ten_ = median->GetAdjustedCPUTime();
        } else {
            GetOutputStream() << "  against ten: " << median->GetAdjustedCPUTime() / with_ten_
                              << " times; target: at most 1.5\n";
        }
    }

private:
    double with_ten_ = 0;
};

} // namespace
} // namespace rdma_ro::sim

int main(int argc, char** argv) {
    benchmark::Initialize(&argc, argv);
    rdma_ro::sim::Reporter reporter;
    benchmark::RunSpecifiedBenchmarks(&reporter);
}
