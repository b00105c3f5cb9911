// SPDX-License-Identifier: GPL-2.0-or-later
#include "litmus/run.h"

#include <fmt/core.h>

namespace rdma_ro::litmus {
namespace {

// Only the first messages of a queue pair are often late, so later tries would prove less.
constexpr uint64_t tries_per_pair = 25;

// The seed's lowest bit chooses one adapter or two. The next chooses what the column "off" means:
// strict keys, or relaxed keys with Enable Relaxed Ordering clear.
Setup varied_setup(const Case& test, uint64_t seed) {
    Chance chance(seed);
    Setup setup = test.setup(seed);
    setup.loopback |= test.scenario->adapters == Adapters::any && (seed & 1) != 0;
    if (!setup.first_relaxed && !setup.second_relaxed && (seed & 2) != 0) {
        setup.bus.relaxed_ordering = false;
        setup.first_relaxed = setup.second_relaxed = true;
        setup.settings.profile = chance.pick({RDMA_RO_PROFILE_RELAXED, RDMA_RO_PROFILE_FORCE_RO});
    }
    setup.settings.granule = 8U << chance.below(5);
    setup.settings.hold_us = chance.pick({10, 1000, 1000, 3000});
    setup.bus.max_payload = chance.pick({128, 256});
    setup.mtu = chance.pick<uint16_t>({256, 4096});
    return setup;
}

void add_tries(Tally& tally, const Scenario& scenario, const Setup& setup, uint64_t tries,
               bool until_seen) {
    Trial trial(setup);
    for (; tries > 0 && !(until_seen && tally.seen > 0); --tries) {
        const Outcome outcome = trial.attempt(scenario.run);
        ++tally.tries;
        tally.ran += outcome.ran ? 1 : 0;
        tally.seen += outcome.seen ? 1 : 0;
    }
    tally.asks_answered += trial.asks_answered;
    tally.held_writes += trial.client_node.counters().held_writes;
    tally.held_writes += setup.loopback ? 0 : trial.server_node.counters().held_writes;
}

} // namespace

std::string Case::name() const {
    return fmt::format("{} {}{}{} [{}] {}", cell.row->number, cell.row->name,
                       scenario->alternative.empty() ? "" : ", ", scenario->alternative,
                       cell.column->name, on_demand ? "on demand" : "timed");
}

Setup Case::setup(uint64_t seed) const {
    return {.settings = seeded(seed),
            .first_relaxed = cell.column->first_relaxed,
            .second_relaxed = cell.column->second_relaxed,
            .loopback = scenario->adapters == Adapters::one,
            .on_demand = on_demand};
}

std::vector<Setup> Case::setups(uint64_t seed) const {
    std::vector<Setup> setups{setup(seed)};
    if (scenario->adapters == Adapters::any) {
        setups.emplace_back(setup(seed)).loopback = true;
    }
    return setups;
}

std::vector<Case> cases_of(const std::vector<litmus_table::Cell>& cells) {
    std::vector<Case> cases;
    for (const litmus_table::Cell& cell : cells) {
        for (const Scenario& scenario : scenarios()) {
            if (scenario.row.get() == cell.row) {
                cases.push_back({cell, &scenario, false});
                cases.push_back({cell, &scenario, true});
            }
        }
    }
    return cases;
}

std::vector<Case> cases_that_are(litmus_table::Verdict verdict) {
    std::vector<Case> cases = cases_of(litmus_table::all_cells());
    std::erase_if(cases, [&](const Case& test) { return test.cell.verdict != verdict; });
    return cases;
}

Tally try_until_seen(const Scenario& scenario, const Setup& setup, uint64_t max_tries) {
    Tally tally;
    add_tries(tally, scenario, setup, max_tries, true);
    return tally;
}

Tally try_everywhere(const Case& test, uint64_t tries, const std::function<void(Setup&)>& adjust) {
    Tally tally;
    for (uint64_t seed = uint64_t{1000'000} * test.cell.row->number; tally.tries < tries; ++seed) {
        Setup setup = varied_setup(test, seed);
        adjust(setup);
        add_tries(tally, *test.scenario, setup, std::min(tries_per_pair, tries - tally.tries),
                  false);
    }
    return tally;
}

} // namespace rdma_ro::litmus
