// SPDX-License-Identifier: GPL-2.0-or-later
// Reliable delivery: random work, both ways at once, over a link that misbehaves.
#include <gtest/gtest.h>

#include <random>

#include "sim/verbs.h"

namespace rdma_ro::sim {
namespace {

constexpr size_t messages = 24;
constexpr size_t slot_size = 3 * page_size + 512;

// One direction's work. Each message has a slot of its own at both ends.
class Traffic {
public:
    Traffic(Qp& from, Qp& to, uint64_t seed)
        : from_(from), to_(to), random_(seed),
          local_(*from.node, messages * slot_size, any_access()),
          remote_(*to.node, messages * slot_size + 8, any_access()),
          expected_local_(pattern(local_.size, seed)),
          expected_remote_(pattern(remote_.size, ~seed)) {
        std::fill(expected_remote_.end() - 8, expected_remote_.end(), 0);
        local_.write(0, expected_local_);
        remote_.write(0, expected_remote_);
        for (size_t i = 0; i < messages; ++i) {
            add_message(i);
        }
    }

    // The counter in the last word is the one place that is written more than once.
    void count_store(uint64_t address, size_t size) {
        for (size_t page = 0; page < remote_.size; page += page_size) {
            const uint64_t offset = address - remote_.bus_address(page);
            if (offset < page_size && page + offset < remote_.size - 8) {
                bytes_stored_ += size;
            }
        }
    }

    // Some receives come late, so that the sender is told to wait.
    void post(Network& network) {
        from_.post_all(work_);
        for (const Receive& receive : receives_) {
            network.run_for(random_() % 4 == 0 ? millisecond : 0);
            to_.post_receive(receive.id, receive.sges);
        }
    }

    void check() {
        for (const Work& work : work_) {
            if ((work.flags & RDMA_RO_SEND_SIGNALED) != 0) {
                expect_next(from_.sends, work.id);
            }
        }
        for (const Receive& receive : receives_) {
            const rdma_ro_cqe cqe = expect_next(to_.receives, receive.id);
            EXPECT_EQ(cqe.length, receive.length);
            EXPECT_EQ(cqe.immediate, receive.immediate);
        }
        EXPECT_FALSE(from_.sends.poll() || to_.receives.poll());
        EXPECT_TRUE(local_.contents() == expected_local_);
        EXPECT_TRUE(remote_.contents() == expected_remote_);
        EXPECT_EQ(bytes_stored_, bytes_sent_);
    }

private:
    struct Receive {
        uint64_t id;
        std::vector<rdma_ro_sge> sges;
        size_t length;
        uint32_t immediate;
    };

    uint16_t any_access() { return random_() % 2 == 0 ? strict_access : relaxed_access; }

    size_t any_length() {
        const std::array<size_t, 4> limits{1, 70, 1100, 3 * page_size};
        return random_() % 5 == 0 ? from_.options.mtu + random_() % 3 - 1
                                  : random_() % limits[random_() % 4];
    }

    std::vector<rdma_ro_sge> scatter(const Region& region, size_t offset, size_t length) {
        std::vector<rdma_ro_sge> sges;
        for (size_t cuts = random_() % RDMA_RO_MAX_SGES; cuts > 0; --cuts) {
            const size_t size = random_() % (length + 1);
            sges.push_back(region.sge(offset, size));
            offset += size;
            length -= size;
        }
        sges.push_back(region.sge(offset, length));
        return sges;
    }

    void add_message(size_t index) {
        constexpr std::array opcodes{
            RDMA_RO_OP_SEND, RDMA_RO_OP_SEND_IMMEDIATE,  RDMA_RO_OP_WRITE,
            RDMA_RO_OP_READ, RDMA_RO_OP_WRITE_IMMEDIATE, RDMA_RO_OP_FETCH_ADD};
        const rdma_ro_opcode opcode = opcodes[random_() % opcodes.size()];
        const size_t length = opcode == RDMA_RO_OP_FETCH_ADD ? 8 : any_length();
        const size_t here = index * slot_size + random_() % 512;
        const size_t there =
            opcode == RDMA_RO_OP_FETCH_ADD ? remote_.size - 8 : index * slot_size + random_() % 512;
        Work work{static_cast<uint8_t>(opcode), scatter(local_, here, length),
                  remote_.sge(there, 0)};
        work.id = index;
        work.flags = random_() % (RDMA_RO_SEND_SOLICITED * 2);
        if (opcode == RDMA_RO_OP_READ || opcode == RDMA_RO_OP_FETCH_ADD) {
            std::copy_n(&expected_remote_[there], length, &expected_local_[here]);
            work.operand = 1;
            if (opcode == RDMA_RO_OP_FETCH_ADD) {
                ++expected_remote_[there];
            }
        } else {
            std::copy_n(&expected_local_[here], length, &expected_remote_[there]);
            add_data(work, here, there, length);
        }
        work_.push_back(work);
    }

