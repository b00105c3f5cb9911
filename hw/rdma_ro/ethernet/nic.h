// SPDX-License-Identifier: GPL-2.0-or-later
// The plain Ethernet side of the port. It carries all frames that are not RoCE, such as ARP and
// TCP.
#pragma once

#include "objects/adapter.h"

namespace rdma_ro::ethernet {

constexpr size_t header_size = 14;

bool can_send(const objects::Adapter& adapter);
// Sends a bounded number of the frames that the driver has posted.
void send_some(objects::Adapter& adapter);
// Drops the frame if no buffer is posted, or if the next one is too small.
void receive(objects::Adapter& adapter, Bytes frame);

} // namespace rdma_ro::ethernet
