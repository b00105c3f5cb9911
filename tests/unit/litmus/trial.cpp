// SPDX-License-Identifier: GPL-2.0-or-later
#include "litmus/trial.h"

#include <cstring>
#include <stdexcept>

namespace rdma_ro::litmus {
namespace {

constexpr Area whole_page{0, page_size};
// By then each delay is over, but patience has not run out.
constexpr Time longest_try = 200 * millisecond;

Area source_of(uint8_t value, size_t length = page_size / 2) {
    return {(value - 1) * page_size / 2, length};
}

uint16_t access_for(bool relaxed) {
    return relaxed ? relaxed_access : strict_access;
}

} // namespace

Page::Page(Node& node, const Setup& setup)
    : access_{access_for(setup.first_relaxed), access_for(setup.second_relaxed), strict_access} {
    const Region first(node, page_size, access_[0]);
    regions_ = {first, {first, access_[1]}, {first, access_[2]}};
    bytes_ = node.memory.at(first.bus_address(0), page_size);
}

void Page::fill(Area area, uint8_t value) const {
    std::memset(at(area).data(), value, area.length);
}

bool Page::holds(Area area, uint8_t value) const {
    const uint8_t* bytes = at(area).data();
    return bytes[0] == value && std::memcmp(bytes, bytes + 1, area.length - 1) == 0;
}

bool Page::has_old(Area area) const {
    return std::memchr(at(area).data(), 0, area.length) != nullptr;
}

Trial::Trial(const Setup& setup)
    : Pair(setup.settings, {.depth = 8, .send_stride = 512, .mtu = setup.mtu}, setup.loopback),
      on_demand(setup.on_demand), chance(setup.settings.seed), local(client_node, setup),
      remote(server_node, setup), source_(client_node, setup) {
    source_.fill(source_of(1), 1);
    source_.fill(source_of(2), 2);
    for (Node* node : {&client_node, &server_node}) {
        node->device.set_bus_control(setup.bus);
        node->device.set_watched(on_demand);
        node->after_store = [this](uint64_t, Bytes) { look(); };
    }
}

Outcome Trial::attempt(void (*scenario)(Trial&)) {
    local.fill(whole_page, 0);
    remote.fill(whole_page, 0);
    outcome_ = {};
    polled_.clear();
    has_bystander_ = on_demand && chance.one_in(4);
    scenario(*this);
    if (on_demand) {
        spin([] { return false; }, longest_try);
    }
    network.settle();
    const bool never_landed = trigger_ && observation_();
    trigger_ = nullptr;
    return {take_completions() && outcome_.ran && !never_landed, outcome_.seen};
}

bool Trial::take_completions() {
    bool good = true;
    for (Cq* cq : {&client.sends, &client.receives, &server.sends, &server.receives}) {
        while (const auto cqe = cq->poll()) {
            good = good && cqe->status == RDMA_RO_WC_SUCCESS;
        }
    }
    return good;
}

Work Trial::write(Area to, Key key, uint8_t value) const {
    return {
        RDMA_RO_OP_WRITE, {source_.sge(source_of(value, to.length), key)}, remote.sge(to, key), 0};
}

Work Trial::send(size_t length) const {
    return {RDMA_RO_OP_SEND, {source_.sge(source_of(1, length), Key::second)}, {}, 0};
}

Work Trial::read(Area from, Area into, Key key) const {
    return {RDMA_RO_OP_READ, {local.sge(into, key)}, remote.sge(from, key), 0};
}

void Trial::post(const std::vector<Work>& list) {
    if (chance.one_in(2)) {
        client.post_all(list);
        return;
    }
    for (const Work& work : list) {
        if (&work != list.data()) {
            pause();
        }
        client.post(work);
    }
}

// Nothing, part of a round trip, a few round trips, or most of a hold.
void Trial::pause() {
    spin([] { return false; }, chance.pick<Time>({0, 7, 50, 700}) * microsecond);
}

void Trial::poll(const Page& page, Area area) {
    if (on_demand) {
        const Region& region = page.region(Key::first);
        polled_.push_back(
            {region.node, region.bus_address(area.offset + chance.below(2) * (area.length - 1))});
    }
}

void Trial::poll(const Cq& cq) {
    if (on_demand) {
        polled_.push_back({cq.node, cq.ring.bus_address(cq.ring.offset(cq.ring.index) +
                                                        offsetof(rdma_ro_cqe, mark))});
    }
}

void Trial::ask(const Polled& polled, uint64_t thread) {
    const Demand demand{RDMA_RO_DEMAND_ASK, thread, nullptr, polled.address, 1};
    asks_answered += polled.node->device.serve(demand, network.now()) ? 1 : 0;
}

void Trial::ask_for_all() {
    if (has_bystander_) {
        const Region& region = (chance.one_in(2) ? local : remote).region(Key::first);
        ask({region.node, region.bus_address(64 * chance.below(page_size / 64))}, 2);
    }
    for (const Polled& polled : polled_) {
        ask(polled, 1);
    }
}

// The CPUs ask after each step of the network. An ask may be put off, so they also do in between.
bool Trial::spin(const Condition& done, Time limit) {
    const auto ask_and_look = [&] {
        ask_for_all();
        return done();
    };
    const Time end = network.now() + limit;
    for (Time turn = on_demand ? 250 * microsecond : limit;; turn *= 2) {
        if (network.run_until(ask_and_look, std::min(turn, end - network.now()))) {
            return true;
        }
        if (network.now() == end) {
            return false;
        }
    }
}

void Trial::complete(Cq& cq) {
    poll(cq);
    wait_until([&] { return cq.peek().has_value(); });
    if (cq.poll().value().status != RDMA_RO_WC_SUCCESS) {
        throw std::runtime_error("a litmus row's request failed");
    }
}

void Trial::wait_until(const Condition& condition) {
    if (!spin(condition, 10'000 * millisecond)) {
        throw std::runtime_error("a litmus row waited in vain");
    }
}

Qp& Trial::other_client() {
    if (others_.empty()) {
        others_ = {Qp(client_node, client.options), Qp(server_node, server.options)};
        others_[0].connect(others_[1]);
        others_[1].connect(others_[0]);
    }
    return others_[0];
}

void Trial::watch(Condition trigger, Condition observation) {
    trigger_ = std::move(trigger);
    observation_ = std::move(observation);
}

void Trial::look() {
    if (trigger_ && trigger_()) {
        look_now(observation_());
    }
}

void Trial::look_now(bool observation) {
    outcome_ = {true, outcome_.seen || observation};
}

} // namespace rdma_ro::litmus
