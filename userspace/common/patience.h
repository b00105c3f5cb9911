// SPDX-License-Identifier: GPL-2.0-or-later
// Waits that end in an error rather than a hang.
#pragma once

#include "error.h"

#include <chrono>

namespace verbs {

// Far longer than anything takes, even in an emulated guest on a busy host.
constexpr std::chrono::seconds patience{30};

// Returns as soon as the condition holds, and throws if that takes longer than `patience`. Reading
// the clock can be slow, so it is checked only now and then.
template <typename Condition>
void spin_until(const char* what, Condition condition) {
    constexpr unsigned tries_between_clocks = 1 << 16;
    const auto deadline = std::chrono::steady_clock::now() + patience;
    for (unsigned tries = 1; !condition(); ++tries) {
        if (tries % tries_between_clocks == 0 && std::chrono::steady_clock::now() > deadline) {
            fail("waited {} s for {}", patience.count(), what);
        }
    }
}

} // namespace verbs
