// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <string>

#include "detect/verdicts.h"

namespace rdma_ro::detect {

// How much a run has tested.
struct Tally {
    uint64_t messages_held = 0;
    uint64_t relaxed_messages = 0; // of those
    // Of those too. The two differ under force-ro, and while Enable Relaxed Ordering is clear.
    uint64_t relaxed_key_messages = 0;
    uint64_t reads_judged = 0; // loads of bytes that were held, or that an older write had replaced
    uint64_t asks = 0;
};

// Lines of JSON. The first has the timeline, the tally and "overflowed". Each later line is one
// finding, or one doubt if it has the field "doubt". One document with all of them would be too big
// for QEMU's parser.
std::string to_json(const Verdicts& verdicts, const Tally& tally, const Timeline& timeline);

} // namespace rdma_ro::detect
