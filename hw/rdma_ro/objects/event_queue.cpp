// SPDX-License-Identifier: GPL-2.0-or-later
#include "objects/event_queue.h"

namespace rdma_ro::objects {

void EventQueue::enqueue(const Event& event) {
    if (waiting_.insert(event).second) {
        backlog_.push_back(event);
    }
}

void EventQueue::raise(pcie::Engine& pcie, rdma_ro_event_type type, uint32_t object) {
    enqueue({type, object});
    deliver(pcie);
}

void EventQueue::deliver(pcie::Engine& pcie) {
    const uint32_t before = ring.produced;
    while (can_deliver() && pcie.is_bus_master()) {
        const Event event = backlog_.front();
        backlog_.pop_front();
        waiting_.erase(event);
        ring.produce(pcie, rdma_ro_event{.type = event.first, .object = event.second});
    }
    if (ring.produced != before) {
        pcie.interrupt(RDMA_RO_VECTOR_EVENTS);
    }
}

void EventQueue::forget(uint32_t object, rdma_ro_event_type first, rdma_ro_event_type last) {
    backlog_.remove_if([&](const Event& event) {
        return event.second == object && event.first >= first && event.first <= last &&
               waiting_.erase(event) > 0;
    });
}

} // namespace rdma_ro::objects
