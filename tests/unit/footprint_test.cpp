// SPDX-License-Identifier: GPL-2.0-or-later
// What the device keeps in memory, by AddressSanitizer's count, and that it rests when idle.
#include <gtest/gtest.h>

#include "sim/verbs.h"

extern "C" size_t __sanitizer_get_current_allocated_bytes();

namespace rdma_ro::sim {
namespace {

size_t allocated() {
    return __sanitizer_get_current_allocated_bytes();
}

TEST(Footprint, AnIdleQueuePairTakesUnder4KiBAndNoTime) {
    constexpr size_t count = 200;
    Network network;
    Node& node = network.add_node();
    const Region buffer(node, page_size);
    std::deque<Qp> qps;
    while (qps.size() < count) {
        Qp& qp = qps.emplace_back(node, QpOptions{.depth = 128, .send_stride = 128});
        qp.connect(qp);
        for (int n = 0; n < 100; ++n) {
            qp.post_receive(0, {buffer.whole()});
        }
        qp.post_all(std::vector<Work>(50, {RDMA_RO_OP_SEND, {buffer.sge(0, 64)}}));
    }
    network.settle();
    EXPECT_EQ(node.counters().rx_send_requests, 50 * count);
    EXPECT_EQ(node.device.next_deadline(), never);

    const size_t before = allocated();
    for (Qp& qp : qps) {
        node.require({RDMA_RO_CMD_DESTROY_QP, qp.number});
    }
    const size_t each = (before - allocated()) / count;
    EXPECT_GT(each, sizeof(objects::QueuePair));
    EXPECT_LT(each, 4096U);
    std::cout << each << " bytes for each idle queue pair\n";
}

// Nothing is acknowledged, so the device keeps all that it will take of each queue.
TEST(Footprint, AQueuePairWithEveryQueueFullTakesUnder320KiB) {
    Pair pair(default_settings, {.depth = 512, .timeout = 0});
    const Region local(pair.client_node, page_size);
    const Work send{.opcode = RDMA_RO_OP_SEND,
                    .flags = RDMA_RO_SEND_INLINE,
                    .inline_data = pattern(RDMA_RO_MAX_INLINE, 1)};
    pair.network.filter = [](auto&&...) { return false; };
    for (int n = 0; n < 512; ++n) {
        pair.client.post_receive(0, std::vector(RDMA_RO_MAX_SGES, local.whole()));
        pair.client.post(send);
    }
    pair.network.run_for(100 * millisecond);

    const size_t before = allocated();
    pair.client_node.require({RDMA_RO_CMD_DESTROY_QP, pair.client.number});
    const size_t taken = before - allocated();
    EXPECT_GT(taken, objects::max_requests * RDMA_RO_MAX_INLINE);
    // What that does not reach. A queue's room grows by doubling.
    const size_t others = 2 * RDMA_RO_MAX_READS * sizeof(objects::Response) +
                          objects::Response::shuffled_bytes +
                          RDMA_RO_MAX_READS * sizeof(objects::AtomicResult) +
                          4 * objects::max_late_completions * sizeof(objects::LateCompletion);
    EXPECT_LT(taken + others, 320U << 10);
}

TEST(Footprint, NeitherLongMessagesNorManyTakeMore) {
    constexpr size_t mib = 1 << 20;
    for (const bool loopback : {false, true}) {
        Pair pair(default_settings, {}, loopback);
        const Region local(pair.client_node, 32 * mib), remote(pair.server_node, 32 * mib);
        size_t peak = 0;
        pair.server_node.after_store =
            pair.client_node.after_store = [&](auto...) { peak = std::max(peak, allocated()); };
        const auto peak_of = [&](size_t messages, size_t size) {
            for (peak = 0; messages > 0; --messages) {
                for (const uint8_t opcode : {RDMA_RO_OP_WRITE, RDMA_RO_OP_READ}) {
                    EXPECT_EQ(pair.run({opcode, {local.sge(0, size)}, remote.whole()}).status,
                              RDMA_RO_WC_SUCCESS);
                }
            }
            return peak;
        };
        const size_t settled = peak_of(4, 4 * mib);
        EXPECT_LT(peak_of(1, 32 * mib), settled + mib / 4);
        EXPECT_LT(peak_of(5000, 200), settled + mib / 4);
    }
}

} // namespace
} // namespace rdma_ro::sim
