// SPDX-License-Identifier: GPL-2.0-or-later
#include "transport/responder.h"

#include "transport/completions.h"
#include "transport/response_sender.h"

namespace rdma_ro::transport {

using namespace objects;

namespace {

using wire::Operation;
namespace syndrome = wire::syndrome;

constexpr uint8_t flush_global = 1;       // the FETH's placement type
constexpr uint8_t flush_whole_region = 1; // the FETH's selectivity level

bool is_send_or_write(Operation operation) {
    return operation == Operation::send || operation == Operation::write;
}

bool is_atomic(Operation operation) {
    return operation == Operation::compare_swap || operation == Operation::fetch_add;
}

std::optional<uint64_t> saved_result(const Fifo<AtomicResult>& results, Psn psn) {
    for (size_t i = results.size(); i > 0; --i) {
        if (results[i - 1].psn == psn) {
            return results[i - 1].value;
        }
    }
    return std::nullopt;
}

} // namespace

void Responder::receive(const wire::Packet& request) {
    if (qp_.state == RDMA_RO_QPS_RTR && !std::exchange(state_.established, true)) {
        adapter_.raise(RDMA_RO_EVENT_QP_ESTABLISHED, qp_.number);
    }
    if (qp_.type == RDMA_RO_QP_RC) {
        receive_reliable(request);
    } else {
        receive_unreliable(request);
    }
}

void Responder::queue_ack_or_nak(Psn psn, uint8_t code) {
    state_.acknowledgement = {psn, code};
    state_.nak_outstanding = code != syndrome::ack;
    adapter_.scheduler.wake(qp_);
}

void Responder::receive_reliable(const wire::Packet& request) {
    const wire::Header& header = request.header;
    const Psn psn = state_.expected_psn;
    const int32_t ahead = wire::psn_distance(header.psn, psn);
    if (ahead < 0) {
        receive_duplicate(header, psn + ahead);
        return;
    }
    if (ahead > 0) {
        if (!state_.nak_outstanding) {
            ++counters().out_of_sequence;
            queue_ack_or_nak(psn, syndrome::sequence_error);
        }
        return;
    }
    state_.nak_outstanding = false;
    const Outcome outcome = execute(request);
    if (outcome == Outcome::done) {
        state_.latest_was_send_or_write = is_send_or_write(header.opcode.operation);
        state_.unanswered_since.reset();
    }
    if (outcome == Outcome::rnr) {
        queue_ack_or_nak(psn, syndrome::rnr | qp_.attributes.min_rnr_timer);
    } else if (outcome != Outcome::done) {
        refuse(outcome);
    } else if (!is_send_or_write(header.opcode.operation)) {
        state_.acknowledgement.reset(); // the response acknowledges all before it
    } else if (header.ack_request || state_.acknowledgement) {
        // The data is issued, and need not have landed (rule 11). An ACK or NAK that is still
        // waiting is replaced by this one, even if the packet did not ask for it.
        queue_ack_or_nak(psn, syndrome::ack);
    }
}

// On a UC queue pair, a message that has lost a packet is dropped. The next message reuses the
// dropped message's receive WQE.
void Responder::receive_unreliable(const wire::Packet& request) {
    const int32_t ahead = wire::psn_distance(request.header.psn, state_.expected_psn);
    if (ahead != 0 || request.header.opcode.first) {
        abandon_message();
        state_.expected_psn += ahead;
    }
    if (execute(request) != Outcome::done) {
        abandon_message();
        ++counters().rx_roce_dropped;
    }
}

// The next SEND reuses the buffer. So the held writes of this one must land now, or they could
// overwrite the newer data.
void Responder::abandon_message() {
    if (state_.message && state_.message->operation == Operation::send) {
        adapter_.pcie.land_held_writes();
    }
    state_.message.reset();
}

// A duplicate request must not write memory again (IBTA 9.7.5.1). So a SEND or WRITE is only
// acknowledged, an atomic gets its saved result, and an ATOMIC WRITE an empty response. A READ or a
// FLUSH is executed again.
void Responder::receive_duplicate(const wire::Header& header, Psn psn) {
    ++counters().duplicate_request;
    if (is_send_or_write(header.opcode.operation)) {
        acknowledge_duplicate(psn);
        return;
    }
    Response response = response_to(header, psn);
    response.duplicate = true;
    if (is_atomic(header.opcode.operation)) {
        const std::optional<uint64_t> result = saved_result(state_.atomic_results, psn);
        if (!result) {
            return;
        }
        response.value = *result;
    } else if (response.length > RDMA_RO_MAX_MESSAGE) {
        return;
    }

    // If earlier duplicates were left for this response to acknowledge, acknowledge_duplicate() may
    // have given up and queued an ACK for one. It would follow the response with an older PSN,
    // which Soft-RoCE does not survive, and the response makes it needless.
    const bool was_awaited = state_.unanswered_since.has_value();
    state_.unanswered_since.reset();
    if (was_awaited && state_.acknowledgement && state_.acknowledgement->psn < psn) {
        state_.acknowledgement.reset();
    }
    ResponseSender(adapter_, qp_).restart_from(std::move(response));
}

// A duplicate SEND or WRITE normally gets an ACK with the latest PSN. That is unsafe if the latest
// request was a READ or an atomic: Soft-RoCE treats an ACK of a READ's last PSN as completing the
// READ, even if its data was lost. An ACK with an older PSN is no better, since it breaks
// Soft-RoCE's connection if it arrives between the packets of a READ's response.
//
// So in that case the duplicate gets no ACK at first. The requester is about to send the READ again
// too, and the READ's response acknowledges the duplicate. If the READ has still not come after
// longest_delay(), the next duplicate gets an ACK with its own PSN.
void Responder::acknowledge_duplicate(Psn psn) {
    if (state_.acknowledgement) {
        return;
    }
    const Time now = adapter_.environment.now;
    if (state_.latest_was_send_or_write) {
        acknowledge_again(state_.expected_psn - 1);
    } else if (!state_.unanswered_since) {
        state_.unanswered_since = now;
    } else if (now - *state_.unanswered_since > ResponseSender(adapter_, qp_).longest_delay()) {
        acknowledge_again(psn);
    }
}

// This leaves nak_outstanding set, so that a gap gets only one NAK.
void Responder::acknowledge_again(Psn psn) {
    state_.acknowledgement = {psn, syndrome::ack};
    adapter_.scheduler.wake(qp_);
}

void Responder::refuse(Outcome outcome) {
    uint8_t code = syndrome::operation_error;
    if (outcome != Outcome::operation_error) {
        const bool access = outcome == Outcome::access_error;
        code = access ? syndrome::access_error : syndrome::invalid_request;
        // If the QP has failed already, the program has learnt of it from a receive completion.
        if (qp_.state != RDMA_RO_QPS_ERROR) {
            adapter_.raise(access ? RDMA_RO_EVENT_QP_ACCESS : RDMA_RO_EVENT_QP_INVALID_REQUEST,
                           qp_.number);
        }
    }
    ResponseSender(adapter_, qp_).end_with_nak(state_.expected_psn, code);
}

bool Responder::has_valid_opcode_and_length(const wire::Packet& request) const {
    const wire::Opcode& opcode = request.header.opcode;
    const size_t size = request.payload.size();
    const bool in_order = opcode.first
                              ? !state_.message
                              : state_.message && state_.message->operation == opcode.operation;
    if (!is_send_or_write(opcode.operation)) {
        return in_order && size == (opcode.operation == Operation::atomic_write ? 8 : 0);
    }
    return in_order &&
           (opcode.last ? size <= qp_.attributes.path_mtu : size == qp_.attributes.path_mtu);
}

Responder::Outcome Responder::execute(const wire::Packet& request) {
    const wire::Opcode& opcode = request.header.opcode;
    if (!has_valid_opcode_and_length(request)) {
        return Outcome::invalid_request;
    }
    if (!is_send_or_write(opcode.operation)) {
        return execute_with_response(request);
    }
    const bool send = opcode.operation == Operation::send;
    if ((send || opcode.immediate) && !receiver_.claim()) {
        return Outcome::rnr;
    }
    Outcome outcome = opcode.first ? begin_message(request.header) : Outcome::done;
    if (outcome == Outcome::done) {
        outcome = send ? execute_send(request) : execute_write(request);
    }
    if (outcome != Outcome::done) {
        return outcome;
    }
    ++state_.expected_psn;
    state_.message->received += static_cast<uint32_t>(request.payload.size());
    if (opcode.last) {
        if (send || opcode.immediate) {
            receiver_.finish({.length = state_.message->received}, request.header,
                             state_.message->timing);
        }
        ++state_.msn;
        state_.message.reset();
    }
    return outcome;
}

// An empty range needs no key (IBTA 9.3.3).
Responder::Outcome Responder::check_access(const wire::Header& header, uint32_t access) const {
    if ((qp_.attributes.access & access) == 0 || header.dma_length > RDMA_RO_MAX_MESSAGE) {
        return Outcome::invalid_request;
    }
    return header.dma_length == 0 ||
                   adapter_.keys.resolve(qp_.user(), header.rkey, header.virtual_address,
                                         header.dma_length, access)
               ? Outcome::done
               : Outcome::access_error;
}

Responder::Outcome Responder::begin_message(const wire::Header& header) {
    const Operation operation = header.opcode.operation;
    const auto kind = operation == Operation::send ? Message::Kind::send : Message::Kind::write;
    state_.message = {operation, pcie::next_timing(adapter_.environment, state_.flow, kind),
                      header.virtual_address, header.rkey, header.dma_length};
    if (operation == Operation::send) {
        ++counters().rx_send_requests;
        return Outcome::done;
    }
    ++counters().rx_write_requests;
    receiver_.fetch_ahead();
    return check_access(header, RDMA_RO_ACCESS_REMOTE_WRITE);
}

Responder::Outcome Responder::execute_send(const wire::Packet& request) {
    const wire::Opcode& opcode = request.header.opcode;
    const InboundMessage& message = *state_.message;
    rdma_ro_status status = receiver_.place(message.received, request.payload, message.timing,
                                            {opcode.first, opcode.last});
    if (status == RDMA_RO_WC_SUCCESS && opcode.invalidate) {
        // Send the queued responses first: an earlier READ may need the key that this SEND
        // invalidates.
        ResponseSender(adapter_, qp_).send_without_delay();
        if (!adapter_.keys.invalidate(qp_.user(), request.header.invalidate_rkey)) {
            status = RDMA_RO_WC_LOCAL_ACCESS;
        }
    }
    if (status == RDMA_RO_WC_SUCCESS) {
        return Outcome::done;
    }
    // Earlier requests have succeeded, and a QP in the error state sends no responses.
    ResponseSender(adapter_, qp_).send_without_delay();
    enter_error_state(adapter_, qp_);
    receiver_.fail(status);
    if (status == RDMA_RO_WC_LOCAL_LENGTH) {
        return Outcome::invalid_request;
    }
    return status == RDMA_RO_WC_LOCAL_ACCESS ? Outcome::access_error : Outcome::operation_error;
}

Responder::Outcome Responder::execute_write(const wire::Packet& request) {
    const wire::Opcode& opcode = request.header.opcode;
    const InboundMessage& message = *state_.message;
    const size_t size = request.payload.size();
    const size_t left = message.length - message.received;
    if (opcode.last ? size != left : size >= left) {
        return Outcome::invalid_request;
    }
    if (size > 0) {
        const auto extent =
            adapter_.keys.resolve(qp_.user(), message.key, message.address + message.received, size,
                                  RDMA_RO_ACCESS_REMOTE_WRITE);
        if (!extent) {
            return Outcome::access_error;
        }
        write_extent(adapter_.pcie, *extent, request.payload, message.timing,
                     {opcode.first, opcode.last, opcode.immediate});
    }
    return Outcome::done;
}

Response Responder::response_to(const wire::Header& header, Psn psn) const {
    const Operation operation = header.opcode.operation;
    return {
        .operation =
            is_atomic(operation) ? Operation::atomic_acknowledge : Operation::read_response,
        .psn = psn,
        .msn = state_.msn,
        .address = header.virtual_address,
        .key = header.rkey,
        .length = operation == Operation::read ? header.dma_length : 0,
        .lands_held_writes = operation == Operation::read || operation == Operation::flush,
        .arrived = adapter_.environment.now,
    };
}

// A READ, an atomic, a FLUSH or an ATOMIC WRITE: one packet, which gets a response and not an ACK.
Responder::Outcome Responder::execute_with_response(const wire::Packet& request) {
    const wire::Header& header = request.header;
    // The limit is rounded up to a power of two. Responses to duplicates do not count towards it.
    const size_t most = qp_.attributes.max_dest_rd_atomic == 0
                            ? 0
                            : std::bit_ceil(qp_.attributes.max_dest_rd_atomic);
    const size_t queued = state_.responses.size();
    if (queued >= most && queued - state_.duplicate_responses() >= most) {
        return Outcome::invalid_request;
    }
    const pcie::MessageTiming timing = pcie::next_timing(adapter_.environment, state_.flow);
    Response response = response_to(header, state_.expected_psn);
    Outcome outcome = Outcome::done;
    if (header.opcode.operation == Operation::read) {
        ++counters().rx_read_requests;
        outcome = check_access(header, RDMA_RO_ACCESS_REMOTE_READ);
    } else if (header.opcode.operation == Operation::flush) {
        outcome = check_flush(header);
    } else {
        outcome = execute_atomic(request, response);
    }
    if (outcome == Outcome::done) {
        response.msn = ++state_.msn;
        state_.expected_psn += wire::packets_for(response.length, qp_.attributes.path_mtu);
        ResponseSender(adapter_, qp_).queue(std::move(response), timing);
    }
    return outcome;
}

Responder::Outcome Responder::check_flush(const wire::Header& header) const {
    constexpr uint32_t access = RDMA_RO_ACCESS_REMOTE_FLUSH;
    const Keys& keys = adapter_.keys;
    const bool allowed = header.flush_level == flush_whole_region
                             ? keys.allows_whole(qp_.user(), header.rkey, access)
                             : keys.resolve(qp_.user(), header.rkey, header.virtual_address,
                                            header.dma_length, access)
                                   .has_value();
    return allowed && header.flush_type == flush_global ? Outcome::done : Outcome::access_error;
}

// Rule 12: the atomic's DMA read lands all earlier writes, and its store lands before any later
// write is issued. An ATOMIC WRITE shares the checks here, but is only a strict write.
Responder::Outcome Responder::execute_atomic(const wire::Packet& request, Response& response) {
    const wire::Header& header = request.header;
    const bool store_only = header.opcode.operation == Operation::atomic_write;
    const uint32_t access = store_only ? RDMA_RO_ACCESS_REMOTE_WRITE : RDMA_RO_ACCESS_REMOTE_ATOMIC;
    constexpr size_t word = sizeof(uint64_t);
    if ((qp_.attributes.access & access) == 0 || header.virtual_address % word != 0 ||
        (store_only && header.dma_length != word)) {
        return Outcome::invalid_request;
    }
    const auto extent =
        adapter_.keys.resolve(qp_.user(), header.rkey, header.virtual_address, word, access);
    if (!extent) {
        return Outcome::access_error;
    }
    const uint64_t address = extent->bus_address(0);
    // A zero-based window can be aligned in its own addresses, and not in memory.
    if (address % word != 0) {
        return Outcome::invalid_request;
    }
    ++counters().rx_atomic_requests;
    if (store_only) {
        adapter_.pcie.write_control(address, request.payload);
        return Outcome::done;
    }
    const bool relaxed = extent->target().relaxed();
    if (!adapter_.pcie.read_for_atomic(address, response.value, relaxed)) {
        return Outcome::operation_error;
    }
    if (header.opcode.operation == Operation::fetch_add) {
        adapter_.pcie.write_atomic(address, response.value + header.swap_or_add, relaxed,
                                   qp_.number);
    } else if (response.value == header.compare) {
        adapter_.pcie.write_atomic(address, header.swap_or_add, relaxed, qp_.number);
    }
    if (state_.atomic_results.size() == RDMA_RO_MAX_READS) {
        state_.atomic_results.pop();
    }
    state_.atomic_results.push({response.psn, response.value});
    return Outcome::done;
}

} // namespace rdma_ro::transport
