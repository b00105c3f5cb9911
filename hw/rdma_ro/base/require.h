// SPDX-License-Identifier: GPL-2.0-or-later
// Checks of state that may have come from outside, such as a migration stream. Unlike assert(),
// which is for mistakes of the core itself, a failure is thrown, and Device returns its reason.
#pragma once

namespace rdma_ro {

struct Violation {
    const char* reason;
};

inline void require(bool condition, const char* reason) {
    if (!condition) {
        throw Violation{reason};
    }
}

} // namespace rdma_ro
