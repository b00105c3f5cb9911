// SPDX-License-Identifier: GPL-2.0-or-later
#include "transport/receiver.h"

#include "transport/completions.h"

namespace rdma_ro::transport {

using namespace objects;

namespace {

constexpr size_t flushes_per_turn = 128;

} // namespace

SharedReceiveQueue* Receiver::shared() const {
    return qp_.srq ? &adapter_.shared_receive_queues[*qp_.srq] : nullptr;
}

ReceiveQueue& Receiver::queue() const {
    return qp_.srq ? shared()->queue : qp_.receives;
}

ScatterList Receiver::buffer_of(const ReceiveRequest& request) const {
    return {adapter_, {qp_.srq ? shared()->pd : qp_.pd, qp_.number}, request.sges};
}

bool Receiver::next_is_shorter_than(size_t size) {
    const ReceiveRequest* next = queue().peek(adapter_.pcie);
    return next != nullptr && !next->malformed && buffer_of(*next).size() < size;
}

void Receiver::fetch_ahead() {
    queue().fetch_ahead(adapter_.pcie);
}

bool Receiver::claim() {
    if (request_) {
        return true;
    }
    SharedReceiveQueue* srq = shared();
    request_ = queue().take(adapter_.pcie);
    if (!request_) {
        ++adapter_.environment.counters.out_of_buffer;
    } else if (srq != nullptr && srq->queue.available() < srq->limit) {
        srq->limit = 0;
        adapter_.raise(RDMA_RO_EVENT_SRQ_LIMIT, *qp_.srq);
    }
    return request_.has_value();
}

rdma_ro_status Receiver::place(uint64_t offset, Bytes bytes, const pcie::MessageTiming& timing,
                               pcie::Part part) {
    if (request_->malformed) {
        return RDMA_RO_WC_LOCAL_OPERATION;
    }
    const ScatterList list = buffer_of(*request_);
    if (offset + bytes.size() > std::min<uint64_t>(list.size(), RDMA_RO_MAX_MESSAGE)) {
        return RDMA_RO_WC_LOCAL_LENGTH;
    }
    return list.write(offset, bytes, timing, part) ? RDMA_RO_WC_SUCCESS
                                                   : RDMA_RO_WC_LOCAL_PROTECTION;
}

void Receiver::complete_request(rdma_ro_cqe cqe, bool solicited, Time delay) {
    cqe.id = request_->id;
    cqe.wqe_index = request_->index;
    request_.reset();
    complete(adapter_, qp_, cqe, solicited, delay);
}

void Receiver::finish(rdma_ro_cqe cqe, const wire::Header& header,
                      const pcie::MessageTiming& timing) {
    const bool send = header.opcode.operation == wire::Operation::send;
    cqe.opcode = send ? RDMA_RO_OP_RECEIVE : RDMA_RO_OP_RECEIVE_WRITE_IMMEDIATE;
    if (header.opcode.immediate) {
        cqe.flags |= RDMA_RO_CQE_IMMEDIATE;
        cqe.immediate = __builtin_bswap32(header.immediate);
    } else if (header.opcode.invalidate) {
        cqe.flags |= RDMA_RO_CQE_INVALIDATED;
        cqe.invalidated_key = header.invalidate_rkey;
    }
    complete_request(cqe, header.solicited, timing.completion_delay);
}

void Receiver::fail(rdma_ro_status status) {
    complete_request({.opcode = RDMA_RO_OP_RECEIVE, .status = static_cast<uint8_t>(status)}, false,
                     0);
}

// Requests that are still in a shared queue stay there, for its other queue pairs.
void Receiver::flush() {
    for (size_t n = 0; n < flushes_per_turn && (request_ || qp_.receives.available() > 0); ++n) {
        claim();
        fail(RDMA_RO_WC_FLUSHED);
    }
    if (qp_.receives.available() > 0) {
        adapter_.scheduler.wake(qp_);
    }
    if (std::exchange(qp_.owes_last_wqe_event, false)) {
        adapter_.raise(RDMA_RO_EVENT_QP_LAST_WQE, qp_.number);
    }
}

} // namespace rdma_ro::transport