    void add_data(Work& work, size_t here, size_t there, size_t length) {
        bytes_sent_ += length;
        if (length <= RDMA_RO_MAX_INLINE && random_() % 2 == 0) {
            work.flags |= RDMA_RO_SEND_INLINE;
            work.inline_data = local_.read(here, length);
        }
        if (work.opcode == RDMA_RO_OP_SEND_IMMEDIATE || work.opcode == RDMA_RO_OP_WRITE_IMMEDIATE) {
            work.immediate = static_cast<uint32_t>(random_());
        }
        if (work.opcode == RDMA_RO_OP_WRITE_IMMEDIATE) {
            receives_.push_back({work.id, {}, length, work.immediate});
        } else if (work.opcode != RDMA_RO_OP_WRITE) {
            receives_.push_back({work.id, scatter(remote_, there, length), length, work.immediate});
        }
    }

    static rdma_ro_cqe expect_next(Cq& cq, uint64_t id) {
        const rdma_ro_cqe cqe = cq.poll().value_or(rdma_ro_cqe{.id = ~0ULL});
        EXPECT_EQ(cqe.id, id);
        EXPECT_EQ(cqe.status, RDMA_RO_WC_SUCCESS);
        return cqe;
    }

    Qp& from_;
    Qp& to_;
    std::mt19937_64 random_;
    Region local_;
    Region remote_;
    Data expected_local_;
    Data expected_remote_;
    size_t bytes_sent_ = 0;
    size_t bytes_stored_ = 0;
    std::vector<Work> work_;
    std::vector<Receive> receives_;
};

// Returns the counters of the client.
Counters exchange(uint64_t seed, const RdmaRoLinkSettings& faults, bool loopback = false) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const QpOptions options{.depth = 32,
                            .address = static_cast<Address>(seed % 3),
                            .mtu = static_cast<uint16_t>(256 << seed % 5),
                            .psn = seed % 2 == 0 ? 0xfffff0U : 0x123U,
                            .reads = static_cast<uint8_t>(1 << seed / 5 % 5)};
    Pair pair(with_link(faults, seeded(seed, static_cast<RdmaRoProfile>(seed / 7 % 3))), options,
              loopback);
    pair.network.capacity = 4 + seed % 60;
    Traffic out(pair.client, pair.server, 2 * seed);
    Traffic back(pair.server, pair.client, 2 * seed + 1);
    for (Node* node : {&pair.client_node, &pair.server_node}) {
        node->after_store = [&, node](uint64_t address, Bytes bytes) {
            if (node == &pair.server_node) {
                out.count_store(address, bytes.size());
            }
            if (node == &pair.client_node) {
                back.count_store(address, bytes.size());
            }
        };
    }
    out.post(pair.network);
    back.post(pair.network);
    pair.network.settle();
    out.check();
    back.check();
    EXPECT_EQ(pair.client_node.counters().guest_errors, 0U);
    return pair.client_node.counters();
}

Counters exchange_often(uint64_t seeds, const RdmaRoLinkSettings& faults, bool loopback = false) {
    Counters total;
    for (uint64_t seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
        const Counters counters = exchange(seed, faults, loopback);
#define ADD(name) total.name += counters.name;
        RDMA_RO_COUNTERS(ADD)
    }
    return total;
}

TEST(Delivery, OnASoundLinkNothingIsSentAgainForLossOrLateness) {
    const Counters total = exchange_often(150, {});
    EXPECT_EQ(total.local_ack_timeout_err + total.packet_seq_err + total.implied_nak_seq_err, 0U);
    EXPECT_GT(total.rnr_nak_received, 0U);
    EXPECT_GT(total.tx_link_full, 0U);
    EXPECT_GT(total.overtakes, 0U);
}

TEST(Delivery, InLoopback) {
    EXPECT_GT(exchange_often(75, {}, true).overtakes, 0U);
}

// The counter of the fetch-and-adds also shows that each was executed exactly once.
TEST(Delivery, EveryByteArrivesOnceDespiteLossRepetitionReorderingAndCorruption) {
    for (const double loss : {0.01, 0.05}) {
        const Counters total = exchange_often(
            250, {.loss = loss, .duplication = 0.03, .reordering = 0.03, .corruption = 0.01});
        for (const uint64_t count :
             {total.local_ack_timeout_err, total.packet_seq_err, total.implied_nak_seq_err,
              total.duplicate_request, total.out_of_sequence, total.rx_icrc_errors,
              total.rx_atomic_requests, total.link_lost, total.link_duplicated,
              total.link_reordered}) {
            EXPECT_GT(count, 0U);
        }
    }
}

TEST(Delivery, EveryByteArrivesOnceThroughACongestedLink) {
    const Counters total = exchange_often(75, {.ecn = 0.2, .mbps = 500, .queue_kib = 24});
    EXPECT_GT(total.rp_cnp_handled, 0U);
    EXPECT_GT(total.link_queue_drops, 0U);
}

} // namespace
} // namespace rdma_ro::sim
