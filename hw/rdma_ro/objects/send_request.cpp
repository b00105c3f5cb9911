// SPDX-License-Identifier: GPL-2.0-or-later
#include "objects/send_request.h"

#include <array>
#include <cstring>
#include <numeric>

namespace rdma_ro::objects {
namespace {

constexpr uint8_t known_flags =
    RDMA_RO_SEND_SIGNALED | RDMA_RO_SEND_FENCE | RDMA_RO_SEND_SOLICITED | RDMA_RO_SEND_INLINE;

static_assert(sizeof(rdma_ro_send_wqe) + RDMA_RO_MAX_INLINE == SendRequest::shape.max_stride);

bool may_post(uint8_t opcode, rdma_ro_qp_type type, bool privileged) {
    switch (opcode) {
    case RDMA_RO_OP_SEND:
    case RDMA_RO_OP_SEND_IMMEDIATE:
        return true;
    case RDMA_RO_OP_WRITE:
    case RDMA_RO_OP_WRITE_IMMEDIATE:
    case RDMA_RO_OP_LOCAL_INVALIDATE:
    case RDMA_RO_OP_BIND:
        return type != RDMA_RO_QP_UD;
    case RDMA_RO_OP_FAST_REGISTER:
        return type != RDMA_RO_QP_UD && privileged;
    default:
        return type == RDMA_RO_QP_RC;
    }
}

Bytes reserved_bytes(const SendRequest& request, rdma_ro_qp_type type) {
    if (type == RDMA_RO_QP_UD) {
        return request.wqe.datagram.reserved;
    }
    return request.is_local() ? Bytes(request.wqe.map.reserved) : request.wqe.remote.reserved;
}

rdma_ro_status copy_body(SendRequest& request, Bytes body) {
    const size_t count = request.wqe.count;
    if (request.has(RDMA_RO_SEND_INLINE) && request.is_send_or_write()) {
        if (count > body.size()) {
            return RDMA_RO_WC_LOCAL_OPERATION;
        }
        const Bytes data = body.first(count);
        request.inline_data.assign(data.begin(), data.end());
        request.length = request.wqe.count;
        return RDMA_RO_WC_SUCCESS;
    }
    const bool takes_sges =
        request.is_send_or_write() || request.is_atomic() || request.wqe.opcode == RDMA_RO_OP_READ;
    if (!takes_sges) {
        return RDMA_RO_WC_SUCCESS;
    }
    if (request.has(RDMA_RO_SEND_INLINE) || count > RDMA_RO_MAX_SGES ||
        count * sizeof(rdma_ro_sge) > body.size()) {
        return RDMA_RO_WC_LOCAL_OPERATION;
    }
    request.sges.resize(count);
    std::ranges::copy(body.first(count * sizeof(rdma_ro_sge)),
                      reinterpret_cast<uint8_t*>(request.sges.data()));
    const uint64_t length =
        std::accumulate(request.sges.begin(), request.sges.end(), uint64_t{0},
                        [](uint64_t sum, const rdma_ro_sge& sge) { return sum + sge.length; });
    if (length > RDMA_RO_MAX_MESSAGE || (request.is_atomic() && length < sizeof(uint64_t))) {
        return RDMA_RO_WC_LOCAL_LENGTH;
    }
    request.length = static_cast<uint32_t>(request.is_atomic() ? sizeof(uint64_t) : length);
    return RDMA_RO_WC_SUCCESS;
}

} // namespace

SendRequest SendRequest::fetch(pcie::Engine& pcie, WorkRing& ring, rdma_ro_qp_type type,
                               bool privileged) {
    const uint32_t index = ring.fetched++;
    std::array<uint8_t, shape.max_stride> copy;
    const Buffer entry = Buffer(copy).first(ring.stride);
    if (!pcie.read(ring.address(index), entry, pcie::ReadFor::post)) {
        std::ranges::fill(entry, 0);
    }
    return decode(entry, index, type, privileged);
}

SendRequest SendRequest::decode(Bytes entry, uint32_t index, rdma_ro_qp_type type,
                                bool privileged) {
    SendRequest request{.index = index, .status = RDMA_RO_WC_LOCAL_OPERATION};
    std::memcpy(&request.wqe, entry.data(), sizeof request.wqe);
    if (request.wqe.opcode < RDMA_RO_OP_SEND || request.wqe.opcode > RDMA_RO_OP_BIND) {
        // The opcode of a CQE says which work queue it is for, so this one needs a send opcode.
        request.wqe.opcode = RDMA_RO_OP_SEND;
    } else if (may_post(request.wqe.opcode, type, privileged) &&
               (request.wqe.flags & ~known_flags) == 0 && all_zero(reserved_bytes(request, type))) {
        request.status = copy_body(request, entry.subspan(sizeof request.wqe));
    }
    return request;
}

std::vector<uint8_t> SendRequest::encode() const {
    const Bytes body = sges.empty() ? Bytes(inline_data)
                                    : Bytes(reinterpret_cast<const uint8_t*>(sges.data()),
                                            sges.size() * sizeof(rdma_ro_sge));
    std::vector<uint8_t> entry(sizeof wqe + body.size());
    std::ranges::copy(body, std::ranges::copy(bytes_of(wqe), entry.begin()).out);
    return entry;
}

} // namespace rdma_ro::objects
