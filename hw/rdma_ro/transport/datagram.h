// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "objects/adapter.h"

namespace rdma_ro::transport {

// False if the datagram is dropped.
bool receive_datagram(objects::Adapter& adapter, objects::QueuePair& qp,
                      const wire::Packet& packet);

} // namespace rdma_ro::transport
