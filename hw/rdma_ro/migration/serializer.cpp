// SPDX-License-Identifier: GPL-2.0-or-later
#include "migration/serializer.h"

#include "objects/invariants.h"

namespace rdma_ro::migration {

using namespace objects;

namespace {

constexpr uint32_t format_version = 2;
constexpr size_t parts_of_format_1 = 10;

constexpr size_t max_looped_frames = 4096;
constexpr size_t max_waiting_events = 1 << 20;

} // namespace

void describe_path(Archive& archive, Path& path) {
    wire::Route& route = path.route;
    archive.plain(route.source_mac, route.destination_mac, route.source, route.destination,
                  route.vlan_tag, route.source_port, route.flow_label, route.traffic_class,
                  route.hop_limit);
    archive.flags(route.tagged, path.loops_back);
}

void describe_receive_request(Archive& archive, ReceiveRequest& request) {
    archive.plain(request.id, request.index);
    archive.flags(request.malformed);
    archive.list(request.sges, RDMA_RO_MAX_SGES);
}

void Serializer::transfer() {
    struct Part {
        uint32_t version;
        void (Serializer::*describe)();
    };
    static constexpr Part parts[] = {
        {1, &Serializer::counters},
        {1, &Serializer::commands},
        {1, &Serializer::port},
        {1, &Serializer::ethernet},
        {1, &Serializer::events},
        {1, &Serializer::keys},
        {1, &Serializer::completion_queues},
        {1, &Serializer::shared_receive_queues},
        {1, &Serializer::address_handles},
        {1, &Serializer::queue_pairs},
        {1, &Serializer::duplicate_handling},
    };

    if (!archive_.loading()) {
        check_state(adapter_); // so that no stream is written that could not be loaded
    }
    uint32_t format = format_version;
    archive_.plain(format);
    require(format >= 1 && format <= format_version, "its version is unknown to this release");
    if (format == 1) {
        for (const Part& part : std::span(parts).first(parts_of_format_1)) {
            (this->*part.describe)();
        }
    } else {
        uint32_t count = std::size(parts);
        archive_.plain(count);
        require(count <= std::size(parts), "it has a part that is unknown to this release");
        require(count >= parts_of_format_1, "a part is missing");
        for (const Part& part : std::span(parts).first(count)) {
            archive_.part(part.version, [&] { (this->*part.describe)(); });
        }
    }
    if (archive_.loading()) {
        check_state(adapter_);
        rebuild_bookkeeping();
    }
}

// What follows from the rest is not stored, so that a stream cannot contradict itself.
void Serializer::rebuild_bookkeeping() {
    const KeyTable& keys = adapter_.keys.table();
    keys.for_each([&](Key& key) {
        key.page_offset = static_cast<uint32_t>(key.address % page_size);
        if (key.valid && key.is_window()) {
            ++keys[key.region].bound_windows;
        }
    });
    adapter_.queue_pairs.for_each([&](QueuePair& qp) {
        qp.requester.flow.qpn = qp.responder.flow.qpn = qp.number;
        adapter_.count_as_user(qp, 1);
        // Its first turn sets its timer again.
        adapter_.scheduler.wake(qp);
    });
}

// Counters are only ever added at the end, so a stream may have fewer.
void Serializer::counters() {
    const Buffer values = buffer_of(adapter_.environment.counters);
    const size_t known = values.size() / sizeof(uint64_t);
    archive_.bytes(values.first(archive_.count(known, known) * sizeof(uint64_t)));
}

void Serializer::commands() {
    CommandQueue& queue = adapter_.commands;
    archive_.flags(adapter_.enabled);
    archive_.plain(queue.address, queue.ring.posted, queue.ring.fetched, adapter_.flows_numbered);
}

void Serializer::port() {
    Port& port = adapter_.port;
    archive_.plain(port.mac);
    archive_.flags(port.enabled, port.promiscuous);
    for (auto& entry : port.gids) {
        archive_.optional(entry, as_plain);
    }

    auto group = port.groups.begin();
    for (size_t n = archive_.count(port.groups.size(), RDMA_RO_MAX_GROUPS); n > 0; --n) {
        wire::Gid gid = archive_.loading() ? wire::Gid{} : (group++)->first;
        archive_.plain(gid);
        archive_.list(port.groups[gid], RDMA_RO_MAX_GROUP_MEMBERS);
    }

    auto& looped = port.outgoing_;
    const size_t frames = archive_.count(looped.kept.size(), max_looped_frames);
    for (size_t i = 0; i < frames; ++i) {
        if (archive_.loading()) {
            looped.kept.emplace_back(looped.next());
        }
        const size_t size = archive_.count(looped.kept[i].size(), wire::max_frame);
        looped.kept[i] = looped.kept[i].first(size);
        archive_.bytes(Buffer(*looped.slots[i]).first(size));
    }
}

void Serializer::ethernet() {
    work_ring(adapter_.ethernet.send_ring);
    work_ring(adapter_.ethernet.receive_ring);
}

void Serializer::events() {
    EventQueue& events = adapter_.events;
    result_ring(events.ring);
    auto next = events.backlog_.begin();
    for (size_t n = archive_.count(events.backlog_.size(), max_waiting_events); n > 0; --n) {
        EventQueue::Event event = archive_.loading() ? EventQueue::Event{} : *next++;
        archive_.choice(event.first, RDMA_RO_EVENT_COMPLETION, RDMA_RO_EVENT_LINK);
        archive_.plain(event.second);
        events.enqueue(event);
    }
}

// Each object follows its number, and the number ~0 ends the list.
template <typename AnyTable, typename Describe>
void Serializer::table(AnyTable& objects, Describe describe) {
    constexpr uint32_t end = ~0U;
    for (uint32_t least = 0;;) {
        uint32_t number = objects.next_from(least).value_or(end);
        archive_.plain(number);
        if (number == end) {
            return;
        }
        require(number >= least && objects.in_range(number), "an object has a bad number");
        describe(number, archive_.loading() ? objects.add(number, {}) : objects[number]);
        least = number + 1;
    }
}

void Serializer::keys() {
    table(adapter_.keys.table_, [&](uint32_t, Key& key) {
        archive_.choice(key.kind, RDMA_RO_KEY_REGION, RDMA_RO_KEY_WINDOW_2);
        archive_.flags(key.valid);
        archive_.plain(key.pd, key.tag, key.access, key.address, key.length, key.region,
                       key.region_address, key.qpn);
        pages(key.pages);
    });
}

void Serializer::completion_queues() {
    table(adapter_.completion_queues, [&](uint32_t number, CompletionQueue& cq) {
        cq.number = number;
        archive_.plain(cq.doorbell_page, cq.entries_after_solicited);
        archive_.choice(cq.armed, CompletionQueue::Armed::no, CompletionQueue::Armed::for_any);
        archive_.flags(cq.overrun);
        result_ring(cq.ring);
    });
}

void Serializer::shared_receive_queues() {
    table(adapter_.shared_receive_queues, [&](uint32_t, SharedReceiveQueue& srq) {
        archive_.plain(srq.pd, srq.doorbell_page, srq.limit);
        receive_queue(srq.queue);
    });
}

void Serializer::address_handles() {
    table(adapter_.address_handles, [&](uint32_t, AddressHandle& handle) {
        archive_.plain(handle.pd);
        describe_path(archive_, handle.path);
    });
}

void Serializer::queue_pairs() {
    table(adapter_.queue_pairs, [&](uint32_t number, QueuePair& qp) {
        qp.number = number;
        queue_pair(qp);
    });
}

// Without this, a responder whose ACK was lost in the move answers one duplicate for each timeout.
void Serializer::duplicate_handling() {
    adapter_.queue_pairs.for_each([&](QueuePair& qp) {
        ResponderState& state = qp.responder;
        archive_.flags(state.latest_was_send_or_write);
        archive_.optional(state.unanswered_since, as_plain);
        archive_.optional(state.refused_duplicate, as_plain);
    });
}

void Serializer::pages(PageList& list) {
    if (!archive_.loading()) {
        archive_.list(list.pages_, RDMA_RO_MAX_PAGES);
        return;
    }
    std::vector<uint64_t> addresses;
    archive_.list(addresses, RDMA_RO_MAX_PAGES - adapter_.pages_in_use);
    require(list.adopt(std::move(addresses), adapter_.pages_in_use), "a page is not aligned");
}

void Serializer::ring(Ring& ring) {
    archive_.plain(ring.depth, ring.stride);
    pages(ring.pages);
}

void Serializer::work_ring(WorkRing& ring) {
    this->ring(ring);
    archive_.plain(ring.posted, ring.fetched);
}

void Serializer::result_ring(ResultRing& ring) {
    this->ring(ring);
    archive_.plain(ring.produced, ring.consumed);
}

void Serializer::receive_queue(ReceiveQueue& queue) {
    work_ring(queue.ring);
    archive_.list(queue.ahead_, ReceiveQueue::requests_ahead, describe_receive_request);
}

} // namespace rdma_ro::migration
