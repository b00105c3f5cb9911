// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <string>

#include "litmus/rows.h"

namespace rdma_ro::litmus {

enum class Column : uint8_t { off, ro, ro_s, s_ro };

struct Cell {
    const Row* row;
    Column column;

    std::string name() const;
    // Default settings and the column's keys, between two adapters if the row allows.
    Setup setup(uint64_t seed) const;
};

// Those that have the verdict, 'A' or 'F'.
std::vector<Cell> cells(char verdict);
Cell cell(int row, Column column);

struct Tally {
    uint64_t tries = 0;
    uint64_t ran = 0;
    uint64_t seen = 0;
    uint64_t held_writes = 0;
};

// Tries one pair of queue pairs until the observation is seen.
Tally try_until_seen(const Row& row, const Setup& setup, uint64_t most_tries);

// Spreads the tries over fresh pairs with all the settings and links that leave a verdict as it is.
Tally try_everywhere(
    const Cell& cell, uint64_t tries, const std::function<void(Setup&)>& adjust = [](Setup&) {});

} // namespace rdma_ro::litmus
