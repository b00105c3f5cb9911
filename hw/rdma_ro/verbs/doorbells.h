// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "core/adapter.h"

namespace rdma_ro::verbs {

struct Doorbell {
    uint32_t page;
    uint32_t kind;
    uint32_t object;
    uint32_t index;
};

// False if there is no such queue, or it belongs to another page.
bool ring_queue_doorbell(Adapter& adapter, const Doorbell& doorbell);

} // namespace rdma_ro::verbs
