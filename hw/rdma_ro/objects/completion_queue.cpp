// SPDX-License-Identifier: GPL-2.0-or-later
#include "objects/completion_queue.h"

namespace rdma_ro::objects {

bool CompletionQueue::add(pcie::Engine& pcie, EventQueue& events, const rdma_ro_cqe& cqe,
                          bool solicited) {
    if (!overrun && ring.unread() == ring.depth) {
        overrun = true;
        events.raise(pcie, RDMA_RO_EVENT_CQ_OVERRUN, number);
    }
    if (overrun) {
        return false;
    }
    ring.produce(pcie, cqe, cqe.opcode < RDMA_RO_OP_RECEIVE);
    const bool counts_as_solicited = solicited || cqe.status != RDMA_RO_WC_SUCCESS;
    if (counts_as_solicited) {
        entries_after_solicited = 0;
    } else if (entries_after_solicited < RDMA_RO_MAX_CQ_DEPTH) {
        ++entries_after_solicited;
    }
    if (armed == Armed::for_any || (armed == Armed::for_solicited && counts_as_solicited)) {
        notify(pcie, events);
    }
    return true;
}

// CQEs land in order, so it is enough to look at the latest one that counts.
bool CompletionQueue::has_held_entry(const pcie::Engine& pcie, uint32_t skip) const {
    return skip < ring.unread() && pcie.holds_write_to(ring.address(ring.produced - 1 - skip));
}

// Only a CQE that lands after the arming raises the event (rule 15, ibv_req_notify_cq(3)). A CQE
// that is still held lands after it, and the guest's last poll before it sleeps cannot see that
// CQE. So it raises the event too.
void CompletionQueue::arm(pcie::Engine& pcie, EventQueue& events, Armed wanted) {
    armed = std::max(armed, wanted);
    if (has_held_entry(pcie, armed == Armed::for_any ? 0 : entries_after_solicited)) {
        notify(pcie, events);
    }
}

void CompletionQueue::notify(pcie::Engine& pcie, EventQueue& events) {
    armed = Armed::no;
    events.raise(pcie, RDMA_RO_EVENT_COMPLETION, number);
}

} // namespace rdma_ro::objects
