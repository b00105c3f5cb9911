// SPDX-License-Identifier: GPL-2.0-or-later
// Whether a replay ran the same programs as the recorded run, and ended in the same way.
#pragma once

#include "request.h"

namespace rdma_ro {

// The user's part in a run: the files in the shared folder that ran as code, or that a command
// names and has not written since the run began, and the kernel if it is the user's own.
Fingerprints programs_of(const Request& request, const Outcome& outcome,
                         std::filesystem::file_time_type start);

// One message for each thing that is not as it was recorded.
Words differences_from_record(const Request& request, const Outcome& outcome);

} // namespace rdma_ro
