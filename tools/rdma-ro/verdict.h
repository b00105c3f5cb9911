// SPDX-License-Identifier: GPL-2.0-or-later
// An outcome, in words and as an exit status.
#pragma once

#include "job.h"
#include "status.h"

namespace rdma_ro {

Status status_of(const Outcome& outcome);

// The remark that says why the job failed, or nothing.
std::string cause_of_failure(const Job& job, const Outcome& outcome);

// One message for each thing that went wrong or that the user should know.
Words remarks(const Job& job, const Outcome& outcome);

// One report for each finding that is not suppressed, and then for each such doubt if those count.
Words finding_reports(const Outcome& outcome);

// One report for each doubt that is not suppressed.
Words doubt_reports(const Outcome& outcome);

// What some seeds have tested, summed over them and over the guests.
struct Totals {
    uint64_t seeds = 0;
    uint64_t packets = 0;
    uint64_t overtakes = 0;     // by the program's own writes
    std::optional<Tally> tally; // if the detector ran

    void add(const Outcome& outcome);
    // What --require-reordering asks for.
    bool tested_reordering() const;
};

// One line on what was tested, by the outcome's seed and those just before it.
std::string summary(const Outcome& outcome, Totals earlier = {});

} // namespace rdma_ro
