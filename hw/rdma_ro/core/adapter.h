// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "ethernet/nic.h"
#include "transport/scheduler.h"
#include "verbs/completion_queue.h"

namespace rdma_ro {

// All that the driver has set up. A reset replaces it with a new one.
struct Adapter {
    Adapter(Environment& shared, pcie::Engine& engine, link::Outlet& way_out)
        : environment(shared), pcie(engine), outlet(way_out) {}

    Environment& environment;
    pcie::Engine& pcie;
    link::Outlet& outlet;

    size_t pages_in_use = 0; // before all that holds pages, so that it outlives them
    uint64_t streams_numbered = 0;

    verbs::Keys keys;
    verbs::EventQueue events;
    Table<verbs::CompletionQueue, RDMA_RO_CQ_TABLE_SIZE> completion_queues;
    Table<verbs::SharedReceiveQueue, RDMA_RO_SRQ_TABLE_SIZE> shared_receive_queues;
    Table<verbs::AddressHandle, RDMA_RO_AH_TABLE_SIZE> address_handles;
    transport::QueuePairs queue_pairs;

    transport::Port port{environment, outlet};
    transport::Scheduler scheduler{environment, queue_pairs, port};
    ethernet::Nic nic{environment, pcie, port};

    void raise(rdma_ro_event_type type, uint32_t object) { events.raise(pcie, type, object); }

    bool has_queues_of(const verbs::QueuePair& qp) const {
        return completion_queues.find(qp.send_cq) != nullptr &&
               completion_queues.find(qp.receive_cq) != nullptr &&
               (!qp.srq || shared_receive_queues.find(*qp.srq) != nullptr);
    }

    void count_as_user(const verbs::QueuePair& qp, int change) const {
        completion_queues[qp.send_cq].users += change;
        completion_queues[qp.receive_cq].users += change;
        if (qp.srq) {
            shared_receive_queues[*qp.srq].users += change;
        }
    }

    // Gives a queue pair the next two streams, which with the seed decide its messages' fates.
    void number_streams(verbs::QueuePair& qp) {
        qp.requester.stream = {.id = streams_numbered++, .qpn = qp.number};
        qp.responder.stream = {.id = streams_numbered++, .qpn = qp.number};
        qp.schedule.turns = 0;
    }
};

} // namespace rdma_ro
