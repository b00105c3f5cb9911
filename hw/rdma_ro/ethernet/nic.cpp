// SPDX-License-Identifier: GPL-2.0-or-later
#include "ethernet/nic.h"

namespace rdma_ro::ethernet {
namespace {

constexpr size_t max_frame = RDMA_RO_MAX_ETHERNET_MTU + Nic::header_size + 8; // with two VLAN tags
constexpr unsigned frames_per_turn = 64;

} // namespace

rdma_ro_frame_descriptor Nic::read_descriptor(const verbs::WorkRing& ring) {
    rdma_ro_frame_descriptor descriptor{};
    return pcie_.read(ring.address(ring.fetched), buffer_of(descriptor))
               ? descriptor
               : rdma_ro_frame_descriptor{};
}

void Nic::return_descriptor(verbs::WorkRing& ring, size_t length) {
    constexpr size_t offset = offsetof(rdma_ro_frame_descriptor, length);
    const rdma_ro_frame_descriptor result{.length = static_cast<uint32_t>(length),
                                          .mark = RDMA_RO_MARK(ring.fetched)};
    pcie_.write_control(ring.address(ring.fetched++) + offset, bytes_of(result).subspan(offset));
    pcie_.interrupt(RDMA_RO_VECTOR_ETHERNET);
}

void Nic::send_some() {
    for (unsigned n = 0; n < frames_per_turn && can_send(); ++n) {
        const rdma_ro_frame_descriptor descriptor = read_descriptor(send_ring);
        std::vector<uint8_t> frame;
        if (descriptor.length < header_size || descriptor.length > max_frame) {
            environment_.guest_error("Ethernet frame of bad length", descriptor.length);
        } else if (frame.resize(descriptor.length); pcie_.read(descriptor.address, frame)) {
            port_.send_on_link(frame);
        } else {
            frame.clear();
        }
        return_descriptor(send_ring, frame.size());
    }
}

void Nic::receive(Bytes frame) {
    if (receive_ring.waiting() == 0) {
        ++environment_.counters.rx_ethernet_dropped;
        return;
    }
    const rdma_ro_frame_descriptor descriptor = read_descriptor(receive_ring);
    const bool fits = frame.size() <= descriptor.length;
    if (fits) {
        pcie_.write_frame(descriptor.address, frame);
    } else {
        ++environment_.counters.rx_ethernet_dropped;
    }
    return_descriptor(receive_ring, fits ? frame.size() : 0);
}

} // namespace rdma_ro::ethernet
