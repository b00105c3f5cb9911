// SPDX-License-Identifier: GPL-2.0-or-later
// The simulator checks the invariants after each step of every test. These show that it can fail.
#include <gtest/gtest.h>

#include "objects/invariants.h"
#include "open_adapter.h"
#include "sim/verbs.h"

namespace rdma_ro::sim {
namespace {

Data stream_with_a_read_in_flight() {
    Pair pair(seeded(1, RDMA_RO_PROFILE_STRICT));
    const Region local(pair.client_node, page_size), remote(pair.server_node, page_size);
    pair.client.post({RDMA_RO_OP_READ, {local.whole()}, remote.whole()});
    return pair.client_node.save();
}

// It has one queue pair and one region.
struct BusyAdapter : OpenAdapter {
    BusyAdapter() : OpenAdapter(stream_with_a_read_in_flight()) {
        adapter.queue_pairs.for_each([&](objects::QueuePair& only) { qp = &only; });
        adapter.keys.table().for_each([&](objects::Key& only) { key = &only; });
    }

    std::string broken_invariant() const {
        try {
            objects::check_state(adapter);
            objects::check_bookkeeping(adapter);
            return "none";
        } catch (const Violation& violation) {
            return violation.reason;
        }
    }

    objects::QueuePair* qp = nullptr;
    objects::Key* key = nullptr;
};

TEST(Invariants, EachKindOfDamageIsNamed) {
    const std::pair<const char*, void (*)(BusyAdapter&)> damages[] = {
        {"none", [](BusyAdapter&) {}},
        {"a requester's PSNs are out of order",
         [](BusyAdapter& a) { a.qp->requester.next_psn = a.qp->requester.unacked_psn - 1; }},
        {"a request's PSNs do not fit its length",
         [](BusyAdapter& a) { ++a.qp->requester.requests.front().end_psn; }},
        {"a send queue's cursor is not at its next PSN",
         [](BusyAdapter& a) { a.qp->requester.cursor = 0; }},
        {"a requester has miscounted its READs and atomics",
         [](BusyAdapter& a) { a.qp->requester.responses_awaited = 0; }},
        {"a responder has too many responses",
         [](BusyAdapter& a) {
             for (int n = 0; n <= RDMA_RO_MAX_READS; ++n) {
                 a.qp->responder.responses.push({.duplicate = true});
             }
         }},
        {"a ring is overfull", [](BusyAdapter& a) { --a.qp->send_ring.posted; }},
        {"a region lacks pages", [](BusyAdapter& a) { ++a.key->length; }},
        {"a region has miscounted its windows", [](BusyAdapter& a) { ++a.key->bound_windows; }},
        {"a CQ has miscounted its users",
         [](BusyAdapter& a) { a.adapter.count_as_user(*a.qp, 1); }},
        {"the pages in use are miscounted", [](BusyAdapter& a) { ++a.adapter.pages_in_use; }},
        {"the scheduler's lists disagree with the queue pairs",
         [](BusyAdapter& a) { a.qp->schedule.ready = false; }},
        {"an ACK timeout would be missed",
         [](BusyAdapter& a) { a.adapter.scheduler.forget(*a.qp); }},
    };
    for (const auto& [reason, damage] : damages) {
        BusyAdapter busy;
        damage(busy);
        EXPECT_EQ(busy.broken_invariant(), reason);
    }
}

} // namespace
} // namespace rdma_ro::sim
