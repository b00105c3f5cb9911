// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <stdexcept>

namespace rdma_ro {

enum class Status {
    success = 0,
    command_failed = 1,
    wrong_usage = 2,
    stale_read = 3,
    nothing_reordered = 4,
    own_failure = 125,
};

// The user asked for something that cannot be done. Any other exception is our own failure.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

} // namespace rdma_ro
