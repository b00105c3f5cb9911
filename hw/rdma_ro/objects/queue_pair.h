// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "objects/keys.h"
#include "objects/transport_state.h"

namespace rdma_ro::objects {

// A route, and whether it leads back to this adapter.
struct Path {
    wire::Route route;
    bool loops_back = false;
};

struct AddressHandle {
    uint32_t pd;
    Path path;
};

// What MODIFY_QP sets. Each means the same as its namesake in ibv_qp_attr.
struct QpAttributes {
    Path path;                         // to the peer; a UD QP uses address handles instead
    uint32_t dest_qpn = 0;             // the peer's QP
    uint32_t qkey = 0;                 // the Q_Key that a datagram must carry
    uint32_t path_mtu = wire::max_mtu; // in bytes
    uint32_t access = 0;               // the operations that the peer may request
    uint8_t timeout = 0;               // the local ACK timeout, coded; see ack_timeout()
    uint8_t retry_count = 0;           // retries after a timeout or a sequence error
    uint8_t rnr_retry = 0;             // retries after an RNR NAK; 7 means for ever
    uint8_t min_rnr_timer = 0;         // the coded wait that this QP's RNR NAKs ask for
    uint8_t max_rd_atomic = 0;         // READs and atomics outstanding, as requester
    uint8_t max_dest_rd_atomic = 0;    // the same, as responder

    bool are_valid() const {
        constexpr uint32_t rights =
            RDMA_RO_ACCESS_REMOTE_WRITE | RDMA_RO_ACCESS_REMOTE_READ | RDMA_RO_ACCESS_REMOTE_ATOMIC;
        return std::has_single_bit(path_mtu) && path_mtu >= 256 && path_mtu <= wire::max_mtu &&
               dest_qpn <= wire::number_mask && (access & ~rights) == 0 && timeout < 32 &&
               min_rnr_timer < 32 && retry_count < 8 && rnr_retry < 8 &&
               max_rd_atomic <= RDMA_RO_MAX_READS && max_dest_rd_atomic <= RDMA_RO_MAX_READS;
    }

    // 4.096 us times a power of two, where code 0 means for ever (IBTA 9.7.6.1.3).
    Time ack_timeout() const { return timeout == 0 ? never : Time{4096} << timeout; }
};

struct QueuePair {
    uint32_t number;                // the QPN
    rdma_ro_qp_type type;           // RC, UC or UD
    bool privileged;                // it is the kernel's, and may register memory by work request
    uint32_t pd;                    // its protection domain
    uint32_t send_cq;               // the CQ for its send queue
    uint32_t receive_cq;            // the CQ for its receives
    std::optional<uint32_t> srq;    // the SRQ that it uses in place of `receives`
    uint32_t doorbell_page;         // the only page from which its doorbells count
    WorkRing send_ring;             // its send queue
    ReceiveQueue receives;          // its own receive queue
    bool has_bound_windows = false; // it has posted a bind, so a reset must look for its windows

    rdma_ro_qp_state state = RDMA_RO_QPS_RESET;
    QpAttributes attributes;
    bool owes_drained_event = false;  // "SQ drained" is raised when the started WQEs are done
    bool owes_last_wqe_event = false; // "last WQE reached" is raised after its receive is flushed

    RequesterState requester;
    ResponderState responder;
    CongestionState congestion;
    Fifo<LateCompletion> late_sends;    // CQEs that have yet to be issued, oldest first
    Fifo<LateCompletion> late_receives; // the same, for receives
    Schedule schedule;

    KeyUser user() const { return {pd, number}; }
    bool can_send() const { return state == RDMA_RO_QPS_RTS || state == RDMA_RO_QPS_SQD; }
    bool can_receive() const { return state >= RDMA_RO_QPS_RTR && state != RDMA_RO_QPS_ERROR; }

    wire::Service service() const {
        if (type == RDMA_RO_QP_RC) {
            return wire::Service::rc;
        }
        return type == RDMA_RO_QP_UC ? wire::Service::uc : wire::Service::ud;
    }
};

} // namespace rdma_ro::objects
