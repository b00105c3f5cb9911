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
    uint32_t users = 0;
    Armed armed = Armed::no;
    bool overrun = false;
    uint32_t entries_after_solicited = ~0U;

    // False once the queue has overrun.
    bool add(pcie::Engine& pcie, EventQueue& events, const rdma_ro_cqe& cqe, bool solicited);
    void arm(pcie::Engine& pcie, EventQueue& events, Armed wanted);
    // Whether an entry has yet to land, apart from so many of the newest.
    bool has_held_entry(const pcie::Engine& pcie, uint32_t newer = 0) const;

private:
    void notify(pcie::Engine& pcie, EventQueue& events);
};

} // namespace rdma_ro::objects
