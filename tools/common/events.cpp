// SPDX-License-Identifier: GPL-2.0-or-later
#include "events.h"

#include <glib-unix.h>

#include <exception>

namespace rdma_ro {
namespace {

// An exception must not unwind through GLib, so it is kept here until wait_until() rethrows it.
std::exception_ptr thrown;

} // namespace

template <typename... Event>
Watch Watch::attach(GSource* source, std::function<void(Event...)> callback) {
    using Function = decltype(callback);
    const auto call = +[](Event... event, gpointer function) -> gboolean {
        try {
            (*static_cast<Function*>(function))(event...);
        } catch (...) {
            thrown = std::current_exception();
        }
        return G_SOURCE_CONTINUE;
    };
    g_source_set_callback(source, G_SOURCE_FUNC(call), new Function(std::move(callback)),
                          [](gpointer function) { delete static_cast<Function*>(function); });
    g_source_attach(source, nullptr);
    Watch watch;
    watch.source_.reset(source);
    return watch;
}

void Watch::detach(GSource* source) {
    g_source_destroy(source);
    g_source_unref(source);
}

Watch Watch::every(Duration period, Callback callback) {
    return attach(g_timeout_source_new(static_cast<guint>(period.count())), std::move(callback));
}

Watch Watch::fd(int fd, GIOCondition condition, Callback callback) {
    return attach(g_unix_fd_source_new(fd, condition),
                  std::function([call = std::move(callback)](int, GIOCondition) { call(); }));
}

Watch Watch::signal(int number, Callback callback) {
    return attach(g_unix_signal_source_new(number), std::move(callback));
}

Watch Watch::child(GPid pid, std::function<void(int)> callback) {
    return attach(g_child_watch_source_new(pid),
                  std::function([call = std::move(callback)](GPid, int status) { call(status); }));
}

void wait_until(const std::function<bool()>& condition) {
    while (!condition()) {
        g_main_context_iteration(nullptr, TRUE);
        if (thrown) {
            std::rethrow_exception(std::exchange(thrown, nullptr));
        }
    }
}

bool wait_until(const std::function<bool()>& condition, Duration limit) {
    bool expired = false;
    const Watch timer = Watch::every(limit, [&] { expired = true; });
    wait_until([&] { return condition() || expired; });
    return condition();
}

} // namespace rdma_ro
