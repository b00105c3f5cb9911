// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the simulator's scenarios for cells of the litmus table, and counts what they observe.
#pragma once

#include <string>

#include "litmus/scenarios.h"

namespace rdma_ro::litmus {

// One cell of the table, with one of the scenarios of its row.
struct Case {
    litmus_table::Cell cell;
    const Scenario* scenario;
    bool on_demand;

    std::string name() const;
    // Default settings and the column's keys, between two adapters if the scenario allows.
    Setup setup(uint64_t seed) const;
    // The same in loopback too, if the scenario allows both.
    std::vector<Setup> setups(uint64_t seed) const;
};

// Under both policies.
std::vector<Case> cases_of(const std::vector<litmus_table::Cell>& cells);
// All cases of the table that have this verdict.
std::vector<Case> cases_that_are(litmus_table::Verdict verdict);

struct Tally {
    uint64_t tries = 0;
    uint64_t ran = 0;  // tries that reached the point of observation, and ended without an error
    uint64_t seen = 0; // tries that made the row's observation
    uint64_t held_writes = 0;
    uint64_t asks_answered = 0;
};

// Within so many tries an allowed cell must be seen. Under the timed policy that takes longer in
// loopback, where each post lands the writes of the one before.
inline uint64_t tries_to_show(const Setup& setup) {
    return setup.loopback && !setup.on_demand ? 2000 : 200;
}

// Repeats the scenario on one connection, until the observation is seen.
Tally try_until_seen(const Scenario& scenario, const Setup& setup, uint64_t max_tries);

// Spreads the tries over new connections, and varies every setting that must not change a verdict.
// `adjust` has the last word on each setup.
Tally try_everywhere(
    const Case& test, uint64_t tries, const std::function<void(Setup&)>& adjust = [](Setup&) {});

} // namespace rdma_ro::litmus
