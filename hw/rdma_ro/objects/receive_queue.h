// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <optional>

#include "base/fifo.h"
#include "objects/page_list.h"

namespace rdma_ro::objects {

// The device's copy of a receive WQE.
struct ReceiveRequest {
    uint64_t id = 0;
    uint32_t index = 0;
    bool malformed = false;
    std::vector<rdma_ro_sge> sges;
};

class ReceiveQueue {
public:
    static constexpr Ring::Shape shape{RDMA_RO_MAX_QUEUE_DEPTH, 16, 512};
    static constexpr size_t requests_ahead = 16;

    WorkRing ring;

    size_t available() const { return ahead_.size() + ring.waiting(); }
    // The request that take() would give, or null.
    const ReceiveRequest* peek(pcie::Engine& pcie);
    std::optional<ReceiveRequest> take(pcie::Engine& pcie);
    // Prefetches WQEs, if no write is held. A fetch is a DMA read, which lands all held writes
    // (rule 6). If it waited until a message arrived, it would undo the reordering of the messages
    // before.
    void fetch_ahead(pcie::Engine& pcie);
    void clear();

private:
    friend class migration::Serializer;

    void fetch(pcie::Engine& pcie);

    Fifo<ReceiveRequest> ahead_;
};

struct SharedReceiveQueue {
    ReceiveQueue queue;
    uint32_t pd = 0;
    uint32_t doorbell_page = 0;
    uint32_t limit = 0; // "SRQ limit reached" is raised when fewer WQEs are left; 0 if not armed
    uint32_t users = 0; // the queue pairs that take from it
};

} // namespace rdma_ro::objects
