// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "request.h"

namespace rdma_ro {

// Boots the guests, runs the job and reports on it. Returns the exit status; but after a
// signal it ends the process by that signal, as the calling shell expects.
Status run_session(const Request& request);

} // namespace rdma_ro
