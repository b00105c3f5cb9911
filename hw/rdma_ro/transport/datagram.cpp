// SPDX-License-Identifier: GPL-2.0-or-later
#include "transport/datagram.h"

#include "transport/completions.h"
#include "transport/receiver.h"

namespace rdma_ro::transport {

using namespace objects;

namespace {

// A receive buffer starts with room for InfiniBand's global route header (GRH). RoCEv2 puts the IP
// header there, and an IPv4 header fills the second half (A17.4.5.2).
constexpr size_t grh_size = 40;

rdma_ro_cqe describe(const wire::Packet& packet) {
    const wire::Route& route = packet.route;
    rdma_ro_cqe cqe{
        .length = static_cast<uint32_t>(grh_size + packet.payload.size()),
        .source_qpn = packet.header.source_qpn,
        .flags = RDMA_RO_CQE_DATAGRAM,
        .network = static_cast<uint8_t>(wire::is_ipv4(route.source) ? RDMA_RO_NETWORK_IPV4
                                                                    : RDMA_RO_NETWORK_IPV6),
    };
    std::ranges::copy(route.source_mac, cqe.source_mac);
    if (route.vlan_id() != 0) {
        cqe.flags |= RDMA_RO_CQE_VLAN;
        cqe.vlan_tag = route.vlan_tag;
    }
    return cqe;
}

} // namespace

bool receive_datagram(Adapter& adapter, QueuePair& qp, const wire::Packet& packet) {
    Receiver receiver(adapter, qp);
    // Anyone may send a datagram, so one that is too long is dropped, and uses up no receive WQE.
    const size_t size = packet.payload.size();
    if (packet.header.qkey != qp.attributes.qkey || size > qp.attributes.path_mtu ||
        receiver.next_is_shorter_than(grh_size + size) || !receiver.claim()) {
        return false;
    }
    ++adapter.environment.counters.rx_send_requests;
    std::vector<uint8_t> message(grh_size - packet.ip_header.size());
    message.insert(message.end(), packet.ip_header.begin(), packet.ip_header.end());
    message.insert(message.end(), packet.payload.begin(), packet.payload.end());

    const pcie::MessageTiming timing =
        pcie::next_timing(adapter.environment, qp.responder.flow, Message::Kind::send);
    const rdma_ro_status status = receiver.place(0, message, timing, {true, true});
    if (status == RDMA_RO_WC_SUCCESS) {
        receiver.finish(describe(packet), packet.header, timing);
    } else {
        // The receive request is at fault, and not the sender.
        enter_error_state(adapter, qp);
        receiver.fail(status);
    }
    return true;
}

} // namespace rdma_ro::transport
