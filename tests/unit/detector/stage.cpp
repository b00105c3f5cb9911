// SPDX-License-Identifier: GPL-2.0-or-later
#include "detector/stage.h"

namespace rdma_ro::sim {
namespace {

constexpr QpOptions deep_queues{.depth = 64, .send_stride = 128};

} // namespace

Stage::Stage(const Plan& plan)
    : Pair(plan.settings, deep_queues, plan.loopback), guest(network, server_node), receiver(guest),
      sender(plan.loopback ? guest : other_guest_.emplace(network, client_node), 2),
      relaxed(server_node, plan.room), strict(relaxed, strict_access),
      scratch(client_node, page_size, strict_access), source_(client_node, plan.room) {
    server_node.observer = this;
}

Work Stage::write(const Region& to, size_t offset, size_t length, uint8_t fill) {
    return write(to, offset, Data(length, fill));
}

// The source is a ring, since the adapter may fetch an earlier post's bytes late.
Work Stage::write(const Region& to, size_t offset, Bytes bytes) {
    const size_t from = source_used_ + bytes.size() <= source_.size ? source_used_ : 0;
    source_.write(from, bytes);
    source_used_ = from + bytes.size();
    return {RDMA_RO_OP_WRITE, {source_.sge(from, bytes.size())}, to.sge(offset, bytes.size()), 0};
}

Work Stage::notice() {
    server.post_receive(0, {});
    return {.opcode = RDMA_RO_OP_SEND, .flags = 0};
}

void Stage::deliver(Qp& from, const std::vector<Work>& list) {
    size_t expected = bytes_arrived;
    for (const Work& work : list) {
        expected += work.local.empty() ? 0 : work.local.front().length;
    }
    sender.post(from, list);
    run_until([&] { return bytes_arrived >= expected; });
}

void Stage::overtake(uint8_t fill, size_t length) {
    const size_t at = std::max(flag, length);
    deliver({write(relaxed, 0, length, fill), write(relaxed, at, 8, fill)});
    receiver.poll("poll", relaxed, at, word_of(fill));
}

void Stage::reply() {
    receiver.post(server, {{.opcode = RDMA_RO_OP_WRITE,
                            .remote = scratch.sge(0, 8),
                            .flags = RDMA_RO_SEND_INLINE,
                            .inline_data = Data(8, 1)}});
}

void Stage::await_completion() {
    ++completions_awaited_;
    run_until([&] { return completions_ >= completions_awaited_; });
}

void Stage::land_all() {
    server_node.device.read_register(RDMA_RO_REG_ABI_VERSION, network.now());
}

Qp& Stage::connect() {
    Qp& near = more_.emplace_back(client_node, deep_queues);
    Qp& far = more_.emplace_back(server_node, deep_queues);
    near.connect(far);
    far.connect(near);
    return near;
}

testing::AssertionResult Stage::is_silent() const {
    const Report now = report();
    const uint64_t timeouts = server_node.counters().flushes_by_timer;
    if (now.entries.empty() && !now.overflowed && now.tally.messages_held > 0 &&
        now.tally.asks > 0 && timeouts == 0) {
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "verdicts: \"" << now.summary() << "\", overflowed: " << now.overflowed
           << ", messages held: " << now.tally.messages_held << ", asks: " << now.tally.asks
           << ", out of patience: " << timeouts;
}

void Stage::holding(const Write& held, Bytes bytes, Time /*due*/) {
    bytes_arrived += held.kind == Write::Kind::payload ? bytes.size() : 0;
}

void Stage::landed(const Write& part, bool /*overtook*/) {
    bytes_landed += part.kind == Write::Kind::payload ? part.length : 0;
}

void Stage::run_until(const std::function<bool()>& done) {
    if (!network.run_until(done)) {
        throw std::runtime_error("nothing has come");
    }
}

Work signalled(Work work) {
    work.flags |= RDMA_RO_SEND_SIGNALED;
    return work;
}

} // namespace rdma_ro::sim
