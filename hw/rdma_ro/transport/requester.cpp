// SPDX-License-Identifier: GPL-2.0-or-later
#include "transport/requester.h"

#include "transport/completions.h"
#include "transport/congestion.h"

namespace rdma_ro::transport {

using namespace objects;

namespace {

using wire::Operation;

constexpr size_t requests_per_turn = 32;
constexpr Psn window_packets = 512; // the most that may be unacknowledged
// A Q_Key with this bit stands for the QP's own.
constexpr uint32_t own_qkey_bit = 0x80000000;

Operation operation_of(const OutstandingRequest& request) {
    switch (request.wqe.opcode) {
    case RDMA_RO_OP_READ:
        return Operation::read;
    case RDMA_RO_OP_COMPARE_SWAP:
        return Operation::compare_swap;
    case RDMA_RO_OP_FETCH_ADD:
        return Operation::fetch_add;
    case RDMA_RO_OP_FLUSH:
        return Operation::flush;
    case RDMA_RO_OP_ATOMIC_WRITE:
        return Operation::atomic_write;
    default:
        return request.is_send() ? Operation::send : Operation::write;
    }
}

uint32_t remote_length(const OutstandingRequest& request) {
    switch (request.wqe.opcode) {
    case RDMA_RO_OP_FLUSH:
        return request.wqe.remote.flush_length;
    case RDMA_RO_OP_ATOMIC_WRITE:
        return sizeof request.wqe.remote.operand;
    default:
        return request.length;
    }
}

} // namespace

void Requester::take_turn() {
    if (qp_.can_send()) {
        check_timeout();
        retire();
    }
    if (qp_.can_send()) {
        transmit();
        retire();
        adapter_.scheduler.wake_at(qp_, state_.ack_deadline);
    }
    if (qp_.state == RDMA_RO_QPS_ERROR || qp_.state == RDMA_RO_QPS_SQE) {
        flush();
    }
}

bool Requester::has_started() const {
    return !state_.requests.empty() && state_.requests.front().started;
}

bool Requester::draining() const {
    return qp_.state == RDMA_RO_QPS_SQD && (!qp_.late_sends.empty() || has_started());
}

// A DMA read would land the held writes early, so the engine may want it put off. It waits no
// longer than max_silence, since new writes may keep arriving. Until a request has started no retry
// timer runs, so then steal time is added.
bool Requester::must_wait_to_read() {
    const Time blocked_until = adapter_.pcie.posts_wait_until();
    if (state_.read_wait_until == 0) {
        state_.read_wait_until = now() + max_silence;
    }
    pcie::OnDemand& on_demand = adapter_.pcie.on_demand();
    const Time latest =
        state_.read_wait_until + (has_started() ? 0 : on_demand.stolen_from_posts());
    if (adapter_.scheduler.delay_until(qp_, std::min(blocked_until, latest))) {
        return true;
    }
    on_demand.end_post_delay();
    state_.read_wait_until = 0;
    return false;
}

bool Requester::fetch_requests() {
    WorkRing& ring = qp_.send_ring;
    const size_t count = std::min<size_t>(
        {ring.waiting(), requests_per_turn, max_requests - state_.requests.size()});
    if (count == 0 || qp_.state != RDMA_RO_QPS_RTS || must_wait_to_read()) {
        return false;
    }
    for (size_t n = 0; n < count; ++n) {
        OutstandingRequest& request = state_.requests.push(
            {SendRequest::fetch(adapter_.pcie, ring, qp_.type, qp_.privileged)});
        // The kind labels data that is written here, which only a READ or an atomic brings back.
        request.timing =
            pcie::next_timing(adapter_.environment, state_.flow,
                              request.is_atomic() ? Message::Kind::atomic : Message::Kind::read);
        if (request.is_send_or_write()) {
            request.not_before = now() + request.timing.fetch_delay;
        }
    }
    return true;
}

void Requester::transmit() {
    if (now() < state_.rnr_wait_until) {
        adapter_.scheduler.wake_at(qp_, state_.rnr_wait_until);
        return;
    }
    for (unsigned left = burst_packets; left > 0; --left) {
        if (state_.cursor == state_.requests.size() && !fetch_requests()) {
            return;
        }
        OutstandingRequest& request = state_.requests[state_.cursor];
        if (request.status != RDMA_RO_WC_SUCCESS ||
            state_.next_psn - state_.unacked_psn >= window_packets ||
            !(request.started || may_start(request))) {
            return;
        }
        // A burst that has begun goes on even if the link fills up, because only its last packet is
        // sure to ask for an ACK.
        const Path* path = path_of(request);
        if (path != nullptr && !request.is_local() &&
            (Congestion(adapter_, qp_).must_wait() ||
             adapter_.scheduler.wait_for_link(qp_, *path, left < burst_packets))) {
            return;
        }
        if (request.is_send_or_write() && !request.sges.empty() && must_wait_to_read()) {
            return;
        }
        if (!request.started) {
            start(request);
        }
        if (request.status != RDMA_RO_WC_SUCCESS ||
            (!request.is_local() && !send_packet(request, left == 1))) {
            return;
        }
        state_.cursor += state_.next_psn >= request.end_psn ? 1 : 0;
    }
    adapter_.scheduler.wake(qp_);
}

bool Requester::may_start(const OutstandingRequest& request) {
    // Rule 13: the fence waits for READs, atomics and their like, and never for a SEND or WRITE.
    const bool fenced = request.has(RDMA_RO_SEND_FENCE) && state_.responses_awaited > 0;
    const bool too_many =
        request.awaits_response() &&
        state_.responses_awaited >= std::max<uint8_t>(qp_.attributes.max_rd_atomic, 1);
    // A LOCAL_INV waits until all earlier requests are acknowledged. One of them may still need the
    // key, for a retry or for its response.
    const bool key_in_use =
        request.wqe.opcode == RDMA_RO_OP_LOCAL_INVALIDATE && state_.unacked_psn < state_.unsent_psn;
    return qp_.state == RDMA_RO_QPS_RTS && !fenced && !too_many && !key_in_use &&
           !adapter_.scheduler.delay_until(qp_, request.not_before);
}

void Requester::start(OutstandingRequest& request) {
    request.started = true;
    if (request.has(RDMA_RO_SEND_FENCE)) {
        adapter_.pcie.issue_buffered();
    }
    request.first_psn = request.end_psn = state_.unsent_psn;
    if (request.is_local()) {
        request.status = execute_locally(request);
    } else if (!scatter_list(request).allows(
                   request.is_send_or_write() ? 0 : RDMA_RO_ACCESS_LOCAL_WRITE)) {
        request.status = RDMA_RO_WC_LOCAL_PROTECTION;
    } else if (qp_.type == RDMA_RO_QP_UD && request.length > qp_.attributes.path_mtu) {
        request.status = RDMA_RO_WC_LOCAL_LENGTH;
    } else {
        request.end_psn += wire::packets_for(request.length, qp_.attributes.path_mtu);
    }
    state_.responses_awaited += request.awaits_response() ? 1 : 0;
}

rdma_ro_status Requester::execute_locally(const OutstandingRequest& request) {
    Keys& keys = adapter_.keys;
    const rdma_ro_send_wqe& wqe = request.wqe;
    bool done = false;
    if (wqe.opcode == RDMA_RO_OP_FAST_REGISTER) {
        done = keys.fast_register(adapter_.pcie, qp_.user(), wqe.map, adapter_.pages_in_use);
    } else if (wqe.opcode == RDMA_RO_OP_BIND) {
        done = keys.bind(qp_.user(), wqe.map);
        qp_.has_bound_windows = true;
    } else {
        done = keys.invalidate(qp_.user(), wqe.invalidate_key);
    }
    return done ? RDMA_RO_WC_SUCCESS : RDMA_RO_WC_BIND;
}

const Path* Requester::path_of(const OutstandingRequest& request) const {
    if (qp_.type != RDMA_RO_QP_UD) {
        return &qp_.attributes.path;
    }
    const AddressHandle* handle = adapter_.address_handles.find(request.wqe.datagram.ah);
    return handle != nullptr && handle->pd == qp_.pd ? &handle->path : nullptr;
}

wire::Header Requester::header_for(const OutstandingRequest& request) const {
    const rdma_ro_send_wqe& wqe = request.wqe;
    wire::Header header{.opcode = {qp_.service(), operation_of(request)},
                        .psn = static_cast<uint32_t>(state_.next_psn)};
    wire::Opcode& opcode = header.opcode;
    if (request.is_send_or_write()) {
        opcode.first = state_.next_psn == request.first_psn;
        opcode.last = state_.next_psn + 1 == request.end_psn;
        opcode.immediate = opcode.last && (wqe.opcode == RDMA_RO_OP_SEND_IMMEDIATE ||
                                           wqe.opcode == RDMA_RO_OP_WRITE_IMMEDIATE);
        opcode.invalidate = opcode.last && wqe.opcode == RDMA_RO_OP_SEND_INVALIDATE;
        header.immediate = __builtin_bswap32(wqe.immediate);
        header.invalidate_rkey = wqe.invalidate_key;
        header.solicited =
            opcode.last && request.has(RDMA_RO_SEND_SOLICITED) && wqe.opcode != RDMA_RO_OP_WRITE;
    }
    if (qp_.type == RDMA_RO_QP_UD) {
        header.dest_qpn = wqe.datagram.qpn & wire::number_mask;
        header.qkey =
            (wqe.datagram.qkey & own_qkey_bit) != 0 ? qp_.attributes.qkey : wqe.datagram.qkey;
        header.source_qpn = qp_.number;
        return header;
    }
    // A READ that is sent again asks only for what is still missing.
    const auto offset =
        static_cast<uint32_t>(state_.next_psn - request.first_psn) * qp_.attributes.path_mtu;
    header.dest_qpn = qp_.attributes.dest_qpn;
    header.virtual_address = wqe.remote.address + offset;
    header.dma_length = remote_length(request) - offset;
    header.rkey = wqe.remote.key;
    header.swap_or_add = wqe.remote.operand;
    header.compare = wqe.remote.compare;
    header.flush_type = wqe.remote.flush_type;
    header.flush_level = wqe.remote.flush_level;
    return header;
}

// The source buffer is read again for each retry. It belongs to the device until the completion.
bool Requester::send_packet(OutstandingRequest& request, bool ends_burst) {
    const Path* path = path_of(request);
    if (path == nullptr) {
        request.status = RDMA_RO_WC_LOCAL_OPERATION;
        return false;
    }
    assert(request.first_psn <= state_.next_psn && state_.next_psn < request.end_psn);
    const bool reliable = qp_.type == RDMA_RO_QP_RC;
    wire::Header header = header_for(request);
    Congestion congestion(adapter_, qp_);
    header.ack_request = reliable && (header.opcode.last || ends_burst || congestion.limits());

    const uint32_t mtu = qp_.attributes.path_mtu;
    const size_t offset = (state_.next_psn - request.first_psn) * mtu;
    const bool atomic_write = request.wqe.opcode == RDMA_RO_OP_ATOMIC_WRITE;
    const Bytes own = atomic_write ? bytes_of(request.wqe.remote.operand) : request.inline_data;
    const size_t size =
        request.is_send_or_write() ? std::min<size_t>(mtu, request.length - offset) : own.size();
    const bool sent = adapter_.port.send(*path, header, size, [&](Buffer payload) {
        if (own.empty()) {
            return scatter_list(request).read(offset, payload);
        }
        std::ranges::copy(own.subspan(offset, size), payload.begin());
        return true;
    });
    if (!sent) {
        request.status = RDMA_RO_WC_LOCAL_PROTECTION;
        return false;
    }

    congestion.note_sent(header, size);
    state_.next_psn = request.is_send_or_write() ? state_.next_psn + 1 : request.end_psn;
    state_.unsent_psn = std::max(state_.unsent_psn, state_.next_psn);
    if (!reliable) {
        state_.unacked_psn = state_.next_psn;
    } else if (state_.ack_deadline == never) {
        restart_timer();
    }
    return true;
}

void Requester::complete_oldest(rdma_ro_status status) {
    const OutstandingRequest request = state_.requests.pop();
    state_.cursor -= state_.cursor > 0 ? 1 : 0;
    if (request.started && request.awaits_response()) {
        assert(state_.responses_awaited > 0);
        --state_.responses_awaited;
    }
    if (status != RDMA_RO_WC_SUCCESS || request.has(RDMA_RO_SEND_SIGNALED)) {
        complete(adapter_, qp_,
                 {.id = request.wqe.id,
                  .wqe_index = request.index,
                  .length = request.awaits_response() ? remote_length(request) : request.length,
                  .opcode = request.wqe.opcode,
                  .status = static_cast<uint8_t>(status)},
                 false, request.timing.completion_delay);
    }
}

// Completes WQEs in order. One that has failed waits until it is the oldest, and then moves the QP
// to the error state, or to SQE if it is unreliable (IBTA 10.3.1).
void Requester::retire() {
    while (qp_.can_send() && !state_.requests.empty()) {
        const OutstandingRequest& oldest = state_.requests.front();
        const rdma_ro_status status = oldest.status;
        if (status == RDMA_RO_WC_SUCCESS &&
            (!oldest.started || oldest.end_psn > state_.unacked_psn)) {
            break;
        }
        if (status != RDMA_RO_WC_SUCCESS && qp_.type == RDMA_RO_QP_RC) {
            enter_error_state(adapter_, qp_);
        } else if (status != RDMA_RO_WC_SUCCESS) {
            qp_.state = RDMA_RO_QPS_SQE;
        }
        complete_oldest(status);
        if (state_.cursor < state_.requests.size() || qp_.send_ring.waiting() > 0) {
            adapter_.scheduler.wake(qp_);
        }
    }
    if (qp_.state == RDMA_RO_QPS_SQD && !draining() &&
        std::exchange(qp_.owes_drained_event, false)) {
        adapter_.raise(RDMA_RO_EVENT_QP_DRAINED, qp_.number);
    }
}

void Requester::flush() {
    while (!state_.requests.empty()) {
        complete_oldest(RDMA_RO_WC_FLUSHED);
    }
    for (size_t n = 0; n < max_requests && qp_.send_ring.waiting() > 0; ++n) {
        state_.requests.push(
            {SendRequest::fetch(adapter_.pcie, qp_.send_ring, qp_.type, qp_.privileged)});
        complete_oldest(RDMA_RO_WC_FLUSHED);
    }
    if (qp_.send_ring.waiting() > 0) {
        adapter_.scheduler.wake(qp_);
    }
}

} // namespace rdma_ro::transport
