// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/system.h"

namespace rdma_ro {

// The kernel's log buffer, /dev/kmsg. It has every message, even if a command has silenced the
// console.
class KernelLog {
public:
    KernelLog();

    // The messages of warning level and above since the last call. Each line starts with its
    // timestamp.
    std::string take_warnings();

private:
    Fd records_;
};

} // namespace rdma_ro
