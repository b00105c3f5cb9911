// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "objects/completion_queue.h"
#include "objects/scheduler.h"

namespace rdma_ro::objects {

// The ring through which the driver sends commands. It is one page, and has no page list.
struct CommandQueue {
    uint64_t address = 0;
    WorkRing ring{{.depth = RDMA_RO_COMMAND_SLOTS}};
};

// The plain Ethernet side of the port: one ring each way, with one frame to a descriptor.
struct EthernetQueues {
    static constexpr Ring::Shape shape{RDMA_RO_MAX_QUEUE_DEPTH, sizeof(rdma_ro_frame_descriptor),
                                       sizeof(rdma_ro_frame_descriptor)};

    WorkRing send_ring;
    WorkRing receive_ring;
};

// All that the driver has set up. A reset replaces it with a new one.
struct Adapter {
    Adapter(Environment& shared, pcie::Engine& engine, link::Egress& way_out)
        : environment(shared), pcie(engine), egress(way_out) {}

    Environment& environment;
    pcie::Engine& pcie;
    link::Egress& egress;

    bool enabled = false;    // by the control register
    size_t pages_in_use = 0; // declared before the page lists, whose destructors lower it
    uint64_t flows_numbered = 0;

    CommandQueue commands;
    EthernetQueues ethernet;
    Keys keys;
    EventQueue events;
    Table<CompletionQueue, RDMA_RO_CQ_TABLE_SIZE> completion_queues;
    Table<SharedReceiveQueue, RDMA_RO_SRQ_TABLE_SIZE> shared_receive_queues;
    Table<AddressHandle, RDMA_RO_AH_TABLE_SIZE> address_handles;
    QueuePairs queue_pairs;

    Port port{environment, egress};
    Scheduler scheduler{environment, queue_pairs, port};

    // Raises an asynchronous event, or a completion event, for the driver.
    void raise(rdma_ro_event_type type, uint32_t object) { events.raise(pcie, type, object); }

    // Whether the CQs and the SRQ that a queue pair names exist.
    bool has_queues_of(const QueuePair& qp) const {
        return completion_queues.find(qp.send_cq) != nullptr &&
               completion_queues.find(qp.receive_cq) != nullptr &&
               (!qp.srq || shared_receive_queues.find(*qp.srq) != nullptr);
    }

    // Changes their reference counts by +1 or -1. A queue cannot be destroyed while it has users.
    void count_as_user(const QueuePair& qp, int change) const {
        completion_queues[qp.send_cq].users += change;
        completion_queues[qp.receive_cq].users += change;
        if (qp.srq) {
            shared_receive_queues[*qp.srq].users += change;
        }
    }

    // Gives a queue pair the next two flow ids. The seed's choices depend on these, and not on the
    // QP number, which differs from run to run.
    void number_flows(QueuePair& qp) {
        qp.requester.flow = {.id = flows_numbered++, .qpn = qp.number};
        qp.responder.flow = {.id = flows_numbered++, .qpn = qp.number};
        qp.schedule.rounds = 0;
    }
};

} // namespace rdma_ro::objects
