// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <deque>
#include <map>

#include "sim/node.h"

namespace rdma_ro::sim {

// Nodes on one perfect switch, and the clock that they share. Faults come from their link models.
class Network {
public:
    static constexpr Time latency = 5 * microsecond;

    Node& add_node(const Settings& settings = default_settings);
    // Another adapter in the same machine.
    Node& add_node_beside(const Node& first, const Settings& settings = default_settings);
    Time now() const { return now_; }

    // False if the time is up first.
    bool run_until(const std::function<bool()>& done, Time limit = 10'000 * millisecond);
    void run_for(Time duration);
    // Frames that are under way are lost.
    void turn_back(Time duration);
    // Until no frame is under way and no device has anything left to do.
    void settle();

    bool carry(Node& from, Bytes frame);
    // Called after each step of a device. Throws std::logic_error if it has broken an invariant.
    void check_invariants(const Node& node) const;

    // Benchmarks turn this off, since each check visits every object.
    bool checks_invariants = true;
    // How fast a sender's frames leave, or 0 for all at once.
    double line_mbps = 0;
    // A sender is told to pause once this many of its frames are under way.
    size_t capacity = 64;
    // Sees each frame, and drops it by returning false.
    std::function<bool(const Node& from, Bytes frame)> filter = [](auto&&...) { return true; };

private:
    struct Flight {
        Node* from;
        Data frame;
    };

    Node& add_node_on(Memory& memory, const Settings& settings);
    bool step(Time end);
    void deliver(const Flight& flight);

    Time now_ = millisecond;
    std::deque<Memory> memories_;
    std::deque<Node> nodes_;
    std::multimap<Time, Flight> flights_;
    std::map<const Node*, size_t> under_way_;
    std::map<const Node*, Time> idle_at_;
};

} // namespace rdma_ro::sim
