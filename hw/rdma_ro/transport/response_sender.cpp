// SPDX-License-Identifier: GPL-2.0-or-later
#include "transport/response_sender.h"

#include "transport/completions.h"
#include "transport/congestion.h"

namespace rdma_ro::transport {

using namespace objects;

namespace {

using Stage = Response::Stage;

constexpr uint32_t line_size = 64;
constexpr unsigned undelayed_packets = 512;

} // namespace

// The peer's ACK timeout is not known, but most programs set the same at both ends.
Time ResponseSender::longest_delay() const {
    return std::min(max_silence, qp_.attributes.ack_timeout() / 4);
}

void ResponseSender::queue(Response response, const pcie::MessageTiming& timing) {
    if (timing.fetch_delay > 0 && response.length > 0) {
        response.stage = Stage::some_lines;
        response.delay = std::min(timing.fetch_delay, longest_delay());
        response.line_choice = timing.rank;
    }
    assert(state_.responses.size() < max_responses);
    state_.responses.push(std::move(response));
    adapter_.scheduler.wake(qp_);
}

void ResponseSender::restart_from(Response response) {
    Fifo<Response>& responses = state_.responses;
    const auto end_of = [&](const Response& queued) {
        return queued.psn + wire::packets_for(queued.length - queued.sent, qp_.attributes.path_mtu);
    };
    while (!responses.empty() && end_of(responses.back()) > response.psn) {
        responses.drop_back();
    }
    if (responses.size() < RDMA_RO_MAX_READS) {
        queue(std::move(response), {});
    }
}

void ResponseSender::take_turn() {
    unsigned sent = 0;
    while (sent < burst_packets && send_next_packet(Urgency::normal)) {
        ++sent;
    }
    if (sent == burst_packets) {
        adapter_.scheduler.wake(qp_);
    }
    if (qp_.can_receive() && state_.responses.empty() && state_.acknowledgement &&
        !adapter_.scheduler.wait_for_link(qp_, qp_.attributes.path, true)) {
        send_acknowledgement(*std::exchange(state_.acknowledgement, std::nullopt));
    }
}

void ResponseSender::send_without_delay() {
    for (unsigned n = 0; n < undelayed_packets && send_next_packet(Urgency::urgent); ++n) {
    }
}

void ResponseSender::end_with_nak(Psn psn, uint8_t syndrome) {
    send_without_delay();
    fail(psn, syndrome);
}

void ResponseSender::fail(Psn psn, uint8_t syndrome) {
    send_acknowledgement({psn, syndrome});
    enter_error_state(adapter_, qp_);
}

// For a duplicate READ whose rkey is no longer valid. The network may have duplicated it, and the
// program may rightly have invalidated the key since. Soft-RoCE takes even such a stale NAK as
// fatal, so the first time the READ is only dropped. A requester that does need the data asks
// again, and then gets the NAK.
void ResponseSender::refuse_duplicate(Psn psn) {
    if (state_.refused_duplicate && psn <= *state_.refused_duplicate) {
        send_acknowledgement({psn, wire::syndrome::access_error});
    } else {
        state_.refused_duplicate = psn;
    }
}

// For flush-before-ack. It applies to responses and NAKs too, since they also acknowledge the
// requests before them.
void ResponseSender::flush_if_asked() {
    if (adapter_.environment.settings.flush_before_ack) {
        adapter_.pcie.land_held_writes();
    }
}

void ResponseSender::send_acknowledgement(Acknowledgement acknowledgement) {
    flush_if_asked();
    adapter_.port.send(qp_.attributes.path, {.opcode = {.operation = wire::Operation::acknowledge},
                                             .dest_qpn = qp_.attributes.dest_qpn,
                                             .psn = static_cast<uint32_t>(acknowledgement.psn),
                                             .syndrome = acknowledgement.syndrome,
                                             .msn = state_.msn});
}

bool ResponseSender::read(const Response& response, uint32_t offset, Buffer into) {
    if (into.empty()) {
        return !response.lands_held_writes || adapter_.pcie.read(0, into);
    }
    const auto extent = adapter_.keys.resolve(qp_.user(), response.key, response.address + offset,
                                              into.size(), RDMA_RO_ACCESS_REMOTE_READ);
    return extent && (qp_.attributes.access & RDMA_RO_ACCESS_REMOTE_READ) != 0 &&
           read_extent(adapter_.pcie, *extent, into, pcie::ReadFor::responder);
}

// Read requests for the lines of one READ may pass each other (PCIe 2.4.1, B3).
bool ResponseSender::fetch_lines(Response& response, Stage stage) {
    response.fetched.resize(std::min(response.length, Response::shuffled_bytes));
    const auto extent = adapter_.keys.resolve(qp_.user(), response.key, response.address,
                                              response.fetched.size(), RDMA_RO_ACCESS_REMOTE_READ);
    for (size_t offset = 0; extent && offset < response.fetched.size();) {
        const uint64_t address = extent->bus_address(offset);
        const size_t size =
            std::min(response.fetched.size() - offset, line_size - address % line_size);
        if ((mix(response.line_choice, offset) % 2 == 0) == (stage == Stage::some_lines) &&
            !adapter_.pcie.read(address, Buffer(response.fetched).subspan(offset, size),
                                pcie::ReadFor::responder)) {
            return false;
        }
        offset += size;
    }
    return extent.has_value();
}

// True if the response is not to be sent yet. It also takes a late READ through its first fetch.
bool ResponseSender::waits(Response& response) {
    Scheduler& scheduler = adapter_.scheduler;
    const Time latest = response.arrived + longest_delay();
    if (response.lands_held_writes &&
        scheduler.delay_until(qp_, std::min(adapter_.pcie.blocked_until(), latest))) {
        return true;
    }
    if (response.stage == Stage::some_lines) {
        if (scheduler.delay_until(qp_, response.arrived + response.delay / 2)) {
            return true;
        }
        response.stage =
            fetch_lines(response, Stage::some_lines) ? Stage::other_lines : Stage::sending;
        // The pause between the two fetches starts now. Counted from the arrival, it would be lost
        // whenever the timer fires late.
        response.delay = adapter_.environment.now - response.arrived + response.delay / 2;
    }
    return response.stage == Stage::other_lines &&
           scheduler.delay_until(qp_, response.arrived + response.delay);
}

bool ResponseSender::send_next_packet(Urgency urgency) {
    const bool urgent = urgency == Urgency::urgent;
    if (!qp_.can_receive() || state_.responses.empty()) {
        return false;
    }
    Response& response = state_.responses.front();
    Congestion congestion(adapter_, qp_);
    if ((!urgent && (waits(response) || congestion.must_wait())) ||
        adapter_.scheduler.wait_for_link(qp_, qp_.attributes.path,
                                         urgent || response.length == 0)) {
        return false;
    }
    // If the key refuses the other lines, the fetched ones are dropped. The ordinary read below
    // then meets the same error, and reports it.
    const Stage stage = std::exchange(response.stage, Stage::sending);
    if (response.sent == 0 && !(stage == Stage::other_lines && fetch_lines(response, stage))) {
        response.fetched.clear();
    }

    flush_if_asked();
    const uint32_t size = std::min(qp_.attributes.path_mtu, response.length - response.sent);
    const bool last = response.sent + size == response.length;
    const wire::Header header{
        .opcode = {.operation = response.operation, .first = response.sent == 0, .last = last},
        .dest_qpn = qp_.attributes.dest_qpn,
        .psn = static_cast<uint32_t>(response.psn),
        .syndrome = wire::syndrome::ack,
        .msn = response.msn,
        .original_data = response.value};
    const bool sent = adapter_.port.send(qp_.attributes.path, header, size, [&](Buffer payload) {
        if (response.sent >= response.fetched.size()) {
            return read(response, response.sent, payload);
        }
        std::copy_n(&response.fetched[response.sent], size, payload.begin());
        return true;
    });
    if (!sent && !response.duplicate) {
        adapter_.raise(RDMA_RO_EVENT_QP_ACCESS, qp_.number);
        fail(response.psn, wire::syndrome::access_error);
        return false;
    }
    if (!sent) {
        refuse_duplicate(response.psn);
    }
    congestion.note_sent(header, size);
    response.sent += size;
    ++response.psn;
    if (last || !sent) {
        state_.responses.pop();
    }
    return true;
}

} // namespace rdma_ro::transport
