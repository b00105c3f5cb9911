// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

namespace rdma_ro {

// Names the guest, loads its RDMA driver and gives its ports their addresses.
// Returns once every GID (an RDMA port's address) is usable.
void set_up_network();

} // namespace rdma_ro
