// SPDX-License-Identifier: GPL-2.0-or-later
// Judges a record by the rules of docs/ordering.md. It is a second opinion, so it must include
// nothing from the engine and borrow none of its logic.
#pragma once

#include "checker/record.h"

namespace rdma_ro::checker {

// The two kinds of fault that have no number among the rules.
constexpr int false_report = -1; // the device's account contradicts itself, or the bus
constexpr int strict_profile = -2;

struct Violation {
    int rule;
    std::string text; // names the event, and what is wrong with it
};

// Once writes are issued, rule 7 is judged as rule 1, since a record knows no queue pairs. Rules 2,
// 11 and 13 only allow, and rules 4 and 14 are not about the bus.
std::vector<Violation> check(const Record& record);

} // namespace rdma_ro::checker
