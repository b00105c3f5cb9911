// SPDX-License-Identifier: GPL-2.0-or-later
// The command interpreter.
#pragma once

#include "objects/adapter.h"

namespace rdma_ro::control {

// Executes the commands that the driver has posted, and writes a reply to each.
void run_commands(objects::Adapter& adapter);

// What a handler gets: the device's copy of the command, and the reply to fill in.
struct Call {
    objects::Adapter& adapter;
    const rdma_ro_command& command;
    rdma_ro_reply& reply;

    rdma_ro_result load(objects::Ring& ring, const rdma_ro_ring& source,
                        objects::Ring::Shape shape) const {
        return ring.load(adapter.pcie, source, shape, adapter.pages_in_use);
    }

    template <typename AnyTable>
    rdma_ro_result check_unused(const AnyTable& table) const {
        if (!table.in_range(command.object)) {
            return RDMA_RO_ERR_ARGUMENT;
        }
        return table.find(command.object) == nullptr ? RDMA_RO_OK : RDMA_RO_ERR_EXISTS;
    }
};

// In queue_commands.cpp.
rdma_ro_result create_cq(const Call& call);
rdma_ro_result resize_cq(const Call& call, objects::CompletionQueue& cq);
rdma_ro_result destroy_cq(const Call& call, objects::CompletionQueue& cq);
rdma_ro_result create_srq(const Call& call);
rdma_ro_result resize_srq(const Call& call, objects::SharedReceiveQueue& srq);
rdma_ro_result arm_srq(const Call& call, objects::SharedReceiveQueue& srq);
rdma_ro_result query_srq(const Call& call, objects::SharedReceiveQueue& srq);
rdma_ro_result destroy_srq(const Call& call, objects::SharedReceiveQueue& srq);

// In qp_commands.cpp.
rdma_ro_result create_qp(const Call& call);
rdma_ro_result modify_qp(const Call& call, objects::QueuePair& qp);
rdma_ro_result query_qp(const Call& call, objects::QueuePair& qp);
rdma_ro_result destroy_qp(const Call& call, objects::QueuePair& qp);
rdma_ro_result attach_group(const Call& call, objects::QueuePair& qp);
rdma_ro_result detach_group(const Call& call, objects::QueuePair& qp);

} // namespace rdma_ro::control
