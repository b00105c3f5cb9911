// SPDX-License-Identifier: GPL-2.0-or-later
#include "wire/frame.h"

#include <cstring>
#include <numeric>

#include <isa-l/crc.h>

#include "wire/transport_header.h"

namespace rdma_ro::wire {
namespace {

constexpr uint16_t ethertype_vlan = 0x8100;
constexpr uint16_t ethertype_ipv4 = 0x0800;
constexpr uint16_t ethertype_ipv6 = 0x86dd;
constexpr uint8_t ipv4_without_options = 0x45;
constexpr uint16_t dont_fragment = 0x4000;
constexpr uint8_t protocol_udp = 17;
constexpr uint16_t roce_port = 4791;
constexpr size_t ipv4_size = 20;
constexpr size_t ipv6_size = 40;
constexpr size_t udp_size = 8;
constexpr size_t icrc_size = 4;
constexpr std::array<uint8_t, 12> ipv4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

// The sum is the same in either byte order, and over words of any size (RFC 1071).
uint16_t ipv4_checksum(const uint8_t* header) {
    std::array<uint32_t, ipv4_size / 4> words{};
    std::memcpy(words.data(), header, ipv4_size);
    const uint64_t sum = std::accumulate(words.begin(), words.end(), uint64_t{0});
    return __builtin_bswap16(static_cast<uint16_t>(~((sum + 0xfffe) % 0xffff + 1)));
}

// A CRC-32 of the IP packet, after eight bytes of ones, with ones in place of each field that the
// network may change (A17.3.3).
uint32_t icrc(Bytes covered) {
    const bool ipv4 = covered[0] >> 4 == 4;
    const size_t ip_size = ipv4 ? ipv4_size : ipv6_size;
    // A short packet is copied and masked whole. Of a long one only the first block is, and the CRC
    // runs over the rest in place.
    constexpr size_t block = 128;
    std::array<uint8_t, 2 * block> masked;
    const size_t masked_size = covered.size() <= masked.size() - 8 ? covered.size() : block - 8;
    uint8_t* const ip = std::fill_n(masked.data(), 8, 0xff);
    std::copy_n(covered.data(), masked_size, ip);
    if (ipv4) {
        ip[1] = ip[8] = ip[10] = ip[11] = 0xff; // type of service, time to live, checksum
    } else {
        ip[0] |= 0x0f;
        ip[1] = ip[2] = ip[3] = ip[7] = 0xff; // traffic class, flow label, hop limit
    }
    uint8_t* const udp = ip + ip_size;
    udp[6] = udp[7] = udp[udp_size + 4] = 0xff; // checksum, and the BTH's congestion bits
    const uint32_t crc = crc32_gzip_refl(0, masked.data(), 8 + masked_size);
    const Bytes rest = covered.subspan(masked_size);
    return rest.empty() ? crc : crc32_gzip_refl(crc, rest.data(), rest.size());
}

void write_ethernet(Writer& out, const Route& route) {
    out.bytes(route.destination_mac);
    out.bytes(route.source_mac);
    if (route.tagged) {
        out.field(ethertype_vlan);
        out.field(route.vlan_tag);
    }
    out.field(is_ipv4(route.destination) ? ethertype_ipv4 : ethertype_ipv6);
}

void write_ipv4(uint8_t* start, const Route& route, size_t udp_length) {
    Writer out(start);
    out.field(ipv4_without_options);
    out.field(route.traffic_class);
    out.field(ipv4_size + udp_length, 2);
    out.reserved(2);
    out.field(dont_fragment);
    out.field(route.hop_limit);
    out.field(protocol_udp);
    Writer checksum(out.position());
    out.reserved(2);
    out.bytes(Bytes(route.source).last(4));
    out.bytes(Bytes(route.destination).last(4));
    checksum.field(ipv4_checksum(start));
}

void write_ipv6(uint8_t* start, const Route& route, size_t udp_length) {
    Writer out(start);
    out.field(6U << 28 | uint32_t{route.traffic_class} << 20 | (route.flow_label & 0xfffff));
    out.field(udp_length, 2);
    out.field(protocol_udp);
    out.field(route.hop_limit);
    out.bytes(route.source);
    out.bytes(route.destination);
}

void write_udp(uint8_t* start, const Route& route, size_t udp_length) {
    Writer out(start);
    out.field(route.source_port);
    out.field(roce_port);
    out.field(udp_length, 2);
    out.reserved(2); // the ICRC stands in for a checksum
}

uint16_t read_ethernet(Reader& in, Route& route) {
    in.bytes(route.destination_mac);
    in.bytes(route.source_mac);
    const auto ethertype = in.get<uint16_t>();
    route.tagged = ethertype == ethertype_vlan;
    if (!route.tagged) {
        return ethertype;
    }
    in.field(route.vlan_tag);
    return in.get<uint16_t>();
}

// Both return the length of the UDP datagram, or 0 if the packet cannot be RoCE.
size_t read_ipv4(Reader& in, Route& route) {
    const Bytes header = in.take(ipv4_size);
    if (header.size() != ipv4_size) {
        return 0;
    }
    Reader fields(header);
    const auto version = fields.get<uint8_t>();
    fields.field(route.traffic_class);
    const auto length = fields.get<uint16_t>();
    fields.reserved(2);
    const bool fragment = (fields.get<uint16_t>() & ~dont_fragment) != 0;
    fields.field(route.hop_limit);
    const auto protocol = fields.get<uint8_t>();
    fields.reserved(2);
    for (Gid* gid : {&route.source, &route.destination}) {
        std::ranges::copy(ipv4_prefix, gid->begin());
        fields.bytes(Buffer(*gid).last(4));
    }
    const bool plain_udp = version == ipv4_without_options && !fragment && protocol == protocol_udp;
    return plain_udp && length > ipv4_size && ipv4_checksum(header.data()) == 0 ? length - ipv4_size
                                                                                : 0;
}

size_t read_ipv6(Reader& in, Route& route) {
    const auto word = in.get<uint32_t>();
    route.traffic_class = static_cast<uint8_t>(word >> 20);
    route.flow_label = word & 0xfffff;
    const auto length = in.get<uint16_t>();
    const auto protocol = in.get<uint8_t>();
    in.field(route.hop_limit);
    in.bytes(route.source);
    in.bytes(route.destination);
    return word >> 28 == 6 && protocol == protocol_udp && !is_ipv4(route.source) ? length : 0;
}

Decoded decode_transport(Bytes ip_packet, Packet& packet) {
    const Bytes covered = ip_packet.first(ip_packet.size() - icrc_size);
    uint32_t received = 0;
    std::memcpy(&received, covered.data() + covered.size(), icrc_size);
    if (received != icrc(covered)) {
        return Decoded::bad_icrc;
    }
    Reader in(covered.subspan(packet.ip_header.size() + udp_size));
    size_t padding = 0;
    if (!read_header(in, packet.header, padding) || padding > in.rest().size() ||
        in.rest().size() > max_mtu) {
        return Decoded::malformed;
    }
    packet.payload = in.rest().first(in.rest().size() - padding);
    return Decoded::packet;
}

} // namespace

bool is_ipv4(const Gid& gid) {
    return std::equal(ipv4_prefix.begin(), ipv4_prefix.end(), gid.begin());
}

bool is_multicast(const Gid& gid) {
    return is_ipv4(gid) ? gid[12] >> 4 == 0xe : gid[0] == 0xff;
}

FrameBuilder::FrameBuilder(Buffer buffer, const Route& route, const Header& header,
                           size_t payload_size)
    : buffer_(buffer) {
    const bool ipv4 = is_ipv4(route.destination);
    const size_t padding = (4 - payload_size % 4) % 4;
    Writer out(buffer.data());
    write_ethernet(out, route);
    uint8_t* const ip = out.position();
    uint8_t* const udp = ip + (ipv4 ? ipv4_size : ipv6_size);

    Writer transport(udp + udp_size);
    write_header(transport, header, padding);
    payload_ = {transport.position(), payload_size};
    uint8_t* const end = std::fill_n(payload_.data() + payload_size, padding, 0) + icrc_size;
    ip_packet_ = {ip, end};

    (ipv4 ? write_ipv4 : write_ipv6)(ip, route, end - udp);
    write_udp(udp, route, end - udp);
}

Bytes FrameBuilder::finish() {
    // Like Ethernet's own CRC, it goes out lowest byte first.
    const uint32_t crc = icrc(ip_packet_.first(ip_packet_.size() - icrc_size));
    std::ranges::copy(bytes_of(crc), ip_packet_.last(icrc_size).begin());
    return {buffer_.data(), std::to_address(ip_packet_.end())};
}

Decoded decode_frame(Bytes frame, Packet& packet) {
    Reader in(frame);
    const uint16_t ethertype = read_ethernet(in, packet.route);
    if (ethertype != ethertype_ipv4 && ethertype != ethertype_ipv6) {
        return Decoded::not_roce;
    }
    const Bytes ip = in.rest();
    const size_t udp_length =
        (ethertype == ethertype_ipv4 ? read_ipv4 : read_ipv6)(in, packet.route);
    packet.ip_header = ip.first(ip.size() - in.rest().size());
    in.field(packet.route.source_port);
    if (udp_length == 0 || in.get<uint16_t>() != roce_port) {
        return Decoded::not_roce;
    }
    const size_t ip_length = packet.ip_header.size() + udp_length;
    if (in.get<uint16_t>() != udp_length || ip_length > ip.size() ||
        udp_length < udp_size + bth_size + icrc_size) {
        return Decoded::malformed;
    }
    return decode_transport(ip.first(ip_length), packet);
}

void mark_congested(Buffer frame) {
    Reader in(frame);
    Route route;
    const bool ipv4 = read_ethernet(in, route) == ethertype_ipv4;
    const Buffer ip = frame.last(in.rest().size());
    ip[1] |= ipv4 ? ecn::congested : ecn::congested << 4;
    if (ipv4) {
        constexpr size_t checksum_offset = 10;
        Writer(&ip[checksum_offset]).reserved(2);
        Writer(&ip[checksum_offset]).field(ipv4_checksum(ip.data()));
    }
}

} // namespace rdma_ro::wire
