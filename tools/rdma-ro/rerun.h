// SPDX-License-Identifier: GPL-2.0-or-later
// Running a failed job again, to learn whether the device's reordering made it fail.
#pragma once

#include "report/run_report.h"
#include "request.h"

#include <stop_token>

namespace rdma_ro {

struct Diagnosis {
    std::string remark; // empty if there is nothing to say
    std::optional<bool> passes_under_strict, fails_again;
};

// The runs are silent, in new guests and on a copy of the shared folder. They get what the failed
// run has left of the timeout. Only notes on their progress go to the output.
Diagnosis diagnose(const Request& request, const RunReport& report, Output& output,
                   std::stop_token interruption);

} // namespace rdma_ro
