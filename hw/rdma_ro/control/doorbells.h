// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "objects/adapter.h"

namespace rdma_ro::control {

// A write of the guest to the doorbell BAR. False if it names no such doorbell or queue, or a queue
// that belongs to another page, which is to say another process.
bool ring_doorbell(objects::Adapter& adapter, uint64_t offset, uint64_t value);

} // namespace rdma_ro::control
