// SPDX-License-Identifier: GPL-2.0-or-later
// What this machine allows any such device, in MiB/s.
#pragma once

#include "samples.h"

namespace rdma_ro::bench {

// Between guests: a Unix socket, with one write for each frame.
Samples socket_limit();

// In loopback: two copies and two CRCs of each byte.
Samples copy_limit();

} // namespace rdma_ro::bench
