// SPDX-License-Identifier: GPL-2.0-or-later
// What the transport remembers about one queue pair (QP). It is plain data: transport/ acts on it.
//
// "Late" always means late on purpose: the seed has chosen to delay a step of some message. See
// pcie/policy.h.
#pragma once

#include <optional>

#include "base/fifo.h"
#include "objects/receive_queue.h"
#include "objects/send_request.h"
#include "wire/packet.h"

namespace rdma_ro::objects {

// A packet sequence number (PSN) that never wraps. The BTH carries its low 24 bits.
using Psn = uint64_t;

// The most send WQEs that the device has fetched from one QP and not completed.
constexpr size_t max_requests = 128;
// The most responses that wait to be sent: RDMA_RO_MAX_READS for new requests, and the same number
// for duplicate requests.
constexpr size_t max_responses = 2 * RDMA_RO_MAX_READS;
// The most CQEs of one work queue that can be late. One more makes the oldest go out early.
constexpr size_t max_late_completions = 256;

// A send WQE, from its fetch to its completion.
struct OutstandingRequest : SendRequest {
    // Which of its steps are late.
    pcie::MessageTiming timing;
    // Its source buffer is not read before this time.
    Time not_before = 0;
    // It has been given its PSNs. Or it sends no packet (a bind, a local invalidate or a fast
    // registration), and has been executed.
    bool started = false;
    // The PSN of its first packet.
    Psn first_psn = 0;
    // The PSN after its last packet. A READ takes one PSN for each packet of its response.
    Psn end_psn = 0;
};

// The side of a QP that sends requests and receives ACKs and responses (IBTA 9.7.6).
struct RequesterState {
    // Counts the requests, for the seed's choices about each.
    pcie::MessageFlow flow;
    // Oldest first. Those that have started come before those that have not.
    Fifo<OutstandingRequest> requests;
    // The index of the request that next_psn belongs to, or requests.size() if all are sent.
    size_t cursor = 0;

    // The oldest PSN that the responder has not acknowledged.
    Psn unacked_psn = 0;
    // The PSN of the next packet to send. A retry moves it back to unacked_psn.
    Psn next_psn = 0;
    // The lowest PSN that was never sent.
    Psn unsent_psn = 0;
    // How many READs, atomics, FLUSHes and ATOMIC WRITEs have started and not completed.
    // max_rd_atomic limits them, and a fenced request waits for them.
    uint32_t responses_awaited = 0;

    // Retries after a timeout or a sequence error, since unacked_psn advanced or an RNR NAK came.
    uint8_t retries = 0;
    // Retries after an RNR NAK, since unacked_psn last advanced.
    uint8_t rnr_retries = 0;
    // A retry has begun and nothing has been acknowledged since, so further signs of the same loss
    // are ignored.
    bool retrying = false;
    // When the local ACK timeout expires. It is `never` while no packet awaits an ACK.
    Time ack_deadline = never;
    // After an RNR NAK, nothing is sent before this time.
    Time rnr_wait_until = 0;
    // While the QP puts off a DMA read because of MessageTiming::blocking_time, the latest time
    // until which it does so. Otherwise 0.
    Time read_wait_until = 0;
};

// A SEND or WRITE at the responder, between its first packet and its last.
struct InboundMessage {
    // Either send or write.
    wire::Operation operation;
    // Which of its steps are late.
    pcie::MessageTiming timing;
    // A WRITE's virtual address, from the RETH of its first packet.
    uint64_t address = 0;
    // A WRITE's rkey. It is checked again for each packet.
    uint32_t key = 0;
    // A WRITE's total length.
    uint32_t length = 0;
    // How many bytes of payload have arrived.
    uint32_t received = 0;
};

// The response to a READ, an atomic, a FLUSH or an ATOMIC WRITE, until its last packet is sent.
struct Response {
    // Either atomic_acknowledge or read_response. FLUSH and ATOMIC WRITE get an empty READ
    // response.
    wire::Operation operation = wire::Operation::read_response;
    // The PSN of its next packet.
    Psn psn = 0;
    // It answers a duplicate of a request that has been executed before.
    bool duplicate = false;
    // The MSN for its AETH.
    uint32_t msn = 0;
    // What an atomic found in memory.
    uint64_t value = 0;

    // A READ's virtual address.
    uint64_t address = 0;
    // A READ's rkey. It is checked again for each packet.
    uint32_t key = 0;
    // A READ's total length; 0 for the other operations.
    uint32_t length = 0;
    // How many of those bytes have been sent.
    uint32_t sent = 0;
    // It answers a READ or a FLUSH, and so lands all held writes, even if its length is 0.
    bool lands_held_writes = false;

