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

// What MODIFY_QP sets.
struct QpAttributes {
    Path path;
    uint32_t dest_qpn = 0;
    uint32_t qkey = 0;
    uint32_t path_mtu = wire::max_payload;
    uint32_t access = 0;
    uint8_t timeout = 0;
    uint8_t retry_count = 0;
    uint8_t rnr_retry = 0;
    uint8_t min_rnr_timer = 0;
    uint8_t max_rd_atomic = 0;
    uint8_t max_dest_rd_atomic = 0;

    bool are_valid() const {
        constexpr uint32_t rights =
            RDMA_RO_ACCESS_REMOTE_WRITE | RDMA_RO_ACCESS_REMOTE_READ | RDMA_RO_ACCESS_REMOTE_ATOMIC;
        return std::has_single_bit(path_mtu) && path_mtu >= 256 && path_mtu <= wire::max_payload &&
               dest_qpn <= wire::number_mask && (access & ~rights) == 0 && timeout < 32 &&
               min_rnr_timer < 32 && retry_count < 8 && rnr_retry < 8 &&
               max_rd_atomic <= RDMA_RO_MAX_READS && max_dest_rd_atomic <= RDMA_RO_MAX_READS;
    }

    // 4.096 us times a power of two, where code 0 means for ever (IBTA 9.7.6.1.3).
    Time ack_timeout() const { return timeout == 0 ? never : Time{4096} << timeout; }
};

struct QueuePair {
    uint32_t number;
    rdma_ro_qp_type type;
    bool privileged;
    uint32_t pd;
    uint32_t send_cq;
    uint32_t receive_cq;
    std::optional<uint32_t> srq;
    uint32_t doorbell_page;
    WorkRing send_ring;
    ReceiveQueue receives;
    bool has_bound_windows = false;

    rdma_ro_qp_state state = RDMA_RO_QPS_RESET;
    QpAttributes attributes;
    bool owes_drained_event = false;
    bool owes_last_wqe_event = false;

    RequesterState requester;
    ResponderState responder;
    CongestionState congestion;
    Fifo<LateCompletion> late_sends;
    Fifo<LateCompletion> late_receives;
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
