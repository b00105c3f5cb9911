// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses which messages are late, which is to say delayed on purpose, and at which step. "How
// often" in docs/ordering.md explains the choices.
#pragma once

#include "base/environment.h"
#include "base/random.h"

namespace rdma_ro::pcie {

// The messages that one queue pair sends, or those that it receives.
struct MessageFlow {
    uint64_t id = 0;       // flows are numbered in the order of their creation
    uint64_t messages = 0; // so far
    uint32_t qpn = 0;
};

// Whether some payload includes the first byte of its message, and the last.
struct Part {
    bool first = false;
    bool last = false;
    bool immediate = false; // its packet is the last of a WRITE with immediate
};

// All that the seed decides about one message. It depends on the settings, the flow and the
// message's place in it, and on nothing else.
struct MessageTiming {
    // Before any of its data lands. On demand, it only marks a message that "settles": if it is a
    // small relaxed write, it waits for others to the same bytes.
    Time data_delay = 0;
    Time fetch_delay = 0;      // before its source is read
    Time completion_delay = 0; // before its CQE is issued
    // A strict write or a DMA read normally makes all held writes land at once. For this long they
    // wait instead, and this message's writes are called blocking.
    Time blocking_time = 0;
    bool head_first = false; // the first granule lands as early as the last, ahead of the rest
    uint64_t rank = 0; // writes that land at one moment do so by rising rank, where rule 1 allows
    Message message;
};

// Counts one more message of the flow, and decides its timing.
MessageTiming next_timing(const Environment& environment, MessageFlow& flow,
                          Message::Kind message_kind = Message::Kind::none);

// On demand, whether the fetch of the flow's next message is put off while payload is held.
bool next_post_waits(const Environment& environment, const MessageFlow& flow);

// Whether a CQ's late and held CQEs land just before it is armed, and so raise no event (rule 15).
// `entries` is the number of CQEs that the CQ has had.
bool completions_beat_arming(const Environment& environment, uint32_t entries);

} // namespace rdma_ro::pcie
