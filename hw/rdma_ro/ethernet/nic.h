// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "transport/port.h"

namespace rdma_ro::ethernet {

// The plain Ethernet side of the port: one ring each way, one frame to a descriptor.
class Nic {
public:
    static constexpr size_t header_size = 14;
    static constexpr verbs::Ring::Shape shape{RDMA_RO_MAX_QUEUE_DEPTH,
                                              sizeof(rdma_ro_frame_descriptor),
                                              sizeof(rdma_ro_frame_descriptor)};

    Nic(Environment& environment, pcie::Engine& pcie, transport::Port& port)
        : environment_(environment), pcie_(pcie), port_(port) {}

    verbs::WorkRing send_ring;
    verbs::WorkRing receive_ring;

    bool can_send() const { return send_ring.waiting() > 0 && port_.link_has_room(); }
    void send_some();
    void receive(Bytes frame);

private:
    rdma_ro_frame_descriptor read_descriptor(const verbs::WorkRing& ring);
    void return_descriptor(verbs::WorkRing& ring, size_t length);

    Environment& environment_;
    pcie::Engine& pcie_;
    transport::Port& port_;
};

} // namespace rdma_ro::ethernet
