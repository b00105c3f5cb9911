// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "harness/guests.h"

namespace rdma_ro::test {

// Runs the broken version of an example until its server fails, and returns that run.
//
// The bug does damage only if the guest runs while a write is held or delayed, which lasts 10 ms at
// most. A busy host can keep the guest waiting for longer, so one clean run proves nothing.
inline Step run_until_damage(const std::string& example) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(5);
    for (;;) {
        Step step =
            two_guests().expecting_stale_reads().run_on_both(example_program(example), "broken");
        if (step.server.exit_status != 0 || std::chrono::steady_clock::now() > deadline) {
            return step;
        }
    }
}

} // namespace rdma_ro::test
