// SPDX-License-Identifier: GPL-2.0-or-later
#include "transport/congestion.h"
#include "transport/requester.h"

namespace rdma_ro::transport {

using namespace objects;

namespace {

using wire::Operation;
namespace syndrome = wire::syndrome;

constexpr uint8_t endless_rnr_retries = 7;

// An emulated peer stalls whenever its host is busy, so very short timeouts are stretched, and more
// with each retry. Real adapters have such a floor too.
constexpr Time shortest_timeout = 5 * max_silence;
constexpr unsigned timeout_doublings = 3;

// From 10 us for code 1 to 655.36 ms for code 0, doubling every second step (IBTA 9.7.5.2.8).
Time rnr_wait(uint8_t code) {
    const unsigned step = code == 0 ? 32 : code;
    const Time base = step % 2 == 0 || step == 1 ? 10 * microsecond : 15 * microsecond;
    return base << (step / 2);
}

rdma_ro_status status_of_nak(uint8_t code) {
    switch (code) {
    case syndrome::invalid_request:
        return RDMA_RO_WC_REMOTE_INVALID_REQUEST;
    case syndrome::access_error:
        return RDMA_RO_WC_REMOTE_ACCESS;
    case syndrome::operation_error:
        return RDMA_RO_WC_REMOTE_OPERATION;
    default:
        return RDMA_RO_WC_BAD_RESPONSE;
    }
}

} // namespace

void Requester::receive(const wire::Packet& response) {
    const wire::Header& header = response.header;
    const int32_t ahead = wire::psn_distance(header.psn, state_.unacked_psn);
    const Psn psn = state_.unacked_psn + ahead;
    if (!qp_.can_send() || ahead < 0 || psn >= state_.unsent_psn) {
        return;
    }
    const bool bare = header.opcode.operation == Operation::acknowledge;
    const bool ack = bare && (header.syndrome & syndrome::kind_mask) == 0;
    if (!acknowledge_before(ack ? psn + 1 : psn)) {
        // An implied NAK: this packet is for a later request, so an earlier response was lost.
        if (qp_.can_send() && !state_.retrying) {
            ++counters().implied_nak_seq_err;
            retry();
        }
    } else if (!bare) {
        handle_response(response);
    } else if (!ack) {
        handle_nak(header.syndrome);
    }
    retire();
    adapter_.scheduler.wake(qp_);
}

// An ACK, a NAK or a response acknowledges all earlier SENDs and WRITEs. False if it would skip a
// request that needs a response of its own, such as a READ, or if the QP has failed.
bool Requester::acknowledge_before(Psn end) {
    retire();
    while (qp_.can_send() && state_.unacked_psn < end) {
        const OutstandingRequest& oldest = state_.requests.front();
        if (oldest.awaits_response()) {
            return false;
        }
        advance_to(std::min(end, oldest.end_psn));
        retire();
    }
    return qp_.can_send();
}

void Requester::advance_to(Psn psn) {
    assert(state_.unacked_psn <= psn && psn <= state_.unsent_psn);
    state_.unacked_psn = psn;
    state_.next_psn = std::max(state_.next_psn, psn);
    state_.retries = state_.rnr_retries = 0;
    state_.retrying = false;
    restart_timer();
}

void Requester::handle_nak(uint8_t code) {
    if (now() < state_.rnr_wait_until) {
        return;
    }
    OutstandingRequest& oldest = state_.requests.front();
    if ((code & syndrome::kind_mask) == syndrome::rnr) {
        ++counters().rnr_nak_received;
        const uint8_t limit = qp_.attributes.rnr_retry;
        if (limit != endless_rnr_retries && state_.rnr_retries++ >= limit) {
            oldest.status = RDMA_RO_WC_RNR_RETRY_EXCEEDED;
        }
        state_.retries = 0;
        state_.rnr_wait_until = now() + rnr_wait(code & ~syndrome::kind_mask);
        go_back_n();
        state_.ack_deadline = never;
    } else if (code != syndrome::sequence_error) {
        oldest.status = status_of_nak(code);
    } else if (!state_.retrying) {
        ++counters().packet_seq_err;
        retry();
    }
}

void Requester::handle_response(const wire::Packet& response) {
    OutstandingRequest& request = state_.requests.front();
    const bool atomic = response.header.opcode.operation == Operation::atomic_acknowledge;
    const Bytes data = atomic ? bytes_of(response.header.original_data) : response.payload;
    const size_t offset = (state_.unacked_psn - request.first_psn) * qp_.attributes.path_mtu;
    if (!request.awaits_response() || atomic != request.is_atomic() ||
        data.size() != std::min<size_t>(qp_.attributes.path_mtu, request.length - offset)) {
        request.status = RDMA_RO_WC_BAD_RESPONSE;
        return;
    }
    const pcie::Part part{offset == 0, state_.unacked_psn + 1 == request.end_psn};
    if (!scatter_list(request).write(offset, data, request.timing, part)) {
        request.status = RDMA_RO_WC_LOCAL_PROTECTION;
        return;
    }
    advance_to(state_.unacked_psn + 1);
}

void Requester::restart_timer() {
    const Time floor = shortest_timeout << std::min<unsigned>(state_.retries, timeout_doublings);
    const Time timeout = std::max(qp_.attributes.ack_timeout(), floor);
    const bool idle = state_.unacked_psn == state_.unsent_psn;
    state_.ack_deadline = idle || timeout == never ? never : now() + timeout;
}

void Requester::check_timeout() {
    if (now() >= state_.ack_deadline) {
        ++counters().local_ack_timeout_err;
        Congestion(adapter_, qp_).note_timeout();
        retry();
    }
}

void Requester::retry() {
    if (state_.retries++ >= qp_.attributes.retry_count) {
        state_.requests.front().status = RDMA_RO_WC_RETRY_EXCEEDED;
    }
    go_back_n();
    restart_timer();
}

void Requester::go_back_n() {
    state_.next_psn = state_.unacked_psn;
    state_.cursor = 0;
    state_.retrying = true;
}

} // namespace rdma_ro::transport
