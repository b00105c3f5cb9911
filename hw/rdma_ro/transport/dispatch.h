// SPDX-License-Identifier: GPL-2.0-or-later
// The transport as the device sees it: packets come in, and queue pairs take turns.
#pragma once

#include "objects/adapter.h"

namespace rdma_ro::transport {

// False if the frame is not a RoCEv2 packet for one of the port's addresses.
bool receive_frame(objects::Adapter& adapter, Bytes frame);

// Gives queue pairs a bounded number of turns.
void run(objects::Adapter& adapter);
// Runs all the work that is late on purpose, and delays nothing meanwhile (rule 14).
void run_delayed_work(objects::Adapter& adapter);

} // namespace rdma_ro::transport
