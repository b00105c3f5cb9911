// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/types.h"

namespace rdma_ro::detect {

// What the detector needs from the machine that runs its guest.
class Machine {
public:
    virtual ~Machine() = default;

    // Loads are reported on the CPUs' threads, while the adapters run on others.
    virtual void lock() = 0;
    virtual void unlock() = 0;
    virtual Time now() const = 0;
    // Starts or stops the reporting of loads from a page of RAM, each of which is slow. A CPU may
    // miss the start until its next jump.
    virtual void watch(uint64_t page, bool on) = 0;
    // Returns once no CPU can miss it. The lock is not held.
    virtual void await_watches() = 0;
};

} // namespace rdma_ro::detect
