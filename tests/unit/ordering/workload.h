// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <set>

#include "checker/record.h"
#include "sim/network.h"

namespace rdma_ro::sim {

// The frame of a random workload. The seed in the settings decides all the rest.
struct Plan {
    Settings settings = default_settings;
    bool on_demand = false; // if so, CPUs make demands at random
    bool loopback = false;
    bool lossy = false;
    bool relaxed_ordering = true; // if so, it is switched off and on
    bool faults = false;          // resets, and spells without Bus Master Enable
    bool impatient = false;       // the shortest timeout, and no retry
};

// Any profile, granule, hold time, patience and link, and any option that keeps the rules.
Plan random_plan(uint64_t seed, bool on_demand);

struct Aftermath {
    std::vector<checker::Record> records; // one for each adapter
    Counters counters;                    // their sums
    std::set<uint8_t> completed_opcodes;
};

void add(Counters& sums, const Counters& counters);

// Throws if a request fails.
Aftermath run_workload(const Plan& plan);

} // namespace rdma_ro::sim
