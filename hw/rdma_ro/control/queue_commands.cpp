// SPDX-License-Identifier: GPL-2.0-or-later
// Commands for completion queues and shared receive queues.
#include "control/commands.h"

namespace rdma_ro::control {

using namespace objects;

rdma_ro_result create_cq(const Call& call) {
    const rdma_ro_cmd_cq& request = call.command.cq;
    if (request.doorbell_page >= RDMA_RO_DOORBELL_PAGES || request.reserved != 0) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    CompletionQueue cq{call.command.object, request.doorbell_page};
    rdma_ro_result result = call.check_unused(call.adapter.completion_queues);
    if (result == RDMA_RO_OK) {
        result = call.load(cq.ring, request.ring, CompletionQueue::shape);
    }
    if (result == RDMA_RO_OK) {
        call.adapter.completion_queues.add(call.command.object, std::move(cq));
    }
    return result;
}

rdma_ro_result resize_cq(const Call& call, CompletionQueue& cq) {
    if (call.command.ring.depth < cq.ring.unread()) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    return call.load(cq.ring, call.command.ring, CompletionQueue::shape);
}

rdma_ro_result destroy_cq(const Call& call, CompletionQueue& cq) {
    if (cq.users > 0) {
        return RDMA_RO_ERR_BUSY;
    }
    call.adapter.events.forget(cq.number, RDMA_RO_EVENT_COMPLETION, RDMA_RO_EVENT_CQ_OVERRUN);
    call.adapter.completion_queues.remove(cq.number);
    return RDMA_RO_OK;
}

rdma_ro_result create_srq(const Call& call) {
    const rdma_ro_cmd_srq& request = call.command.srq;
    if (request.doorbell_page >= RDMA_RO_DOORBELL_PAGES) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    SharedReceiveQueue srq{.pd = request.pd, .doorbell_page = request.doorbell_page};
    rdma_ro_result result = call.check_unused(call.adapter.shared_receive_queues);
    if (result == RDMA_RO_OK) {
        result = call.load(srq.queue.ring, request.ring, ReceiveQueue::shape);
    }
    if (result == RDMA_RO_OK) {
        call.adapter.shared_receive_queues.add(call.command.object, std::move(srq));
    }
    return result;
}

rdma_ro_result resize_srq(const Call& call, SharedReceiveQueue& srq) {
    if (call.command.ring.depth < std::max<size_t>(srq.queue.available(), srq.limit)) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    return call.load(srq.queue.ring, call.command.ring, ReceiveQueue::shape);
}

rdma_ro_result arm_srq(const Call& call, SharedReceiveQueue& srq) {
    if (call.command.srq_limit > srq.queue.ring.depth) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    srq.limit = call.command.srq_limit;
    return RDMA_RO_OK;
}

rdma_ro_result query_srq(const Call& call, SharedReceiveQueue& srq) {
    call.reply.srq_limit = srq.limit;
    return RDMA_RO_OK;
}

rdma_ro_result destroy_srq(const Call& call, SharedReceiveQueue& srq) {
    if (srq.users > 0) {
        return RDMA_RO_ERR_BUSY;
    }
    call.adapter.events.forget(call.command.object, RDMA_RO_EVENT_SRQ_LIMIT,
                               RDMA_RO_EVENT_SRQ_LIMIT);
    call.adapter.shared_receive_queues.remove(call.command.object);
    return RDMA_RO_OK;
}

} // namespace rdma_ro::control
