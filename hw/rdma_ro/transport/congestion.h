// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "objects/adapter.h"

namespace rdma_ro::transport {

// DCQCN for one queue pair: the receiver of marked packets tells their sender, who slows down.
// docs/congestion.md has the algorithm.
class Congestion {
public:
    Congestion(objects::Adapter& adapter, objects::QueuePair& qp)
        : adapter_(adapter), qp_(qp), state_(qp.congestion) {}

    // The notification point: a packet has arrived with an ECN mark, and may draw a CNP.
    void handle_ecn_mark(const wire::Packet& packet);

    // The reaction point: a congestion notification packet (CNP) has arrived.
    void handle_cnp();
    // Restarts the period. The QP sent nothing while it waited for the ACK, so the lack of CNPs in
    // that time is no reason to raise the rate.
    void note_timeout() { state_.period_start = now(); }
    bool limits() const { return state_.rate != 0; }

    // True if the next packet is not due, in which case the queue pair is woken in time.
    bool must_wait() { return limits() && wait_for_slot(); }

    // Requests and responses share the rate, and take turns so that neither starves.
    bool requests_go_first() const { return limits() && state_.last_was_response; }

    void note_sent(const wire::Header& header, size_t payload_size) {
        if (limits()) {
            state_.last_was_response = header.opcode.is_response();
            pace(payload_size);
        }
    }

private:
    bool wait_for_slot();
    void pace(size_t payload_size);
    void recover();
    void end_quiet_period();
    void record(Time time, double rate) const;

    const RdmaRoCongestionSettings& settings() const {
        return adapter_.environment.settings.congestion;
    }
    Time now() const { return adapter_.environment.now; }

    objects::Adapter& adapter_;
    objects::QueuePair& qp_;
    objects::CongestionState& state_;
};

} // namespace rdma_ro::transport
