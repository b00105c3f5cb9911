// SPDX-License-Identifier: GPL-2.0-or-later
// The simulator checks the invariants after each step of every test. These show that it can fail.
#include <gtest/gtest.h>

#include "migration/serializer.h"
#include "objects/invariants.h"
#include "ordering/bare_engine.h"
#include "sim/verbs.h"

namespace rdma_ro::sim {
namespace {

using objects::Adapter;
using objects::QueuePair;

// An adapter that a test can reach into, with a READ in flight.
struct OpenAdapter : Link {
    OpenAdapter() {
        Pair pair(seeded(1, RDMA_RO_PROFILE_STRICT));
        const Region local(pair.client_node, page_size), remote(pair.server_node, page_size);
        pair.client.post({RDMA_RO_OP_READ, {local.whole()}, remote.whole()});
        const Data stream = pair.client_node.save();
        migration::Archive archive = loading_from(stream);
        migration::Serializer(archive, adapter).transfer();
        qp = &adapter.queue_pairs[pair.client.number];
        key = &adapter.keys.table()[local.key >> RDMA_RO_KEY_TAG_BITS];
    }

    bool send(Bytes) override { return true; }

    std::string broken_invariant() const {
        try {
            objects::check_state(adapter);
            objects::check_bookkeeping(adapter);
            return "none";
        } catch (const Violation& violation) {
            return violation.reason;
        }
    }

    BareEngine bus;
    link::Egress egress{bus.environment, *this};
    Adapter adapter{bus.environment, bus.engine, egress};
    QueuePair* qp;
    objects::Key* key;
};

TEST(Invariants, EachKindOfDamageIsNamed) {
    const std::pair<const char*, void (*)(OpenAdapter&)> damages[] = {
        {"none", [](OpenAdapter&) {}},
        {"a requester's PSNs are out of order",
         [](OpenAdapter& a) { a.qp->requester.next_psn = a.qp->requester.unacked_psn - 1; }},
        {"a request's PSNs do not fit its length",
         [](OpenAdapter& a) { ++a.qp->requester.requests.front().end_psn; }},
        {"a send queue's cursor is not at its next PSN",
         [](OpenAdapter& a) { a.qp->requester.cursor = 0; }},
        {"a requester has miscounted its READs and atomics",
         [](OpenAdapter& a) { a.qp->requester.responses_awaited = 0; }},
        {"a responder has too many responses",
         [](OpenAdapter& a) {
             for (int n = 0; n <= RDMA_RO_MAX_READS; ++n) {
                 a.qp->responder.responses.push({.duplicate = true});
             }
         }},
        {"a ring is overfull", [](OpenAdapter& a) { --a.qp->send_ring.posted; }},
        {"a region lacks pages", [](OpenAdapter& a) { ++a.key->length; }},
        {"a region has miscounted its windows", [](OpenAdapter& a) { ++a.key->bound_windows; }},
        {"a CQ has miscounted its users",
         [](OpenAdapter& a) { a.adapter.count_as_user(*a.qp, 1); }},
        {"the pages in use are miscounted", [](OpenAdapter& a) { ++a.adapter.pages_in_use; }},
        {"the scheduler's lists disagree with the queue pairs",
         [](OpenAdapter& a) { a.qp->schedule.ready = false; }},
        {"an ACK timeout would be missed",
         [](OpenAdapter& a) { a.adapter.scheduler.forget(*a.qp); }},
    };
    for (const auto& [reason, damage] : damages) {
        OpenAdapter open;
        damage(open);
        EXPECT_EQ(open.broken_invariant(), reason);
    }
}

} // namespace
} // namespace rdma_ro::sim
