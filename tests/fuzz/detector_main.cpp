// SPDX-License-Identifier: GPL-2.0-or-later
// libFuzzer's entry point for the detector, which needs no scene of two adapters.
#include "detector.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    rdma_ro::fuzz::DetectorTally tally;
    rdma_ro::fuzz::play_detector({bytes, size}, tally);
    return 0;
}
