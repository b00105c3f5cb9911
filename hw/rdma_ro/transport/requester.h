// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "transport/memory.h"

namespace rdma_ro::transport {

// The side of a queue pair that carries out its send WQEs (IBTA 9.7.6). It has no state of its own:
// make one for each call. requester.cpp sends requests. requester_responses.cpp handles ACKs, NAKs
// and responses, and retries.
class Requester {
public:
    Requester(objects::Adapter& adapter, objects::QueuePair& qp)
        : adapter_(adapter), qp_(qp), state_(qp.requester) {}

    // Checks the ACK timer, sends up to a burst of packets, and completes the WQEs that are done.
    void take_turn();
    // Takes an ACK, a NAK or a response for an RC queue pair.
    void receive(const wire::Packet& response);
    // Whether the QP is in SQD, and WQEs that had started have yet to complete.
    bool draining() const;

private:
    void transmit();
    bool fetch_requests();
    bool has_started() const;
    bool must_wait_to_read();
    bool may_start(const objects::OutstandingRequest& request);
    void start(objects::OutstandingRequest& request);
    rdma_ro_status execute_locally(const objects::OutstandingRequest& request);
    const objects::Path* path_of(const objects::OutstandingRequest& request) const;
    wire::Header header_for(const objects::OutstandingRequest& request) const;
    bool send_packet(objects::OutstandingRequest& request, bool ends_burst);
    void retire();
    void complete_oldest(rdma_ro_status status);
    void flush();

    bool acknowledge_before(objects::Psn end);
    void advance_to(objects::Psn psn);
    void handle_nak(uint8_t syndrome);
    void handle_response(const wire::Packet& response);
    void check_timeout();
    void restart_timer();
    void retry();
    void go_back_n();

    ScatterList scatter_list(const objects::OutstandingRequest& request) const {
        return {adapter_, qp_.user(), request.sges};
    }
    Time now() const { return adapter_.environment.now; }
    Counters& counters() const { return adapter_.environment.counters; }

    objects::Adapter& adapter_;
    objects::QueuePair& qp_;
    objects::RequesterState& state_;
};

} // namespace rdma_ro::transport
