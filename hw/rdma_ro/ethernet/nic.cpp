// SPDX-License-Identifier: GPL-2.0-or-later
#include "ethernet/nic.h"

namespace rdma_ro::ethernet {

using namespace objects;

namespace {

constexpr size_t max_frame = RDMA_RO_MAX_ETHERNET_MTU + header_size + 8; // with two VLAN tags
constexpr unsigned frames_per_turn = 64;

rdma_ro_frame_descriptor read_descriptor(pcie::Engine& pcie, const WorkRing& ring) {
    rdma_ro_frame_descriptor descriptor{};
    return pcie.read(ring.address(ring.fetched), buffer_of(descriptor))
               ? descriptor
               : rdma_ro_frame_descriptor{};
}

void return_descriptor(pcie::Engine& pcie, WorkRing& ring, size_t length) {
    constexpr size_t offset = offsetof(rdma_ro_frame_descriptor, length);
    const rdma_ro_frame_descriptor result{.length = static_cast<uint32_t>(length),
                                          .mark = RDMA_RO_MARK(ring.fetched)};
    pcie.write_control(ring.address(ring.fetched++) + offset, bytes_of(result).subspan(offset));
    pcie.interrupt(RDMA_RO_VECTOR_ETHERNET);
}

} // namespace

bool can_send(const Adapter& adapter) {
    return adapter.ethernet.send_ring.waiting() > 0 && adapter.port.link_has_room();
}

void send_some(Adapter& adapter) {
    WorkRing& ring = adapter.ethernet.send_ring;
    for (unsigned n = 0; n < frames_per_turn && can_send(adapter); ++n) {
        const rdma_ro_frame_descriptor descriptor = read_descriptor(adapter.pcie, ring);
        std::vector<uint8_t> frame;
        if (descriptor.length < header_size || descriptor.length > max_frame) {
            adapter.environment.guest_error("Ethernet frame of bad length", descriptor.length);
        } else if (frame.resize(descriptor.length); adapter.pcie.read(descriptor.address, frame)) {
            adapter.port.send_on_link(frame);
        } else {
            frame.clear();
        }
        return_descriptor(adapter.pcie, ring, frame.size());
    }
}

void receive(Adapter& adapter, Bytes frame) {
    WorkRing& ring = adapter.ethernet.receive_ring;
    Counters& counters = adapter.environment.counters;
    if (ring.waiting() == 0) {
        ++counters.rx_ethernet_dropped;
        return;
    }
    const rdma_ro_frame_descriptor descriptor = read_descriptor(adapter.pcie, ring);
    const bool fits = frame.size() <= descriptor.length;
    if (fits) {
        adapter.pcie.write_frame(descriptor.address, frame);
    } else {
        ++counters.rx_ethernet_dropped;
    }
    return_descriptor(adapter.pcie, ring, fits ? frame.size() : 0);
}

} // namespace rdma_ro::ethernet
