// SPDX-License-Identifier: GPL-2.0-or-later
// A queue pair in the migration stream, with its work in flight.
#include "migration/serializer.h"

namespace rdma_ro::migration {

using namespace objects;

namespace {

void describe_timing(Archive& archive, pcie::MessageTiming& timing) {
    Message& message = timing.message;
    archive.plain(timing.data_delay, timing.fetch_delay, timing.completion_delay,
                  timing.blocking_time, timing.rank, message.flow, message.number, message.qpn);
    archive.flags(timing.head_first);
    archive.choice(message.kind, Message::Kind::none, Message::Kind::atomic);
}

void describe_attributes(Archive& archive, QpAttributes& attributes) {
    describe_path(archive, attributes.path);
    archive.plain(attributes.dest_qpn, attributes.qkey, attributes.path_mtu, attributes.access,
                  attributes.timeout, attributes.retry_count, attributes.rnr_retry,
                  attributes.min_rnr_timer, attributes.max_rd_atomic,
                  attributes.max_dest_rd_atomic);
}

// A WQE is stored as the guest wrote it, and is decoded and checked again when it is loaded.
void describe_request(Archive& archive, OutstandingRequest& request, const QueuePair& qp) {
    rdma_ro_status status = request.status;
    std::vector<uint8_t> entry = archive.loading() ? std::vector<uint8_t>() : request.encode();
    archive.choice(status, RDMA_RO_WC_SUCCESS, RDMA_RO_WC_RNR_RETRY_EXCEEDED);
    archive.plain(request.index);
    archive.list(entry, SendRequest::shape.max_stride);
    if (archive.loading()) {
        require(entry.size() >= sizeof request.wqe, "a send request is cut short");
        request = {SendRequest::decode(entry, request.index, qp.type, qp.privileged)};
        request.status = status == RDMA_RO_WC_SUCCESS ? request.status : status;
    }
    describe_timing(archive, request.timing);
    archive.plain(request.not_before, request.first_psn, request.end_psn);
    archive.flags(request.started);
}

void describe_requester(Archive& archive, QueuePair& qp) {
    RequesterState& state = qp.requester;
    archive.plain(state.flow.id, state.flow.messages, state.unacked_psn, state.next_psn,
                  state.unsent_psn, state.retries, state.rnr_retries, state.ack_deadline,
                  state.rnr_wait_until, state.read_wait_until);
    archive.flags(state.retrying);
    state.cursor = archive.count(state.cursor, max_requests);
    archive.list(state.requests, max_requests, [&](Archive&, OutstandingRequest& request) {
        describe_request(archive, request, qp);
        if (archive.loading() && request.started && request.awaits_response()) {
            ++state.responses_awaited;
        }
    });
}

void describe_inbound_message(Archive& archive, InboundMessage& message) {
    archive.choice(message.operation, wire::Operation::send, wire::Operation::write);
    describe_timing(archive, message.timing);
    archive.plain(message.address, message.key, message.length, message.received);
}

void describe_response(Archive& archive, Response& response) {
    bool atomic = response.operation == wire::Operation::atomic_acknowledge;
    archive.flags(atomic, response.duplicate, response.lands_held_writes);
    response.operation =
        atomic ? wire::Operation::atomic_acknowledge : wire::Operation::read_response;
    archive.choice(response.stage, Response::Stage::some_lines, Response::Stage::sending);
    archive.plain(response.psn, response.msn, response.value, response.address, response.key,
                  response.length, response.sent, response.line_choice, response.arrived,
                  response.delay);
    archive.list(response.fetched, Response::shuffled_bytes);
}

void describe_responder(Archive& archive, QueuePair& qp) {
    ResponderState& state = qp.responder;
    archive.plain(state.flow.id, state.flow.messages, state.expected_psn, state.msn);
    archive.flags(state.nak_outstanding, state.established);
    archive.optional(state.message, describe_inbound_message);
    archive.optional(state.receive, describe_receive_request);
    archive.list(state.responses, max_responses, describe_response);
    archive.optional(state.acknowledgement, [&](Archive&, Acknowledgement& acknowledgement) {
        archive.plain(acknowledgement.psn, acknowledgement.syndrome);
    });
    archive.list(state.atomic_results, RDMA_RO_MAX_READS,
                 [&](Archive&, AtomicResult& result) { archive.plain(result.psn, result.value); });
}

void describe_congestion(Archive& archive, CongestionState& state) {
    archive.plain(state.rate, state.target, state.alpha, state.period_start, state.quiet_periods,
                  state.next_packet, state.next_cnp);
    archive.flags(state.last_was_response);
}

void describe_late_completion(Archive& archive, LateCompletion& completion) {
    archive.plain(completion.cqe, completion.due);
    archive.flags(completion.solicited);
}

} // namespace

void Serializer::queue_pair(QueuePair& qp) {
    archive_.choice(qp.type, RDMA_RO_QP_RC, RDMA_RO_QP_UD);
    archive_.choice(qp.state, RDMA_RO_QPS_RESET, RDMA_RO_QPS_ERROR);
    archive_.flags(qp.privileged, qp.has_bound_windows, qp.owes_drained_event,
                   qp.owes_last_wqe_event);
    archive_.plain(qp.pd, qp.send_cq, qp.receive_cq, qp.doorbell_page, qp.schedule.rounds);
    archive_.optional(qp.srq, as_plain);

    work_ring(qp.send_ring);
    if (!qp.srq) {
        receive_queue(qp.receives);
    }
    describe_attributes(archive_, qp.attributes);
    describe_requester(archive_, qp);
    describe_responder(archive_, qp);
    describe_congestion(archive_, qp.congestion);
    archive_.list(qp.late_sends, max_late_completions, describe_late_completion);
    archive_.list(qp.late_receives, max_late_completions, describe_late_completion);
}

} // namespace rdma_ro::migration
