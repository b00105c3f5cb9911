// SPDX-License-Identifier: GPL-2.0-or-later
#include "litmus/run.h"

namespace rdma_ro::litmus {
namespace {

// Later messages are seldom late, so they would prove less.
constexpr uint64_t tries_per_pair = 25;

// The seed's low bits choose between the two meanings of "off", and the number of adapters.
Setup varied_setup(const Cell& cell, uint64_t seed) {
    Chance chance(seed);
    Setup setup = cell.setup(seed);
    setup.loopback |= cell.row->adapters == Adapters::any && (seed & 1) != 0;
    if (cell.column == Column::off && (seed & 2) != 0) {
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

void add_tries(Tally& tally, const Row& row, const Setup& setup, uint64_t tries, bool until_seen) {
    Trial trial(setup);
    for (; tries > 0 && !(until_seen && tally.seen > 0); --tries) {
        const Outcome outcome = trial.attempt(row.run);
        ++tally.tries;
        tally.ran += outcome.ran ? 1 : 0;
        tally.seen += outcome.seen ? 1 : 0;
    }
    tally.held_writes += trial.client_node.counters().held_writes;
    tally.held_writes += setup.loopback ? 0 : trial.server_node.counters().held_writes;
}

} // namespace

std::string Cell::name() const {
    constexpr std::array columns{"off", "ro", "ro,s", "s,ro"};
    return std::to_string(row->number) + " " + std::string(row->name) + " [" +
           columns.at(static_cast<size_t>(column)) + "]";
}

Setup Cell::setup(uint64_t seed) const {
    return {.settings = seeded(seed),
            .first_relaxed = column == Column::ro || column == Column::ro_s,
            .second_relaxed = column == Column::ro || column == Column::s_ro,
            .loopback = row->adapters == Adapters::one};
}

std::vector<Cell> cells(char verdict) {
    std::vector<Cell> found;
    for (const Row& row : rows()) {
        for (size_t column = 0; column < row.verdicts.size(); ++column) {
            if (row.verdicts[column] == verdict) {
                found.push_back({&row, static_cast<Column>(column)});
            }
        }
    }
    return found;
}

Cell cell(int row, Column column) {
    return {&*std::ranges::find(rows(), row, &Row::number), column};
}

Tally try_until_seen(const Row& row, const Setup& setup, uint64_t most_tries) {
    Tally tally;
    add_tries(tally, row, setup, most_tries, true);
    return tally;
}

Tally try_everywhere(const Cell& cell, uint64_t tries, const std::function<void(Setup&)>& adjust) {
    Tally tally;
    for (uint64_t seed = uint64_t{1000'000} * cell.row->number; tally.tries < tries; ++seed) {
        Setup setup = varied_setup(cell, seed);
        adjust(setup);
        add_tries(tally, *cell.row, setup, std::min(tries_per_pair, tries - tally.tries), false);
    }
    return tally;
}

} // namespace rdma_ro::litmus
