// SPDX-License-Identifier: GPL-2.0-or-later
// What holds between any two calls of Device, whatever the guest and the peer have done. The core
// relies on all of it. Both functions throw a Violation that names the first broken invariant.
#pragma once

#include "objects/adapter.h"

namespace rdma_ro::objects {

// The state that a migration stream carries. A stream is refused if this fails, so a stricter check
// here must still accept every stream that an earlier release could write.
void check_state(const Adapter& adapter);

// What is derived from that state: reference counts, and the scheduler's lists and timers.
void check_bookkeeping(const Adapter& adapter);

} // namespace rdma_ro::objects
