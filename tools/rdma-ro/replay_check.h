// SPDX-License-Identifier: GPL-2.0-or-later
// Whether a replay ran the same programs as the recorded run, and ended in the same way.
#pragma once

#include "request.h"

namespace rdma_ro {

// Fingerprints the user's programs: each file in the shared folder that was mapped as code, each
// that a command names unless it was written after `start`, and the kernel of --kernel.
Fingerprints programs_of(const Request& request, const Outcome& outcome,
                         std::filesystem::file_time_type start);

// One message for each thing that is not as it was recorded.
Words differences_from_record(const Request& request, const Outcome& outcome);

} // namespace rdma_ro
