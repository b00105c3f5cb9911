// SPDX-License-Identifier: GPL-2.0-or-later
// Deciding whether the device's reordering made a job fail, by running the job again.
#pragma once

#include "report/run_report.h"
#include "request.h"

namespace rdma_ro {

struct Diagnosis {
    std::string remark;                                   // empty if there is nothing to say
    std::optional<bool> passes_under_strict, fails_again; // each is empty if it was not tried
};

// Runs the failed job again under a profile. Throws std::runtime_error, with the reason, if that
// run says nothing about the failure.
using Rerun = std::function<Outcome(const std::string& profile)>;

// The failure is the last run in the report.
Diagnosis diagnose(const Request& request, const RunReport& report, const Rerun& rerun);

} // namespace rdma_ro
