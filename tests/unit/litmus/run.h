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

    std::string name() const;
    // Default settings and the column's keys, between two adapters if the scenario allows.
    Setup setup(uint64_t seed) const;
};

std::vector<Case> cases_of(const std::vector<litmus_table::Cell>& cells);
// All cases of the table that have this verdict.
std::vector<Case> cases_that_are(litmus_table::Verdict verdict);

struct Tally {
    uint64_t tries = 0;
    uint64_t ran = 0;  // tries that reached the point of observation, and ended without an error
    uint64_t seen = 0; // tries that made the row's observation
    uint64_t held_writes = 0;
};

// Repeats the scenario on one connection, until the observation is seen.
Tally try_until_seen(const Scenario& scenario, const Setup& setup, uint64_t max_tries);

// Spreads the tries over new connections, and varies every setting that must not change a verdict.
// `adjust` has the last word on each setup.
Tally try_everywhere(
    const Case& test, uint64_t tries, const std::function<void(Setup&)>& adjust = [](Setup&) {});

} // namespace rdma_ro::litmus
