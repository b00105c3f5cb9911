// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <list>
#include <set>

#include "objects/page_list.h"

namespace rdma_ro::objects {

// Tells the driver of completions and asynchronous events.
class EventQueue {
public:
    static constexpr Ring::Shape shape{RDMA_RO_MAX_CQ_DEPTH, sizeof(rdma_ro_event),
                                       sizeof(rdma_ro_event)};

    ResultRing ring;

    void raise(pcie::Engine& pcie, rdma_ro_event_type type, uint32_t object);
    // Writes the events that waited for room.
    void deliver(pcie::Engine& pcie);
    bool can_deliver() const { return !backlog_.empty() && ring.unread() < ring.depth; }
    // Drops an object's waiting events of the types from first to last.
    void forget(uint32_t object, rdma_ro_event_type first, rdma_ro_event_type last);

private:
    friend class migration::Serializer;

    using Event = std::pair<rdma_ro_event_type, uint32_t>;

    // An event that is already waiting is not added again, which bounds the backlog.
    void enqueue(const Event& event);

    std::list<Event> backlog_;
    std::set<Event> waiting_;
};

} // namespace rdma_ro::objects
