// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "objects/page_list.h"

namespace rdma_ro::objects {

// The device's copy of a send WQE. Everything except its keys has been checked, and `status` has
// the result.
struct SendRequest {
    static constexpr Ring::Shape shape{RDMA_RO_MAX_QUEUE_DEPTH, 64, 1024};

    rdma_ro_send_wqe wqe{};
    uint32_t index = 0;
    uint32_t length = 0;
    rdma_ro_status status = RDMA_RO_WC_SUCCESS;
    std::vector<rdma_ro_sge> sges;
    std::vector<uint8_t> inline_data;

    static SendRequest fetch(pcie::Engine& pcie, WorkRing& ring, rdma_ro_qp_type type,
                             bool privileged);
    // `entry` is a copy of one slot of the ring. It must be at least as long as rdma_ro_send_wqe.
    static SendRequest decode(Bytes entry, uint32_t index, rdma_ro_qp_type type, bool privileged);
    std::vector<uint8_t> encode() const;

    bool has(rdma_ro_send_flag flag) const { return (wqe.flags & flag) != 0; }
    bool is_send() const { return wqe.opcode <= RDMA_RO_OP_SEND_INVALIDATE; }
    bool is_send_or_write() const { return wqe.opcode <= RDMA_RO_OP_WRITE_IMMEDIATE; }
    bool is_atomic() const {
        return wqe.opcode == RDMA_RO_OP_COMPARE_SWAP || wqe.opcode == RDMA_RO_OP_FETCH_ADD;
    }
    bool is_local() const { return wqe.opcode >= RDMA_RO_OP_FAST_REGISTER; }
    // A READ, an atomic, a FLUSH or an ATOMIC WRITE: a plain ACK does not complete it.
    bool awaits_response() const { return !is_send_or_write() && !is_local(); }
};

} // namespace rdma_ro::objects