    // A late READ fetches about half of its 64-byte lines, pauses, fetches the others, and then
    // sends them. So it can mix old and new data, as in row 25 of the litmus table.
    enum class Stage : uint8_t { some_lines, other_lines, sending };
    // Only the first 16 KiB are fetched in that way. The rest follow in order.
    static constexpr uint32_t shuffled_bytes = 4 * wire::max_mtu;
    // What a late READ does next. Every other response starts at `sending`.
    Stage stage = Stage::sending;
    // The seed that decides which lines are fetched first.
    uint64_t line_choice = 0;
    // When the request arrived.
    Time arrived = 0;
    // How long after `arrived` a late READ fetches its other lines. It fetches the first lines half
    // way there. If that fetch runs late, this is raised to keep the pause between the two.
    Time delay = 0;
    // The lines that a late READ has fetched, each at its own offset.
    std::vector<uint8_t> fetched;
};

// An ACK or a NAK that is yet to be sent.
struct Acknowledgement {
    // The last PSN that an ACK covers, or the one that a NAK refuses.
    Psn psn;
    // For the AETH; see wire::syndrome.
    uint8_t syndrome;
};

// An atomic that has been executed.
struct AtomicResult {
    // The PSN of its request.
    Psn psn = 0;
    // What it found in memory.
    uint64_t value = 0;
};

// The side of a QP that executes its peer's requests (IBTA 9.7.4).
struct ResponderState {
    // Counts the messages, for the seed's choices about each.
    pcie::MessageFlow flow;
    // The ePSN: the PSN of the next new request. A lower one is a duplicate, a higher one a gap.
    Psn expected_psn = 0;
    // The message sequence number (MSN): how many requests have been executed to their end.
    uint32_t msn = 0;
    // A NAK for expected_psn has been queued. Later packets are dropped without another one.
    bool nak_outstanding = false;
    // The event "communication established" has been raised, for the first packet in RTR.
    bool established = false;
    // The SEND or WRITE whose last packet has yet to arrive.
    std::optional<InboundMessage> message;
    // The receive WQE that has been taken from its queue and not yet completed.
    std::optional<ReceiveRequest> receive;
    // In the order of their PSNs.
    Fifo<Response> responses;
    // It is sent after all of `responses`. A newer one replaces it, which coalesces ACKs.
    std::optional<Acknowledgement> acknowledgement;
    // The results of the last RDMA_RO_MAX_READS atomics. A duplicate gets the same result, and is
    // not executed again.
    Fifo<AtomicResult> atomic_results;

    // The last three fields choose how to answer a duplicate request.

    // The latest new request was a SEND or a WRITE, so it is safe to ACK a duplicate with the
    // latest PSN. Responder::acknowledge_duplicate() says why that matters.
    bool latest_was_send_or_write = false;
    // When a duplicate SEND or WRITE was first left without an ACK, in the expectation that the
    // response to a duplicate READ would acknowledge it.
    std::optional<Time> unanswered_since;
    // The PSN of the latest duplicate READ that was dropped because its rkey is no longer valid.
    std::optional<Psn> refused_duplicate;

    size_t duplicate_responses() const {
        size_t count = 0;
        for (size_t i = 0; i < responses.size(); ++i) {
            count += responses[i].duplicate ? 1 : 0;
        }
        return count;
    }
};

// DCQCN's variables. docs/congestion.md has the algorithm.
struct CongestionState {
    // The current rate (Rc) in Mb/s, or 0 while the QP is not limited.
    double rate = 0;
    // The target rate (Rt) in Mb/s, which `rate` climbs back to.
    double target = 0;
    // The estimate of congestion, from 0 to 1. A CNP cuts the rate by alpha / 2.
    double alpha = 1;
    // When the current period of recovery began.
    Time period_start = 0;
    // How many whole periods have passed since the last CNP.
    uint32_t quiet_periods = 0;
    // When the rate allows the next packet.
    Time next_packet = 0;
    // The last paced packet was a response, so requests go first in the next turn.
    bool last_was_response = false;
    // As a receiver, the QP sends no CNP before this time.
    Time next_cnp = 0;
};

// A CQE that is late, or that waits behind one that is.
struct LateCompletion {
    // Filled in, except for the QP number, the timestamp and the valid mark, which are set at
    // issue.
    rdma_ro_cqe cqe{};
    // The message had the solicited event bit.
    bool solicited = false;
    // It is not issued before this time.
    Time due = 0;
};

// Where a QP stands in the Scheduler's lists. Only the Scheduler changes the first four fields.
struct Schedule {
    // It has a turn coming, in this round or the next.
    bool ready = false;
    // It gets a turn when the link has room again.
    bool waits_for_link = false;
    // It has work that is late, which a control verb must run first (rule 14).
    bool delayed = false;
    // When it is woken next.
    Time timer = never;
    // How many of the Scheduler's rounds it has been in. With the seed, this gives its place in the
    // next round.
    uint64_t rounds = 0;
};

} // namespace rdma_ro::objects
