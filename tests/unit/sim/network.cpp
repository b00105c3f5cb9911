// SPDX-License-Identifier: GPL-2.0-or-later
#include "sim/network.h"

#include <stdexcept>
#include <string>

namespace rdma_ro::sim {

Node& Network::add_node(const Settings& settings) {
    return add_node_on(memories_.emplace_back(), settings);
}

Node& Network::add_node_beside(const Node& first, const Settings& settings) {
    return add_node_on(first.memory, settings);
}

Node& Network::add_node_on(Memory& memory, const Settings& settings) {
    return nodes_.emplace_back(*this, memory, static_cast<uint8_t>(nodes_.size() + 1), settings);
}

bool Network::carry(Node& from, Bytes frame) {
    if (!filter(from, frame)) {
        return true;
    }
    Time& departure = idle_at_[&from];
    departure = std::max(departure, now_) +
                (line_mbps > 0 ? transmission_time(frame.size(), line_mbps) : 0);
    flights_.emplace(departure + latency, Flight{&from, {frame.begin(), frame.end()}});
    return ++under_way_[&from] < capacity;
}

void Network::check_invariants(const Node& node) const {
    if (const char* broken = checks_invariants ? node.device.broken_invariant() : nullptr) {
        throw std::logic_error(std::string("broken invariant: ") + broken);
    }
}

void Network::deliver(const Flight& flight) {
    if (--under_way_[flight.from] == 0) {
        flight.from->device.link_drained();
    }
    for (Node& node : nodes_) {
        const bool to_all = (flight.frame[0] & 1) != 0;
        if (&node != flight.from &&
            (to_all || std::ranges::equal(node.mac(), Bytes(flight.frame).first(6)))) {
            node.receive(flight.frame);
        }
    }
}

// Does the next thing that is due, if it is due by the end.
bool Network::step(Time end) {
    Node* next = nullptr;
    Time time = flights_.empty() ? never : flights_.begin()->first;
    for (Node& node : nodes_) {
        if (const Time deadline = std::max(now_, node.device.next_deadline()); deadline < time) {
            time = deadline;
            next = &node;
        }
    }
    if (time > end || time == never) {
        return false;
    }
    now_ = time;
    if (next != nullptr) {
        next->device.run(now_);
        check_invariants(*next);
    } else {
        deliver(flights_.extract(flights_.begin()).mapped());
    }
    return true;
}

bool Network::run_until(const std::function<bool()>& done, Time limit) {
    const Time end = now_ + limit;
    while (!done()) {
        if (!step(end)) {
            now_ = end;
            return false;
        }
    }
    return true;
}

void Network::run_for(Time duration) {
    run_until([] { return false; }, duration);
}

void Network::turn_back(Time duration) {
    now_ -= duration;
    flights_.clear();
    under_way_.clear();
    idle_at_.clear();
}

void Network::settle() {
    const Time end = now_ + 60'000 * millisecond;
    while (step(never)) {
        if (now_ > end) {
            throw std::runtime_error("the network does not settle");
        }
    }
}

} // namespace rdma_ro::sim
