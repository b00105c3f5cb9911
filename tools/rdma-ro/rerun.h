// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "request.h"

#include <stop_token>

namespace rdma_ro {

// Runs a failed job again, in new guests and on a copy of the shared folder. The guests' output is
// dropped. All reruns together get what the failed run has left of the timeout.
class Reruns {
public:
    // `spent` is the time that the failed run took. The output gets only notes on progress.
    Reruns(const Request& request, Duration spent, Output& output, std::stop_token interruption);

    // Throws if the run says nothing about the failure.
    Outcome run(const std::string& profile);

private:
    void spend(Duration time);

    Machine machine_;
    Topology topology_;
    Job job_;
    Output& output_;
    std::stop_token interruption_;
};

} // namespace rdma_ro
