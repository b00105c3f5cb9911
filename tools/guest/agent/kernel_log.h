// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/system.h"

namespace rdma_ro {

// The kernel's own record of its messages. It is whole even if a command has silenced the console.
class KernelLog {
public:
    KernelLog();

    // The messages since the last call, from warnings up, each line behind its timestamp.
    std::string take_warnings();

private:
    Fd records_;
};

} // namespace rdma_ro
