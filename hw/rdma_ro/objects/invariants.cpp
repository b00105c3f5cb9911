// SPDX-License-Identifier: GPL-2.0-or-later
#include "objects/invariants.h"

#include "base/require.h"

namespace rdma_ro::objects {
namespace {

// The event ring and the Ethernet rings are optional: their depth is 0 until the driver creates
// them.
enum class Presence { required, optional };

void check_shape(const Ring& ring, Ring::Shape shape, Presence presence) {
    require(shape.fits(ring.depth, ring.stride, ring.pages.size()) ||
                (presence == Presence::optional && ring.depth == 0),
            "a ring has a bad shape");
}

void check_ring(const WorkRing& ring, Ring::Shape shape, Presence presence = Presence::required) {
    check_shape(ring, shape, presence);
    require(ring.waiting() <= ring.depth, "a ring is overfull");
}

void check_ring(const ResultRing& ring, Ring::Shape shape, Presence presence = Presence::required) {
    check_shape(ring, shape, presence);
    require(ring.unread() <= ring.depth, "a ring is overfull");
}

void check_key(const KeyTable& keys, const Key& key) {
    require(key.valid || key.kind >= RDMA_RO_KEY_FAST, "a region is invalid");
    if (key.valid && (key.kind == RDMA_RO_KEY_REGION || key.kind == RDMA_RO_KEY_FAST)) {
        require(key.length <= RDMA_RO_MAX_REGION &&
                    key.pages.size() >= blocks_spanned(key.address, key.length, page_size),
                "a region lacks pages");
    }
    if (key.valid && key.is_window()) {
        const Key* region = keys.find(key.region);
        require(region != nullptr && region->valid && !region->is_window() &&
                    region->covers(key.region_address, key.length),
                "a window lies outside its region");
    }
}

// The started requests come first, and their PSNs follow each other without a gap.
void check_psns(const RequesterState& state, uint32_t mtu) {
    require(state.unacked_psn <= state.next_psn && state.next_psn <= state.unsent_psn &&
                state.unsent_psn < Psn{1} << 62,
            "a requester's PSNs are out of order");
    require(state.ack_deadline == never || state.unacked_psn < state.unsent_psn,
            "an ACK timer runs, though no packet awaits an ACK");

    size_t started = 0;
    Psn end = state.unacked_psn;
    for (; started < state.requests.size() && state.requests[started].started; ++started) {
        const OutstandingRequest& request = state.requests[started];
        require((started == 0 ? request.first_psn <= end : request.first_psn == end) &&
                    request.first_psn <= state.unsent_psn && end <= request.end_psn,
                "the PSNs of a send queue's requests do not follow each other");

        const Psn packets = request.end_psn - request.first_psn;
        require(packets == (request.is_local() ? 0 : wire::packets_for(request.length, mtu)) ||
                    (request.status != RDMA_RO_WC_SUCCESS && packets == 0),
                "a request's PSNs do not fit its length");

        end = request.end_psn;
        const bool has_next_psn = state.next_psn == request.first_psn ||
                                  (state.next_psn > request.first_psn && state.next_psn < end);
        require(started < state.cursor ? end <= state.next_psn
                                       : started > state.cursor || has_next_psn,
                "a send queue's cursor is not at its next PSN");
    }
    require(state.unsent_psn <= end, "a PSN was sent for no request");
    require(state.cursor < started ||
                (state.cursor == started && state.next_psn == state.unsent_psn),
            "a send queue's cursor is not at its next PSN");
    for (size_t i = started; i < state.requests.size(); ++i) {
        require(!state.requests[i].started, "a request has started before an earlier one");
    }
}

void check_requester(const QueuePair& qp) {
    const RequesterState& state = qp.requester;
    require(state.requests.size() <= max_requests, "a requester has too many requests");
    // In the error state requests are only flushed, and the one way out is a reset.
    if (qp.state == RDMA_RO_QPS_ERROR) {
        return;
    }
    check_psns(state, qp.attributes.path_mtu);
    require(qp.can_send() || state.requests.empty(), "a stopped send queue has work");
    require(qp.type == RDMA_RO_QP_RC || state.unacked_psn == state.unsent_psn,
            "an unreliable queue pair awaits an ACK");
}

void check_responder(const QueuePair& qp) {
    const Fifo<Response>& responses = qp.responder.responses;
    require(responses.empty() || (qp.type == RDMA_RO_QP_RC && qp.state >= RDMA_RO_QPS_RTR),
            "a queue pair that takes no requests has responses");
    const size_t duplicates = qp.responder.duplicate_responses();
    require(std::max(duplicates, responses.size() - duplicates) <= RDMA_RO_MAX_READS,
            "a responder has too many responses");
    for (size_t i = 0; i < responses.size(); ++i) {
        const Response& response = responses[i];
        const bool atomic = response.operation == wire::Operation::atomic_acknowledge;
        require(
            response.length <= (atomic ? 0 : RDMA_RO_MAX_MESSAGE) &&
                response.sent % qp.attributes.path_mtu == 0 && response.sent <= response.length &&
                (response.fetched.empty() ||
                 response.fetched.size() == std::min(response.length, Response::shuffled_bytes)),
            "a response's lengths do not add up");
    }
}

void check_congestion(const CongestionState& state) {
    const auto is_rate = [](double mbps) { return mbps >= 1 && mbps <= 1e9; };
    require(state.rate == 0 || (is_rate(state.rate) && is_rate(state.target) && state.alpha >= 0 &&
                                state.alpha <= 1),
            "a rate is out of range");
}

void check_queue_pair(const Adapter& adapter, const QueuePair& qp) {
    require(adapter.has_queues_of(qp), "a queue pair refers to a queue that is missing");
    require(qp.attributes.are_valid(), "a queue pair has a bad attribute");
    check_ring(qp.send_ring, SendRequest::shape);
    if (!qp.srq) {
        check_ring(qp.receives.ring, ReceiveQueue::shape);
    }
    check_requester(qp);
    check_responder(qp);
    check_congestion(qp.congestion);
    require(std::max(qp.late_sends.size(), qp.late_receives.size()) <= max_late_completions,
            "a work queue has too many late completions");
}

// How often each object of a table is referred to, by its number.
using References = std::map<uint32_t, uint32_t>;

template <typename AnyTable, typename Count>
void check_references(const AnyTable& table, const References& references, Count count,
                      const char* reason) {
    for (auto number = table.next_from(0); number; number = table.next_from(*number + 1)) {
        const auto found = references.find(*number);
        require(table[*number].*count == (found == references.end() ? 0 : found->second), reason);
    }
}

void check_reference_counts(const Adapter& adapter) {
    References cqs, srqs, regions;
    adapter.queue_pairs.for_each([&](const QueuePair& qp) {
        ++cqs[qp.send_cq];
        ++cqs[qp.receive_cq];
        if (qp.srq) {
            ++srqs[*qp.srq];
        }
    });
    adapter.keys.table().for_each([&](const Key& key) {
        if (key.valid && key.is_window()) {
            ++regions[key.region];
        }
    });
    check_references(adapter.completion_queues, cqs, &CompletionQueue::users,
                     "a CQ has miscounted its users");
    check_references(adapter.shared_receive_queues, srqs, &SharedReceiveQueue::users,
                     "an SRQ has miscounted its users");
    check_references(adapter.keys.table(), regions, &Key::bound_windows,
                     "a region has miscounted its windows");
}

void check_page_count(const Adapter& adapter) {
    size_t pages = 0;
    const auto add = [&](const auto& owner) { pages += owner.pages.size(); };
    add(adapter.events.ring);
    add(adapter.ethernet.send_ring);
    add(adapter.ethernet.receive_ring);
    adapter.keys.table().for_each(add);
    adapter.completion_queues.for_each([&](const CompletionQueue& cq) { add(cq.ring); });
    adapter.shared_receive_queues.for_each([&](const auto& srq) { add(srq.queue.ring); });
    adapter.queue_pairs.for_each([&](const QueuePair& qp) {
        add(qp.send_ring);
        add(qp.receives.ring);
    });
    require(pages == adapter.pages_in_use, "the pages in use are miscounted");
}

void check_responses_awaited(const RequesterState& state) {
    uint32_t awaited = 0;
    for (size_t i = 0; i < state.requests.size(); ++i) {
        awaited += state.requests[i].started && state.requests[i].awaits_response() ? 1 : 0;
    }
    require(awaited == state.responses_awaited, "a requester has miscounted its READs and atomics");
}

// A queue pair that waits for a time, and that nothing will wake, hangs the program.
void check_wake_up(const QueuePair& qp) {
    const auto runs_by = [&](Time time) { return qp.schedule.ready || qp.schedule.timer <= time; };
    require(!qp.can_send() || runs_by(qp.requester.ack_deadline), "an ACK timeout would be missed");
    for (const Fifo<LateCompletion>* late : {&qp.late_sends, &qp.late_receives}) {
        require(late->empty() || runs_by((*late)[0].due), "a late completion would be missed");
    }
}

} // namespace

void check_state(const Adapter& adapter) {
    require(adapter.commands.ring.waiting() <= adapter.commands.ring.depth, "a ring is overfull");
    check_ring(adapter.ethernet.send_ring, EthernetQueues::shape, Presence::optional);
    check_ring(adapter.ethernet.receive_ring, EthernetQueues::shape, Presence::optional);
    require((adapter.ethernet.send_ring.depth == 0) == (adapter.ethernet.receive_ring.depth == 0),
            "one of the Ethernet rings is missing");
    check_ring(adapter.events.ring, EventQueue::shape, Presence::optional);
    const KeyTable& keys = adapter.keys.table();
    keys.for_each([&](const Key& key) { check_key(keys, key); });
    adapter.completion_queues.for_each(
        [](const CompletionQueue& cq) { check_ring(cq.ring, CompletionQueue::shape); });
    adapter.shared_receive_queues.for_each(
        [](const SharedReceiveQueue& srq) { check_ring(srq.queue.ring, ReceiveQueue::shape); });
    adapter.queue_pairs.for_each([&](const QueuePair& qp) { check_queue_pair(adapter, qp); });
}

void check_bookkeeping(const Adapter& adapter) {
    check_reference_counts(adapter);
    check_page_count(adapter);
    adapter.scheduler.check_invariants();
    adapter.queue_pairs.for_each([](const QueuePair& qp) {
        check_responses_awaited(qp.requester);
        check_wake_up(qp);
    });
}

} // namespace rdma_ro::objects
