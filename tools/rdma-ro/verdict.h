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

// One report for each finding that is not suppressed.
Words finding_reports(const Outcome& outcome);

// One line on what was reordered.
std::string summary(const Outcome& outcome);

} // namespace rdma_ro
