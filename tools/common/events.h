// SPDX-License-Identifier: GPL-2.0-or-later
// GLib's main loop, for code that reads from top to bottom.
#pragma once

#include "system.h"

#include <chrono>
#include <functional>

namespace rdma_ro {

using Duration = std::chrono::milliseconds;

// Calls a function on each event, for as long as it exists. The function may destroy its Watch.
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
