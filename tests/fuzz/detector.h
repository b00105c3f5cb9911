// SPDX-License-Identifier: GPL-2.0-or-later
// The fuzz target for the stale-read detector. It knows only the detector's outer interface, and
// checks only what any rule for finding stale reads must keep to.
#pragma once

#include <map>
#include <string>

#include "input.h"

namespace rdma_ro::fuzz {

// What an input reached.
struct DetectorTally {
    uint64_t stale_loads = 0;
    uint64_t asks_answered = 0;
    uint64_t waits = 0;
    std::map<std::string, uint64_t> verdicts; // a doubt by its name, a finding as "told by ..."
    uint64_t lost_writes = 0;
    uint64_t cleanups = 0; // the detector was cleared, and had to give back its pages and memory
};

// Runs DMA writes and guest loads for as long as the bytes last, and adds to the tally. Throws a
// Defect if the detector misuses a callback, makes up a verdict or keeps too much memory.
void play_detector(Bytes bytes, DetectorTally& tally);

} // namespace rdma_ro::fuzz
