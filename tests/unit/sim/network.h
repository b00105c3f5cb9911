// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <deque>
#include <map>
#include <random>

#include "sim/node.h"

namespace rdma_ro::sim {

// The chance of each, for every frame.
struct Faults {
    double loss = 0;
    double repetition = 0;
    double reordering = 0;
    double corruption = 0;
};

// Nodes on one switch, and the clock that they share. A seed fixes all that happens.
class Network {
public:
    static constexpr Time latency = 5 * microsecond;

    explicit Network(uint64_t seed = 1) : random_(seed) {}

    Node& add_node(const Settings& settings = default_settings);
    Time now() const { return now_; }

    // False if the time is up first.
    bool run_until(const std::function<bool()>& done, Time limit = 10'000 * millisecond);
    void run_for(Time duration);
    // Until no frame is under way and no device has anything left to do.
    void settle();

    bool carry(Node& from, Bytes frame);

    Faults faults;
    // A sender is told to pause once this many of its frames are under way.
    size_t capacity = 64;
    // Sees each frame, and drops it by returning false.
    std::function<bool(const Node& from, Bytes frame)> filter = [](auto&&...) { return true; };

private:
    struct Flight {
        Node* from;
        Data frame;
    };

    bool chance(double probability);
    bool step(Time end);
    void deliver(const Flight& flight);

    std::mt19937_64 random_;
    Time now_ = millisecond;
    std::deque<Node> nodes_;
    std::multimap<Time, Flight> flights_;
    std::map<const Node*, size_t> under_way_;
};

} // namespace rdma_ro::sim
