// SPDX-License-Identifier: GPL-2.0-or-later
// How each row of the litmus table is tried on simulated adapters.
#pragma once

#include "litmus/table.h"
#include "litmus/trial.h"

namespace rdma_ro::litmus {

enum class Adapters : uint8_t { any, one, two };

// A row that says "or" has one scenario for each alternative.
struct Scenario {
    litmus_table::RowName row;
    void (*run)(Trial&);
    std::string_view alternative;
    Adapters adapters = Adapters::any;
};

std::span<const Scenario> scenarios();

} // namespace rdma_ro::litmus
