// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "transport/receiver.h"

namespace rdma_ro::transport {

// The side of a connected queue pair that executes its peer's requests (IBTA 9.7.4).
class Responder {
public:
    Responder(objects::Adapter& adapter, objects::QueuePair& qp)
        : adapter_(adapter), qp_(qp), state_(qp.responder), receiver_(adapter, qp) {}

    // Takes a request packet for an RC or UC queue pair. An ACK or a response is queued for
    // ResponseSender; a fatal NAK is sent at once.
    void receive(const wire::Packet& request);

private:
    enum class Outcome { done, rnr, invalid_request, access_error, operation_error };

    void receive_reliable(const wire::Packet& request);
    void receive_unreliable(const wire::Packet& request);
    void abandon_message();
    void receive_duplicate(const wire::Header& header, objects::Psn psn);
    void queue_ack_or_nak(objects::Psn psn, uint8_t syndrome);
    void acknowledge_duplicate(objects::Psn psn);
    void acknowledge_again(objects::Psn psn);
    void refuse(Outcome outcome);

    Outcome execute(const wire::Packet& request);
    bool has_valid_opcode_and_length(const wire::Packet& request) const;
    Outcome begin_message(const wire::Header& header);
    Outcome execute_send(const wire::Packet& request);
    Outcome execute_write(const wire::Packet& request);
    Outcome execute_with_response(const wire::Packet& request);
    Outcome execute_atomic(const wire::Packet& request, objects::Response& response);
    Outcome check_flush(const wire::Header& header) const;
    Outcome check_access(const wire::Header& header, uint32_t access) const;
    objects::Response response_to(const wire::Header& header, objects::Psn psn) const;

    Counters& counters() const { return adapter_.environment.counters; }

    objects::Adapter& adapter_;
    objects::QueuePair& qp_;
    objects::ResponderState& state_;
    Receiver receiver_;
};

} // namespace rdma_ro::transport
