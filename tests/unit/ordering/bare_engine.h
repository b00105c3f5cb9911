// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <set>

#include "pcie/engine.h"
#include "sim/node.h"

namespace rdma_ro::sim {

// The real policy and engine, with nothing before them and a list of stores behind.
class BareEngine : private Bus, private Observer {
public:
    explicit BareEngine(const Settings& settings = default_settings);

    // A whole message, with the next timing of the flow or with the one given.
    void write(uint64_t address, size_t length, bool relaxed_key);
    void write(uint64_t address, size_t length, bool relaxed_key,
               const pcie::MessageTiming& timing);
    // On demand. A CPU waits for that byte.
    void ask(uint64_t address) {
        engine.on_demand().serve({RDMA_RO_DEMAND_ASK, 1, nullptr, address, 1});
    }
    // Lets time pass until nothing is held.
    void wait();
    const Counters& counters() const { return environment.counters; }

    Environment environment;
    pcie::Engine engine;
    std::vector<uint64_t> stores; // their addresses
    size_t bytes_stored = 0;

private:
    bool read(uint64_t, Buffer) override { return true; }
    bool write(uint64_t address, Bytes bytes) override;
    void interrupt(unsigned) override {}

    pcie::MessageFlow flow_;
};

// Writes are numbered from 0 in the order of issue, and a mix has 'r' or 's' for each.
using Order = std::vector<uint64_t>;
using Orders = std::set<Order>;

// Every permutation in which each strict write follows all that were issued before it.
Orders orders_that_rule_1_allows(std::string_view mix);
// What the engine does on one seed after another, until it has shown that many or gives up.
Orders orders_shown(std::string_view mix, size_t wanted);

} // namespace rdma_ro::sim
