// SPDX-License-Identifier: GPL-2.0-or-later
#include "control/doorbells.h"

#include "transport/completions.h"

namespace rdma_ro::control {

using namespace objects;

namespace {

struct Doorbell {
    uint32_t page;
    uint32_t kind;
    uint32_t object;
    uint32_t index;
};

template <typename AnyTable>
auto* find_own(const AnyTable& table, const Doorbell& doorbell) {
    auto* object = table.find(doorbell.object);
    return object != nullptr && object->doorbell_page == doorbell.page ? object : nullptr;
}

void post_receives(Adapter& adapter, ReceiveQueue& queue, uint32_t index) {
    queue.ring.post(adapter.environment, index);
    queue.fetch_ahead(adapter.pcie);
}

bool ring_qp(Adapter& adapter, const Doorbell& doorbell) {
    QueuePair* qp = find_own(adapter.queue_pairs, doorbell);
    if (qp == nullptr || qp->state == RDMA_RO_QPS_RESET) {
        return false;
    }
    if (doorbell.kind == RDMA_RO_DB_SEND) {
        qp->send_ring.post(adapter.environment, doorbell.index);
        if (adapter.environment.on_demand()) {
            adapter.pcie.on_demand().note_post(qp->requester.flow);
        }
    } else {
        post_receives(adapter, qp->receives, doorbell.index);
    }
    if (doorbell.kind == RDMA_RO_DB_SEND || qp->state == RDMA_RO_QPS_ERROR) {
        adapter.scheduler.wake(*qp);
    }
    return true;
}

bool ring_srq(Adapter& adapter, const Doorbell& doorbell) {
    SharedReceiveQueue* srq = find_own(adapter.shared_receive_queues, doorbell);
    if (srq != nullptr) {
        post_receives(adapter, srq->queue, doorbell.index);
    }
    return srq != nullptr;
}

// A program that polls and then arms misses its event if a CQE lands in between (rule 15). Chance
// alone would seldom hit that moment, so the device aims for it.
void race_arming(Adapter& adapter, const CompletionQueue& cq) {
    if (!adapter.pcie.is_bus_master() ||
        !pcie::completions_beat_arming(adapter.environment, cq.ring.produced)) {
        return;
    }
    transport::issue_late_completions(adapter, cq.number);
    if (cq.has_held_entry(adapter.pcie) && !adapter.pcie.on_demand().delays_interrupt()) {
        adapter.pcie.flush(pcie::FlushCause::strict_write);
    }
}

bool ring_cq(Adapter& adapter, const Doorbell& doorbell) {
    using enum CompletionQueue::Armed;
    CompletionQueue* cq = find_own(adapter.completion_queues, doorbell);
    if (cq == nullptr) {
        return false;
    }
    cq->ring.consume(adapter.environment, doorbell.index);
    if (doorbell.kind != RDMA_RO_DB_CQ) {
        race_arming(adapter, *cq);
        cq->arm(adapter.pcie, adapter.events,
                doorbell.kind == RDMA_RO_DB_CQ_ARM ? for_any : for_solicited);
    }
    return true;
}

bool ring_driver_doorbell(Adapter& adapter, const Doorbell& doorbell) {
    Environment& environment = adapter.environment;
    switch (doorbell.kind) {
    case RDMA_RO_DB_COMMAND:
        adapter.commands.ring.post(environment, doorbell.index);
        return true;
    case RDMA_RO_DB_EVENT:
        adapter.events.ring.consume(environment, doorbell.index);
        return true;
    case RDMA_RO_DB_ETHERNET_SEND:
        adapter.ethernet.send_ring.post(environment, doorbell.index);
        return true;
    case RDMA_RO_DB_ETHERNET_RECEIVE:
        adapter.ethernet.receive_ring.post(environment, doorbell.index);
        return true;
    default:
        return false;
    }
}

} // namespace

bool ring_doorbell(Adapter& adapter, uint64_t offset, uint64_t value) {
    const Doorbell doorbell{.page = static_cast<uint32_t>(offset / page_size),
                            .kind = static_cast<uint32_t>(offset % page_size),
                            .object = static_cast<uint32_t>(value >> 32),
                            .index = static_cast<uint32_t>(value)};
    switch (doorbell.kind) {
    case RDMA_RO_DB_IDLE:
        return true;
    case RDMA_RO_DB_SEND:
    case RDMA_RO_DB_RECEIVE:
        return ring_qp(adapter, doorbell);
    case RDMA_RO_DB_SRQ:
        return ring_srq(adapter, doorbell);
    case RDMA_RO_DB_CQ:
    case RDMA_RO_DB_CQ_ARM:
    case RDMA_RO_DB_CQ_ARM_SOLICITED:
        return ring_cq(adapter, doorbell);
    default:
        return doorbell.page == RDMA_RO_DRIVER_DOORBELL_PAGE &&
               ring_driver_doorbell(adapter, doorbell);
    }
}

} // namespace rdma_ro::control
