// SPDX-License-Identifier: GPL-2.0-or-later
#include "verbs/completion_queue.h"

namespace rdma_ro::verbs {

bool CompletionQueue::add(pcie::Engine& pcie, EventQueue& events, const rdma_ro_cqe& cqe,
                          bool solicited) {
    if (!overrun && ring.unread() == ring.depth) {
        overrun = true;
        events.raise(pcie, RDMA_RO_EVENT_CQ_OVERRUN, number);
    }
    if (overrun) {
        return false;
    }
    ring.produce(pcie, cqe);
    if (solicited || cqe.status != RDMA_RO_WC_SUCCESS) {
        entries_after_solicited = 0;
    } else if (entries_after_solicited < RDMA_RO_MAX_CQ_DEPTH) {
        ++entries_after_solicited;
    }
    notify_if_due(pcie, events);
    return true;
}

// An unread entry counts as the next one. It may be held, so that the guest's last poll before it
// sleeps cannot have seen it.
void CompletionQueue::arm(pcie::Engine& pcie, EventQueue& events, Armed wanted) {
    armed = std::max(armed, wanted);
    notify_if_due(pcie, events);
}

void CompletionQueue::notify_if_due(pcie::Engine& pcie, EventQueue& events) {
    if ((armed == Armed::for_any && ring.unread() > 0) ||
        (armed == Armed::for_solicited && ring.unread() > entries_after_solicited)) {
        armed = Armed::no;
        events.raise(pcie, RDMA_RO_EVENT_COMPLETION, number);
    }
}

} // namespace rdma_ro::verbs
