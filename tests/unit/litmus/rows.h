// SPDX-License-Identifier: GPL-2.0-or-later
// The litmus table of docs/ordering.md. A row that says "or" appears once for each way.
#pragma once

#include <string_view>

#include "litmus/trial.h"

namespace rdma_ro::litmus {

enum class Adapters : uint8_t { any, one, two };

struct Row {
    int number;
    std::string_view name;
    std::string_view verdicts; // A or F for the columns off; ro; ro,s; s,ro
    void (*run)(Trial&);
    Adapters adapters = Adapters::any;
};

std::span<const Row> rows();

} // namespace rdma_ro::litmus
