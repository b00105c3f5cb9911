// SPDX-License-Identifier: GPL-2.0-or-later
// GLib's main loop, wrapped so that a caller can wait for a condition in straight-line code.
#pragma once

#include "system.h"

#include <chrono>
#include <functional>

namespace rdma_ro {

using Duration = std::chrono::milliseconds;

// Calls a function on each event, until the Watch is destroyed. The function may destroy its Watch.
class Watch {
public:
    using Callback = std::function<void()>;

    Watch() = default;
    static Watch every(Duration period, Callback callback);
    static Watch fd(int fd, GIOCondition condition, Callback callback);
    static Watch signal(int number, Callback callback);
    static Watch child(GPid pid, std::function<void(int wait_status)> callback);

    explicit operator bool() const { return source_ != nullptr; }

private:
    template <typename... Event>
    static Watch attach(GSource* source, std::function<void(Event...)> callback);
    static void detach(GSource* source);

    Owned<GSource, detach> source_;
};

// Handles events until the condition holds. Rethrows what a callback threw.
void wait_until(const std::function<bool()>& condition);

// The same, but gives up after the limit and returns false.
bool wait_until(const std::function<bool()>& condition, Duration limit);

} // namespace rdma_ro
