// SPDX-License-Identifier: GPL-2.0-or-later
// How often, and in which way, a message is late. docs/ordering.md explains the choices.
#pragma once

#include "base/environment.h"
#include "base/random.h"

namespace rdma_ro::pcie {

// The messages that one queue pair sends, or those that it receives.
struct MessageFlow {
    uint64_t id = 0;
    uint64_t messages = 0;
    uint32_t qpn = 0;
};

// All that is left to chance about one message. It depends on the settings, the flow and the
// message's place in it, and on nothing else.
struct MessageTiming {
    Time data_delay = 0;       // before any of its data lands
    Time fetch_delay = 0;      // before its source is read
    Time completion_delay = 0; // before its completion is issued
    Time blocking_time = 0;    // for which later strict writes and reads wait behind its data
    bool head_first = false;   // the first granule lands as early as the last
    uint64_t rank = 0;         // writes that land together do so by rising rank, where they may
    Message message;
};

MessageTiming next_timing(const Environment& environment, MessageFlow& flow,
                          Message::Kind message_kind = Message::Kind::none);

// Whether the completions that are on their way to a queue land just before it is armed, and so
// raise no event. The queue has had this many entries.
bool completions_beat_arming(const Environment& environment, uint32_t entries);

} // namespace rdma_ro::pcie
