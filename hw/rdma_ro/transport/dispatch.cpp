// SPDX-License-Identifier: GPL-2.0-or-later
#include "transport/dispatch.h"

#include "transport/completions.h"
#include "transport/congestion.h"
#include "transport/datagram.h"
#include "transport/requester.h"
#include "transport/responder.h"
#include "transport/response_sender.h"
#include "wire/transport_header.h"

namespace rdma_ro::transport {

using namespace objects;

namespace {

constexpr unsigned turns_per_run = 32;
// A control verb runs delayed work while the guest waits and QEMU's big lock is held, so that is
// bounded too.
constexpr unsigned turns_for_delayed_work = 4096;
constexpr uint64_t bytes_per_call = 16 << 20;

bool is_from_peer(const QueuePair& qp, const wire::Route& route) {
    const wire::Route& own = qp.attributes.path.route;
    return qp.type == RDMA_RO_QP_UD ||
           (route.source == own.destination && route.destination == own.source);
}

// Null unless the queue pair exists, can receive, and accepts packets from this address.
QueuePair* destination_qp(Adapter& adapter, uint32_t qpn, const wire::Route& route) {
    QueuePair* qp = adapter.queue_pairs.find(qpn);
    return qp != nullptr && qp->can_receive() && is_from_peer(*qp, route) ? qp : nullptr;
}

void deliver_cnp(Adapter& adapter, const wire::Packet& packet) {
    Environment& environment = adapter.environment;
    QueuePair* qp = destination_qp(adapter, packet.header.dest_qpn, packet.route);
    if (qp == nullptr || !environment.settings.congestion.enabled) {
        ++environment.counters.rp_cnp_ignored;
        return;
    }
    ++environment.counters.rp_cnp_handled;
    Congestion(adapter, *qp).handle_cnp();
}

// False if the packet is dropped.
bool offer(Adapter& adapter, QueuePair* qp, const wire::Packet& packet) {
    if (qp == nullptr || qp->service() != packet.header.opcode.service) {
        return false;
    }
    if ((packet.route.traffic_class & wire::ecn::mask) == wire::ecn::congested) {
        Congestion(adapter, *qp).handle_ecn_mark(packet);
    }
    if (qp->type == RDMA_RO_QP_UD) {
        return receive_datagram(adapter, *qp, packet);
    }
    if (packet.header.opcode.is_response()) {
        Requester(adapter, *qp).receive(packet);
    } else {
        Responder(adapter, *qp).receive(packet);
    }
    return true;
}

void deliver(Adapter& adapter, uint32_t qpn, const wire::Packet& packet) {
    // A program that learns of a disconnection expects the completions of all that came before it.
    if (qpn == gsi_qpn) {
        issue_late_completions(adapter);
    }
    if (!offer(adapter, destination_qp(adapter, qpn, packet.route), packet)) {
        ++adapter.environment.counters.rx_roce_dropped;
    }
}

void take_turn(Adapter& adapter, QueuePair& qp) {
    issue_due_completions(adapter, qp);
    if (Congestion(adapter, qp).requests_go_first()) {
        Requester(adapter, qp).take_turn();
        ResponseSender(adapter, qp).take_turn();
    } else {
        ResponseSender(adapter, qp).take_turn();
        Requester(adapter, qp).take_turn();
    }
    if (qp.state == RDMA_RO_QPS_ERROR) {
        issue_due_completions(adapter, qp);
        Receiver(adapter, qp).flush();
    }
}

void run_turns(Adapter& adapter, unsigned turns) {
    const uint64_t& sent = adapter.environment.counters.tx_roce_bytes;
    for (const uint64_t before = sent; turns > 0 && sent - before < bytes_per_call; --turns) {
        QueuePair* qp = adapter.scheduler.next_turn();
        if (qp != nullptr) {
            take_turn(adapter, *qp);
        } else if (!adapter.port.has_looped_frames()) {
            return;
        }
        adapter.pcie.set_loopback(true);
        adapter.port.take_looped_frames([&](Bytes frame) { receive_frame(adapter, frame); });
        adapter.pcie.set_loopback(false);
    }
}

} // namespace

bool receive_frame(Adapter& adapter, Bytes frame) {
    Counters& counters = adapter.environment.counters;
    wire::Packet packet;
    const wire::Decoded decoded = wire::decode_frame(frame, packet);
    if (decoded == wire::Decoded::not_roce || !adapter.port.is_destination(packet.route)) {
        return false;
    }
    if (decoded != wire::Decoded::packet) {
        ++(decoded == wire::Decoded::bad_icrc ? counters.rx_icrc_errors : counters.rx_roce_dropped);
        return true;
    }
    const wire::Header& header = packet.header;
    ++counters.rx_roce_packets;
    counters.rx_roce_bytes += frame.size();
    adapter.environment.observer.received({wire::opcode_number(header.opcode), header.dest_qpn,
                                           header.psn,
                                           static_cast<uint32_t>(packet.payload.size())});
    if (header.opcode.service == wire::Service::cnp) {
        deliver_cnp(adapter, packet);
    } else if (!wire::is_multicast(packet.route.destination)) {
        deliver(adapter, header.dest_qpn, packet);
    } else if (header.dest_qpn == wire::multicast_qpn) {
        for (const uint32_t member : adapter.port.groups.at(packet.route.destination)) {
            deliver(adapter, member, packet);
        }
    } else {
        ++counters.rx_roce_dropped;
    }
    return true;
}

void run(Adapter& adapter) {
    adapter.scheduler.fire_timers();
    run_turns(adapter, turns_per_run);
}

void run_delayed_work(Adapter& adapter) {
    adapter.scheduler.suspend_delays();
    run_turns(adapter, turns_for_delayed_work);
    adapter.scheduler.resume_delays();
}

} // namespace rdma_ro::transport
