// SPDX-License-Identifier: GPL-2.0-or-later
#include "transport/completions.h"

namespace rdma_ro::transport {

using namespace objects;

namespace {

bool is_receive(const rdma_ro_cqe& cqe) {
    return cqe.opcode >= RDMA_RO_OP_RECEIVE;
}

void issue(Adapter& adapter, QueuePair& qp, rdma_ro_cqe cqe, bool solicited) {
    Environment& environment = adapter.environment;
    const uint32_t cq = is_receive(cqe) ? qp.receive_cq : qp.send_cq;
    cqe.qpn = qp.number;
    cqe.timestamp = environment.now;
    if (cqe.status != RDMA_RO_WC_SUCCESS && cqe.status != RDMA_RO_WC_FLUSHED) {
        ++(is_receive(cqe) ? environment.counters.resp_cqe_error
                           : environment.counters.req_cqe_error);
    }
    environment.observer.completed(cq, cqe);
    if (!adapter.completion_queues[cq].add(adapter.pcie, adapter.events, cqe, solicited) &&
        qp.state != RDMA_RO_QPS_ERROR) {
        adapter.raise(RDMA_RO_EVENT_QP_FATAL, qp.number);
        enter_error_state(adapter, qp);
    }
}

void issue_due(Adapter& adapter, QueuePair& qp, Fifo<LateCompletion>& late) {
    while (!late.empty()) {
        if (qp.state != RDMA_RO_QPS_ERROR && late.size() <= max_late_completions &&
            adapter.scheduler.delay_until(qp, late.front().due)) {
            return;
        }
        const LateCompletion completion = late.pop();
        issue(adapter, qp, completion.cqe, completion.solicited);
    }
}

} // namespace

void complete(Adapter& adapter, QueuePair& qp, const rdma_ro_cqe& cqe, bool solicited, Time delay) {
    Fifo<LateCompletion>& late = is_receive(cqe) ? qp.late_receives : qp.late_sends;
    if (delay == 0 && late.empty()) {
        issue(adapter, qp, cqe, solicited);
        return;
    }
    late.push({cqe, solicited, adapter.environment.now + delay});
    issue_due(adapter, qp, late);
}

void issue_due_completions(Adapter& adapter, QueuePair& qp) {
    issue_due(adapter, qp, qp.late_sends);
    issue_due(adapter, qp, qp.late_receives);
}

void issue_late_completions(Adapter& adapter, std::optional<uint32_t> cq) {
    for (const uint32_t number : adapter.scheduler.delayed()) {
        QueuePair& qp = adapter.queue_pairs[number];
        for (const auto& [late, its_cq] :
             {std::pair{&qp.late_sends, qp.send_cq}, {&qp.late_receives, qp.receive_cq}}) {
            while (its_cq == cq.value_or(its_cq) && !late->empty()) {
                const LateCompletion completion = late->pop();
                issue(adapter, qp, completion.cqe, completion.solicited);
            }
        }
    }
}

void enter_error_state(Adapter& adapter, QueuePair& qp) {
    if (qp.state != RDMA_RO_QPS_ERROR) {
        qp.state = RDMA_RO_QPS_ERROR;
        qp.owes_last_wqe_event = qp.srq.has_value();
        adapter.scheduler.wake(qp);
    }
}

} // namespace rdma_ro::transport
