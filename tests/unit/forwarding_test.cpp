// SPDX-License-Identifier: GPL-2.0-or-later
// In loopback and on demand, the device's reads may pass writes that are still in the adapter. The
// checker cannot say which may, since that depends on the work requests. So here random programs
// pass words from one request to the next, with the least care that the contract asks for.
#include <gtest/gtest.h>

#include <set>

#include "sim/chance.h"
#include "sim/verbs.h"

namespace rdma_ro::sim {
namespace {

constexpr size_t word = 8;
constexpr size_t granule = 64;
constexpr uint32_t requests = 12;

// What makes a request see the word that an earlier one has written.
enum class Care : uint8_t {
    order,        // of posting: a READ or an atomic sees an earlier request's data (rows 17 and 22)
    fence,        // after a READ or an atomic (row 20)
    read_fence,   // a READ or a FLUSH, and then a fence (rows 18 and 28)
    completion,   // of a later request (row 16)
    strict_flag,  // the CPU has polled a later WRITE (row 4)
    relaxed_flag, // the same, which is enough because the post is a read (rule 6)
    migration,    // of the guest, once the data is in the adapter (rule 9)
};

// Each request writes a word that no other does, so the only hazard is to read one too early.
class Program {
public:
    // It omits one kind of care, if any.
    Program(uint64_t seed, std::optional<Care> omitted)
        : chance_(seed), omitted_(omitted), pair_(seeded(seed), {.depth = 64}, true),
          relaxed_(node(), page_size), strict_(relaxed_, strict_access) {
        node().device.set_watched(true);
        words_.push_back({~uint64_t{0}});
        relaxed_.write(0, bytes_of(words_[0].value));
    }

    // Whether each word has arrived.
    bool run() {
        for (uint32_t n = 0; n < requests; ++n) {
            add_request();
            if (chance_.one_in(3)) {
                ring_and_pause();
            }
        }
        ring_and_pause();
        pair_.network.settle();
        return std::ranges::all_of(words_, [&](const Word& expected) {
            return relaxed_.load<uint64_t>((&expected - words_.data()) * granule) == expected.value;
        });
    }

    std::set<Care> taken;

private:
    struct Word {
        uint64_t value;
        std::optional<uint8_t> writer; // its opcode
    };

    Node& node() { return pair_.client_node; }

    rdma_ro_sge sge(size_t index) {
        return (chance_.one_in(2) ? strict_ : relaxed_).sge(index * granule, word);
    }

    static bool fetches(uint8_t opcode) {
        return opcode == RDMA_RO_OP_READ || opcode == RDMA_RO_OP_FETCH_ADD;
    }

    void ring_and_pause() {
        pair_.client.post_all(std::exchange(unposted_, {}));
        pair_.network.run_for(chance_.pick<Time>({0, 50, 2000}) * microsecond);
    }

    void spin(uint64_t address, const std::function<bool()>& done) {
        ring_and_pause();
        for (const Time end = node().now() + 1000 * millisecond; !done() && node().now() < end;) {
            if (!node().serve({RDMA_RO_DEMAND_ASK, 1, nullptr, address, 1})) {
                pair_.network.run_for(millisecond);
            }
        }
        ASSERT_TRUE(done());
    }

    void await_completion() {
        Cq& cq = pair_.client.sends;
        unposted_.push_back({RDMA_RO_OP_WRITE});
        spin(cq.ring.bus_address(cq.ring.offset(cq.ring.index) + offsetof(rdma_ro_cqe, mark)),
             [&] { return cq.peek().has_value(); });
        cq.poll();
    }

    void await_flag(const Region& region) {
        const size_t flag = page_size - ++flags_ * granule;
        unposted_.push_back({RDMA_RO_OP_WRITE, {sge(0)}, region.sge(flag, word), 0});
        spin(region.bus_address(flag), [&] { return region.load<uint64_t>(flag) != 0; });
    }

