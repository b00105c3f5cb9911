// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <algorithm>

#include "base/environment.h"

namespace rdma_ro::pcie {

// A wait that gives the guest time to do something. What the host steals of it must be made up for,
// or a busy host would change the verdict.
class GuestWait {
public:
    explicit GuestWait(const Environment& environment)
        : start_(environment.now), steal_time_(environment.steal_time) {}

    Time start() const { return start_; }
    Time stolen(const Environment& environment) const {
        return std::min(environment.steal_time - steal_time_, most_stolen);
    }

private:
    // Naps may count as steal time too, and must not prolong a wait for ever.
    static constexpr Time most_stolen = 200 * millisecond;

    Time start_;
    Time steal_time_;
};

} // namespace rdma_ro::pcie
