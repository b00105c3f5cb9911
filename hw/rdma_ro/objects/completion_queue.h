// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "objects/event_queue.h"

namespace rdma_ro::objects {

struct CompletionQueue {
    enum class Armed { no, for_solicited, for_any };
    static constexpr Ring::Shape shape{RDMA_RO_MAX_CQ_DEPTH, sizeof(rdma_ro_cqe),
                                       sizeof(rdma_ro_cqe)};

    uint32_t number;
    uint32_t doorbell_page;
    ResultRing ring;
    uint32_t users = 0; // the work queues that complete into it
    Armed armed = Armed::no;
    bool overrun = false;                   // after an overrun it takes no more CQEs
    uint32_t entries_after_solicited = ~0U; // CQEs since the latest solicited or failed one

    // False once the queue has overrun.
    bool add(pcie::Engine& pcie, EventQueue& events, const rdma_ro_cqe& cqe, bool solicited);
    void arm(pcie::Engine& pcie, EventQueue& events, Armed wanted);
    // Whether a CQE has been issued and has not landed. It ignores the last `skip` CQEs.
    bool has_held_entry(const pcie::Engine& pcie, uint32_t skip = 0) const;

private:
    void notify(pcie::Engine& pcie, EventQueue& events);
};

} // namespace rdma_ro::objects
