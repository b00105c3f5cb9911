// SPDX-License-Identifier: GPL-2.0-or-later
// All the runs of one invocation, and the two documents that present them.
#pragma once

#include "fingerprint.h"
#include "job.h"

namespace rdma_ro {

struct SeedRun {
    uint64_t seed;
    Outcome outcome;
    Duration time;
};

struct RunReport {
    std::string title;  // the commands
    std::string repeat; // the command line that repeats the last run
    std::vector<SeedRun> runs;
    Words remarks;     // on the last run
    std::string cause; // the remark that says why it failed
    std::string summary;
    std::optional<bool> passes_under_strict; // if that was tried
    std::optional<bool> fails_again;         // with the same settings, if that was tried
    Fingerprints programs;
    int exit_status = 0;
    std::optional<std::string> error;
};

std::string junit_xml(const RunReport& report);
std::string html_page(const RunReport& report);

// A section of the page, or nothing if no queue pair of the guest was slowed.
std::string rate_plot(const GuestOutcome& guest);

} // namespace rdma_ro
