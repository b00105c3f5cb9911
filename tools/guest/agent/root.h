// SPDX-License-Identifier: GPL-2.0-or-later
// The agent's first steps, as the initramfs's init.
#pragma once

namespace rdma_ro {

// Mounts the root file system, an overlay of a tmpfs, our files and the Debian image, and enters
// it.
void enter_root();

// Forks, and returns only in the child. The parent stays process 1: it reaps orphans, and shuts the
// guest down when the child ends.
void fork_from_init();

} // namespace rdma_ro
