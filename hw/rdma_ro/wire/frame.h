// SPDX-License-Identifier: GPL-2.0-or-later
// RoCEv2 packets as Ethernet frames (IBTA annex A17).
#pragma once

#include "wire/packet.h"

namespace rdma_ro::wire {

constexpr size_t max_frame = max_mtu + 128;

// Builds a frame in two steps, so that payload can be read from memory straight into it.
class FrameBuilder {
public:
    // The buffer holds max_frame bytes.
    FrameBuilder(Buffer buffer, const Route& route, const Header& header, size_t payload_size);

    Buffer payload() const { return payload_; }
    // Adds the invariant CRC (ICRC).
    Bytes finish();

private:
    Buffer buffer_;
    Buffer ip_packet_;
    Buffer payload_;
};

enum class Decoded { packet, not_roce, malformed, bad_icrc };

// Unless the frame is not RoCE, the packet's route is filled in.
Decoded decode_frame(Bytes frame, Packet& packet);

// Sets the ECN congestion mark, as a switch would. The frame must be valid RoCE. Its ICRC does not
// change.
void mark_congested(Buffer frame);

} // namespace rdma_ro::wire
