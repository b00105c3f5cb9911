// SPDX-License-Identifier: GPL-2.0-or-later
// What the transport remembers about one queue pair. It is plain data.
#pragma once

#include <optional>

#include "base/fifo.h"
#include "objects/receive_queue.h"
#include "objects/send_request.h"
#include "wire/packet.h"

namespace rdma_ro::objects {

// A packet sequence number that never wraps. The wire carries its low 24 bits.
using Psn = uint64_t;

// For each work queue, inside the device at one time.
constexpr size_t max_requests = 128;
constexpr size_t max_late_completions = 256;

// A send work request, from its fetch to its completion.
struct OutstandingRequest : SendRequest {
    pcie::MessageTiming timing;
    Time not_before = 0;
    bool started = false;
    Psn first_psn = 0;
    Psn end_psn = 0;
};

struct RequesterState {
    pcie::MessageFlow flow;
    Fifo<OutstandingRequest> requests;
    size_t cursor = 0; // the request that next_psn belongs to

    Psn unacked_psn = 0; // unacked_psn <= next_psn <= unsent_psn
    Psn next_psn = 0;    // goes back on a retry
    Psn unsent_psn = 0;
    uint32_t responses_awaited = 0;

    uint8_t retries = 0; // both since the last progress
    uint8_t rnr_retries = 0;
    bool retrying = false;
    Time ack_deadline = never;
    Time rnr_wait_until = 0;
    Time read_wait_until = 0;
};

// A SEND or WRITE between its first packet and its last.
struct InboundMessage {
    wire::Operation operation;
    pcie::MessageTiming timing;
    uint64_t address = 0;
    uint32_t key = 0;
    uint32_t length = 0;
    uint32_t received = 0;
};

// The answer to a READ, an atomic, a FLUSH or an ATOMIC WRITE.
struct Response {
    wire::Operation operation = wire::Operation::read_response;
    Psn psn = 0; // of its next packet
    bool duplicate = false;
    uint32_t msn = 0;
    uint64_t value = 0;

    uint64_t address = 0;
    uint32_t key = 0;
    uint32_t length = 0;
    uint32_t sent = 0;
    bool reads = false; // even with no length, it lands what is held

    // A late READ fetches some of its first lines, pauses, and then fetches the others.
    enum class Stage : uint8_t { some_lines, other_lines, sending };
    static constexpr uint32_t shuffled_bytes = 4 * wire::max_payload; // the rest follows in order
    Stage stage = Stage::sending;
    uint64_t line_choice = 0;
    Time arrived = 0;
    Time delay = 0;
    std::vector<uint8_t> fetched;
};

struct Acknowledgement {
    Psn psn;
    uint8_t syndrome;
};

struct AtomicResult {
    Psn psn = 0;
    uint64_t value = 0;
};

struct ResponderState {
    pcie::MessageFlow flow;
    Psn expected_psn = 0;
    uint32_t msn = 0;
    bool nak_outstanding = false; // one for each gap
    bool established = false;
    std::optional<InboundMessage> message;
    std::optional<ReceiveRequest> receive;
    Fifo<Response> responses;
    std::optional<Acknowledgement> acknowledgement; // follows the responses
    Fifo<AtomicResult> atomic_results;              // to answer a repeat without executing it
    // These three are not migrated, which costs one retry at most.
    bool latest_carried_data = false;
    std::optional<Time> unanswered_since; // of a repeated SEND or WRITE
    std::optional<Psn> refused_duplicate; // the latest of a READ that has lost its key
};

struct CongestionState {
    double rate = 0; // in Mb/s, like the target; 0 while there is no limit
    double target = 0;
    double alpha = 1;
    Time period_start = 0;
    uint32_t quiet_periods = 0;
    Time next_packet = 0;
    bool last_was_response = false;
    Time next_cnp = 0;
};

struct LateCompletion {
    rdma_ro_cqe cqe{};
    bool solicited = false;
    Time due = 0;
};

struct Schedule {
    bool ready = false;
    bool waits_for_link = false;
    bool delayed = false;
    Time timer = never;
    uint64_t turns = 0;
};

} // namespace rdma_ro::objects
