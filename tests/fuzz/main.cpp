// SPDX-License-Identifier: GPL-2.0-or-later
// libFuzzer's way in. The build names the target.
#include "targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    rdma_ro::fuzz::play(rdma_ro::fuzz::RDMA_RO_FUZZ_TARGET, {bytes, size});
    return 0;
}
