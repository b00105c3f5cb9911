// SPDX-License-Identifier: GPL-2.0-or-later
#include "completion_queue.h"

#include "patience.h"

#include <poll.h>

namespace verbs {

ibv_wc successful(const ibv_wc& completion) {
    if (completion.status != IBV_WC_SUCCESS) {
        fail("work request {} failed: {}", completion.wr_id, ibv_wc_status_str(completion.status));
    }
    return completion;
}

CompletionQueue::CompletionQueue(const Device& device, int depth)
    : channel_(ibv_create_comp_channel(device.get()), "ibv_create_comp_channel"),
      cq_(ibv_create_cq(device.get(), depth, nullptr, channel_.get(), 0), "ibv_create_cq") {}

std::optional<ibv_wc> CompletionQueue::poll() {
    ibv_wc completion;
    const int count = ibv_poll_cq(get(), 1, &completion);
    if (count < 0) {
        fail("ibv_poll_cq failed");
    }
    return count > 0 ? std::optional(completion) : std::nullopt;
}

ibv_wc CompletionQueue::wait_for_any() {
    // A completion that landed before the queue was armed raises no event. So the order must be:
    // arm, poll, and only then sleep.
    for (;;) {
        if (const auto completion = poll()) {
            return *completion;
        }
        if (armed_) {
            sleep_until_event();
        } else {
            arm();
        }
        armed_ = !armed_;
    }
}

ibv_wc CompletionQueue::wait() {
    return successful(wait_for_any());
}

ibv_wc CompletionQueue::spin() {
    std::optional<ibv_wc> completion;
    spin_until("a completion", [&] { return (completion = poll()).has_value(); });
    return successful(*completion);
}

void CompletionQueue::arm() {
    check(ibv_req_notify_cq(get(), 0), "ibv_req_notify_cq");
}

void CompletionQueue::sleep_until_event() {
    pollfd channel{.fd = channel_->fd, .events = POLLIN};
    const int ready = ::poll(&channel, 1, std::chrono::milliseconds(patience).count());
    check_errno(ready >= 0, "poll");
    if (ready == 0) {
        fail("waited {} s for a completion", patience.count());
    }

    ibv_cq* cq = nullptr;
    void* context = nullptr;
    check_errno(ibv_get_cq_event(channel_.get(), &cq, &context) == 0, "ibv_get_cq_event");
    ibv_ack_cq_events(cq, 1);
}

} // namespace verbs
