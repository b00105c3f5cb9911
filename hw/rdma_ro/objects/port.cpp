// SPDX-License-Identifier: GPL-2.0-or-later
#include "objects/port.h"

#include "wire/transport_header.h"

namespace rdma_ro::objects {
namespace {

constexpr unsigned priority_shift = 13;

uint16_t vlan_id_of(const rdma_ro_cmd_gid& entry) {
    return entry.vlan_id == RDMA_RO_NO_VLAN ? 0 : entry.vlan_id;
}

} // namespace

bool Port::owns(const wire::Gid& gid, uint16_t vlan_id) const {
    return std::ranges::any_of(gids, [&](const auto& entry) {
        return entry && vlan_id_of(*entry) == vlan_id && std::to_array(entry->gid) == gid;
    });
}

bool Port::has_mac(Bytes destination) const {
    return (destination[0] & 1) != 0 || std::ranges::equal(destination, mac) ||
           std::ranges::any_of(gids, [&](const auto& entry) {
               return entry && std::ranges::equal(destination, entry->mac);
           });
}

std::optional<Path> Port::path_to(const rdma_ro_address& address) const {
    if (address.source_gid_index >= gids.size() || !gids[address.source_gid_index]) {
        return std::nullopt;
    }
    const rdma_ro_cmd_gid& source = *gids[address.source_gid_index];
    const wire::Route route{
        .source_mac = std::to_array(source.mac),
        .destination_mac = std::to_array(address.mac),
        .source = std::to_array(source.gid),
        .destination = std::to_array(address.gid),
        .tagged = source.vlan_id != RDMA_RO_NO_VLAN,
        .vlan_tag = static_cast<uint16_t>((address.service_level & 7) << priority_shift |
                                          vlan_id_of(source)),
        .source_port = address.udp_source_port,
        .flow_label = address.flow_label,
        .traffic_class = wire::ecn::made_capable(address.traffic_class),
        .hop_limit = address.hop_limit,
    };
    return Path{route, owns(route.destination, route.vlan_id())};
}

bool Port::is_destination(const wire::Route& route) const {
    return wire::is_multicast(route.destination) ? groups.contains(route.destination)
                                                 : owns(route.destination, route.vlan_id());
}

void Port::transmit(const Path& path, const wire::Header& header, size_t size, Bytes frame) {
    ++environment_.counters.tx_roce_packets;
    environment_.counters.tx_roce_bytes += frame.size();
    environment_.observer.sent({wire::opcode_number(header.opcode), header.dest_qpn,
                                header.psn & wire::number_mask, static_cast<uint32_t>(size)});
    if (path.loops_back || groups.contains(path.route.destination)) {
        outgoing_.kept.push_back(frame);
    }
    if (!path.loops_back) {
        send_on_link(frame);
    }
}

void Port::send_on_link(Bytes frame) {
    if (enabled) {
        link_.send(frame);
    }
}

} // namespace rdma_ro::objects
