// SPDX-License-Identifier: GPL-2.0-or-later
// A RoCEv2 packet, apart from its encoding. IBTA is the InfiniBand specification, volume 1.
#pragma once

#include <array>

#include "base/types.h"

namespace rdma_ro::wire {

using Mac = std::array<uint8_t, 6>;
using Gid = std::array<uint8_t, 16>; // an IPv6 address, or an IPv4 address mapped into one

constexpr uint32_t number_mask = 0xffffff; // of sequence and queue pair numbers
constexpr uint32_t multicast_qpn = 0xffffff;
constexpr uint32_t max_mtu = 4096;
constexpr uint16_t vlan_id_mask = 0xfff;

bool is_ipv4(const Gid& gid);
bool is_multicast(const Gid& gid);

// How far one packet sequence number (PSN) is ahead of another, across the wrap.
constexpr int32_t psn_distance(uint32_t psn, uint64_t from) {
    return static_cast<int32_t>(static_cast<uint32_t>(psn - from) << 8) >> 8;
}

// Even an empty message takes a packet.
constexpr uint32_t packets_for(uint32_t length, uint32_t mtu) {
    return length == 0 ? 1 : (length - 1) / mtu + 1;
}

// Explicit Congestion Notification: the low bits of the traffic class (RFC 3168).
namespace ecn {
constexpr uint8_t mask = 3;
constexpr uint8_t capable = 2;
constexpr uint8_t congested = 3;

constexpr uint8_t made_capable(uint8_t traffic_class) {
    return (traffic_class & ~mask) | capable;
}
} // namespace ecn

// The Ethernet, IP and UDP headers.
struct Route {
    Mac source_mac{};
    Mac destination_mac{};
    Gid source{};
    Gid destination{};
    bool tagged = false;
    uint16_t vlan_tag = 0;
    uint16_t source_port = 0;
    uint32_t flow_label = 0;
    uint8_t traffic_class = 0;
    uint8_t hop_limit = 0;

    uint16_t vlan_id() const { return tagged ? vlan_tag & vlan_id_mask : 0; }
};

// The top three bits of an opcode.
enum class Service : uint8_t { rc = 0x00, uc = 0x20, ud = 0x60, cnp = 0x80 };

enum class Operation : uint8_t {
    send,
    write,
    read,
    compare_swap,
    fetch_add,
    flush,
    atomic_write,
    congestion_notification,
    // From the responder.
    read_response,
    acknowledge,
    atomic_acknowledge,
};

// What an opcode says.
struct Opcode {
    Service service = Service::rc;
    Operation operation = Operation::send;
    bool first = true;
    bool last = true;
    bool immediate = false;
    bool invalidate = false;

    bool operator==(const Opcode&) const = default;
    bool is_response() const { return operation >= Operation::read_response; }
};

constexpr Opcode cnp_opcode{Service::cnp, Operation::congestion_notification};

// The syndrome of an acknowledgement (IBTA 9.7.5.2).
namespace syndrome {
constexpr uint8_t kind_mask = 0xe0;
constexpr uint8_t ack = 0x1f; // with no count of credits
constexpr uint8_t rnr = 0x20; // receiver not ready, with the time to wait in the low bits
constexpr uint8_t sequence_error = 0x60;
constexpr uint8_t invalid_request = 0x61;
constexpr uint8_t access_error = 0x62;
constexpr uint8_t operation_error = 0x63;
} // namespace syndrome

// The transport headers (IBTA 9.2 and 9.3). Each packet has a BTH, and its opcode says which of the
// others follow.
struct Header {
    // BTH, the base transport header.
    Opcode opcode;
    bool solicited = false;
    bool ack_request = false;
    uint32_t dest_qpn = 0;
    uint32_t psn = 0;

    // RETH, the RDMA extended transport header.
    uint64_t virtual_address = 0;
    uint32_t rkey = 0;
    uint32_t dma_length = 0;

    // AtomicETH. It also has the RETH's virtual_address and rkey.
    uint64_t swap_or_add = 0;
    uint64_t compare = 0;

    // FETH, of a FLUSH: its placement type and selectivity level.
    uint8_t flush_type = 0;
    uint8_t flush_level = 0;

    // ImmDt and IETH, of the last packet of a message with immediate data or with invalidate.
    uint32_t immediate = 0;
    uint32_t invalidate_rkey = 0;

    // DETH, of a datagram.
    uint32_t qkey = 0;
    uint32_t source_qpn = 0;

    // AETH, of an acknowledgement or a response.
    uint8_t syndrome = 0;
    uint32_t msn = 0; // message sequence number: how many requests the responder has completed

    // AtomicAckETH: the value that an atomic found.
    uint64_t original_data = 0;
};

// The spans point into the frame that it was decoded from.
struct Packet {
    Route route;
    Header header;
    Bytes ip_header;
    Bytes payload;
};

} // namespace rdma_ro::wire
