// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "transport/memory.h"

namespace rdma_ro::transport {

// Places messages in a queue pair's receive WQEs, whether from its own queue or from an SRQ.
class Receiver {
public:
    Receiver(objects::Adapter& adapter, objects::QueuePair& qp)
        : adapter_(adapter), qp_(qp), request_(qp.responder.receive) {}

    // Whether the next WQE's buffer is too small. The WQE stays in its queue. False if none is
    // posted.
    bool next_is_shorter_than(size_t size);
    // Reads posted WQEs now, so that a WRITE with immediate need not read behind its own payload.
    void fetch_ahead();
    // Takes the next WQE from its queue, unless one is already claimed. False if none is posted.
    bool claim();
    // Writes payload into the claimed WQE's buffer.
    rdma_ro_status place(uint64_t offset, Bytes bytes, const pcie::MessageTiming& timing,
                         pcie::Part part);
    // Completes the claimed WQE. The last packet's header may bring immediate data or an
    // invalidated rkey.
    void finish(rdma_ro_cqe cqe, const wire::Header& header, const pcie::MessageTiming& timing);
    void fail(rdma_ro_status status);
    void flush();

private:
    objects::SharedReceiveQueue* shared() const;
    objects::ReceiveQueue& queue() const;
    ScatterList buffer_of(const objects::ReceiveRequest& request) const;
    void complete_request(rdma_ro_cqe cqe, bool solicited, Time delay);

    objects::Adapter& adapter_;
    objects::QueuePair& qp_;
    std::optional<objects::ReceiveRequest>& request_;
};

} // namespace rdma_ro::transport
