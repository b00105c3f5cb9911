// SPDX-License-Identifier: GPL-2.0-or-later
// A run as a command line, to be shown or to be run again.
#pragma once

#include "request.h"

namespace rdma_ro {

// The arguments of the "rdma-ro run" that repeats the request.
Words run_arguments(const Request& request);
// The words, quoted for a shell where they need it.
std::string shell_line(const Words& words);

// The last run that a folder of --out holds. The caller must check its values. Throws UsageError.
Request recorded_request(const std::filesystem::path& folder);

} // namespace rdma_ro
