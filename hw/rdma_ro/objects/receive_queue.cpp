// SPDX-License-Identifier: GPL-2.0-or-later
#include "objects/receive_queue.h"

#include <array>

namespace rdma_ro::objects {
namespace {

struct Slot {
    rdma_ro_receive_wqe wqe;
    std::array<rdma_ro_sge, RDMA_RO_MAX_SGES> sges;
};

ReceiveRequest read_request(pcie::Engine& pcie, const Ring& ring, uint32_t index) {
    Slot slot{};
    const size_t size = std::min<size_t>(ring.stride, sizeof slot);
    const bool readable =
        pcie.read(ring.address(index), buffer_of(slot).first(size), pcie::ReadFor::post);
    ReceiveRequest request{.id = slot.wqe.id, .index = index};
    request.malformed = !readable || !all_zero(slot.wqe.reserved) ||
                        sizeof slot.wqe + slot.wqe.count * sizeof(rdma_ro_sge) > size;
    if (!request.malformed) {
        request.sges.assign(slot.sges.begin(), slot.sges.begin() + slot.wqe.count);
    }
    return request;
}

} // namespace

void ReceiveQueue::fetch(pcie::Engine& pcie) {
    while (ring.waiting() > 0 && ahead_.size() < requests_ahead) {
        ahead_.push(read_request(pcie, ring, ring.fetched++));
    }
}

void ReceiveQueue::fetch_ahead(pcie::Engine& pcie) {
    if (pcie.is_bus_master() && !pcie.holding()) {
        fetch(pcie);
    }
}

const ReceiveRequest* ReceiveQueue::peek(pcie::Engine& pcie) {
    if (ahead_.empty() || !pcie.holding()) {
        fetch(pcie);
    }
    return ahead_.empty() ? nullptr : &ahead_.front();
}

std::optional<ReceiveRequest> ReceiveQueue::take(pcie::Engine& pcie) {
    return peek(pcie) == nullptr ? std::nullopt : std::optional(ahead_.pop());
}

void ReceiveQueue::clear() {
    ring.posted = ring.fetched = 0;
    ahead_ = {};
}

} // namespace rdma_ro::objects
