// SPDX-License-Identifier: GPL-2.0-or-later
// The agent's first steps, as the initramfs's init.
#pragma once

namespace rdma_ro {

// Stacks the guest's root, and makes it ours.
void enter_root();

// Returns in a child. Process 1 reaps orphans, and ends the guest when that child ends.
void leave_process_1();

} // namespace rdma_ro
