// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "transport/memory.h"

namespace rdma_ro::transport {

// Sends a responder's responses, ACKs and NAKs, in the order of the requests. A READ fetches its
// data only when its response is sent, so later requests may have changed it (IBTA 10.8.3.3).
class ResponseSender {
public:
    ResponseSender(objects::Adapter& adapter, objects::QueuePair& qp)
        : adapter_(adapter), qp_(qp), state_(qp.responder) {}

    void queue(objects::Response response, const pcie::MessageTiming& timing);
    // Queues the response to a duplicate request, and drops those behind it. The requester has gone
    // back to this PSN, so it will ask for them again.
    void restart_from(objects::Response response);
    void take_turn();
    // Sends the queued responses now, late or not, up to 512 packets and while the link has room.
    void send_without_delay();
    // Sends those, then a fatal NAK, and moves the QP to the error state.
    void end_with_nak(objects::Psn psn, uint8_t syndrome);
    // How late a response may be without tripping the requester's retry timer.
    Time longest_delay() const;

private:
    // An urgent packet is not delayed on purpose or paced, and may overfill the link.
    enum class Urgency { normal, urgent };

    bool send_next_packet(Urgency urgency);
    bool waits(objects::Response& response);
    bool fetch_lines(objects::Response& response, objects::Response::Stage stage);
    bool read(const objects::Response& response, uint32_t offset, Buffer into);
    void flush_if_asked();
    void send_acknowledgement(objects::Acknowledgement acknowledgement);
    void fail(objects::Psn psn, uint8_t syndrome);
    void refuse_duplicate(objects::Psn psn);

    objects::Adapter& adapter_;
    objects::QueuePair& qp_;
    objects::ResponderState& state_;
};

} // namespace rdma_ro::transport
