// SPDX-License-Identifier: GPL-2.0-or-later
// Completions (CQEs), on time or late, and the error state that flushes a queue pair's WQEs.
#pragma once

#include "objects/adapter.h"

namespace rdma_ro::transport {

// Completions of one work queue keep their order, so a late one delays those behind it.
void complete(objects::Adapter& adapter, objects::QueuePair& qp, const rdma_ro_cqe& cqe,
              bool solicited, Time delay);
void issue_due_completions(objects::Adapter& adapter, objects::QueuePair& qp);
// Issues the late completions, due or not: all of them, or those for one completion queue.
void issue_late_completions(objects::Adapter& adapter, std::optional<uint32_t> cq = std::nullopt);

// The queue pair's next turns complete its WQEs with IBV_WC_WR_FLUSH_ERR.
void enter_error_state(objects::Adapter& adapter, objects::QueuePair& qp);

} // namespace rdma_ro::transport
