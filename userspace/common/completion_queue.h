// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "device.h"

#include <optional>

namespace verbs {

// Throws if the work request failed.
ibv_wc successful(const ibv_wc& completion);

class CompletionQueue {
public:
    explicit CompletionQueue(const Device& device, int depth = 256);

    ibv_cq* get() const { return cq_.get(); }

    // The next completion, whatever its status. poll() returns at once, and wait_for_any() sleeps
    // until there is one.
    std::optional<ibv_wc> poll();
    ibv_wc wait_for_any();

    // The next completion, which must be a success. wait() sleeps, and so leaves the CPU to
    // others; spin() sees it sooner, and causes no interrupt.
    ibv_wc wait();
    ibv_wc spin();

    // The steps of wait(), for a caller that handles events itself. Do not mix them with the waits
    // above on one queue.
    void arm();
    void sleep_until_event();

private:
    Handle<ibv_comp_channel, ibv_destroy_comp_channel> channel_;
    Handle<ibv_cq, ibv_destroy_cq> cq_;
    bool armed_ = false;
};

} // namespace verbs