    // The pause outlasts every delay, but not the patience.
    void migrate() {
        ring_and_pause();
        pair_.network.run_for(200 * millisecond);
        node().load(node().save());
        node().device.set_watched(true);
    }

    Care choose_care(uint8_t writer, uint8_t reader) {
        if (fetches(writer)) {
            return chance_.pick({Care::fence, Care::fence, Care::completion});
        }
        return fetches(reader)
                   ? Care::order
                   : chance_.pick({Care::read_fence, Care::completion, Care::strict_flag,
                                   Care::relaxed_flag, Care::migration});
    }

    // Returns the flags of the request that needs it.
    uint8_t take(Care care) {
        taken.insert(care);
        switch (care == omitted_ ? Care::order : care) {
        case Care::order:
            break;
        case Care::read_fence:
            unposted_.push_back(
                chance_.pick<Work>({{RDMA_RO_OP_FLUSH, {}, sge(0), 0},
                                    {RDMA_RO_OP_READ, {}, {}, 0},
                                    {RDMA_RO_OP_READ, {sge(requests + 1)}, sge(0), 0}}));
            [[fallthrough]];
        case Care::fence:
            return RDMA_RO_SEND_FENCE;
        case Care::completion:
            await_completion();
            break;
        case Care::migration:
            migrate();
            break;
        default:
            await_flag(care == Care::strict_flag ? strict_ : relaxed_);
        }
        return 0;
    }

    void add_request() {
        const size_t to = words_.size();
        const size_t from = chance_.pick<size_t>({0, to - 1, to - 1, chance_.below(to)});
        Work work{chance_.pick<uint8_t>({RDMA_RO_OP_WRITE, RDMA_RO_OP_SEND, RDMA_RO_OP_READ,
                                         RDMA_RO_OP_READ, RDMA_RO_OP_FETCH_ADD,
                                         RDMA_RO_OP_ATOMIC_WRITE})};
        work.flags = 0;
        if (work.opcode == RDMA_RO_OP_ATOMIC_WRITE) {
            work.remote = sge(to);
            work.operand = to;
            words_.push_back({work.operand, work.opcode});
        } else {
            if (const std::optional<uint8_t> writer = words_[from].writer) {
                work.flags = take(choose_care(*writer, work.opcode));
            }
            work.local = {sge(fetches(work.opcode) ? to : from)};
            work.remote = sge(fetches(work.opcode) ? from : to);
            words_.push_back({words_[from].value, work.opcode});
        }
        if (work.opcode == RDMA_RO_OP_SEND) {
            pair_.server.post_receive(0, {std::exchange(work.remote, {})});
        }
        unposted_.push_back(work);
    }

    Chance chance_;
    std::optional<Care> omitted_;
    Pair pair_;
    Region relaxed_;
    Region strict_;
    std::vector<Word> words_;
    size_t flags_ = 0;
    std::vector<Work> unposted_;
};

TEST(Forwarding, InLoopbackACarefulProgramLosesNoWord) {
    std::set<Care> taken;
    for (uint64_t seed = 1; seed <= 300; ++seed) {
        Program program(seed, std::nullopt);
        EXPECT_TRUE(program.run()) << "seed " << seed;
        taken.merge(program.taken);
    }
    EXPECT_EQ(taken.size(), static_cast<size_t>(Care::migration) + 1);
}

TEST(Forwarding, InLoopbackEachKindOfCareIsNeeded) {
    for (const Care care : {Care::fence, Care::read_fence, Care::completion, Care::strict_flag,
                            Care::relaxed_flag, Care::migration}) {
        bool has_failed = false;
        for (uint64_t seed = 1; seed <= 100 && !has_failed; ++seed) {
            has_failed = !Program(seed, care).run();
        }
        EXPECT_TRUE(has_failed) << static_cast<int>(care);
    }
}

} // namespace
} // namespace rdma_ro::sim
