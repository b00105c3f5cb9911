// SPDX-License-Identifier: GPL-2.0-or-later
// How work ends: by a completion, on time or late, or by an error.
#pragma once

#include "core/adapter.h"

namespace rdma_ro::transport {

// Completions of one work queue keep their order, so a late one delays those behind it.
void complete(Adapter& adapter, verbs::QueuePair& qp, const rdma_ro_cqe& cqe, bool solicited,
              Time delay);
void issue_due_completions(Adapter& adapter, verbs::QueuePair& qp);
// Issues all the late completions that are meant for a completion queue, due or not.
void issue_late_completions_for(Adapter& adapter, uint32_t cq);

// The queue pair's next turns flush its work.
void enter_error_state(Adapter& adapter, verbs::QueuePair& qp);

} // namespace rdma_ro::transport
