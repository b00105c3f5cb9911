// SPDX-License-Identifier: GPL-2.0-or-later
// Uses the limits that real programs assume, and asks for more than the adapter reports.
#include "suite.h"

#include <unistd.h>

#include <cstring>
#include <deque>
#include <numeric>

using namespace verbs;

namespace {

constexpr size_t gib = size_t{1} << 30;

using Key = Handle<ibv_mr, ibv_dereg_mr>;
using BareQueuePair = Handle<ibv_qp, ibv_destroy_qp>;

// A region of numbers, which start as 0, or as 1, 2, 3 and so on.
class Numbers : public Region {
public:
    Numbers(const Domain& domain, size_t count)
        : Region(domain, count * sizeof(uint64_t), relaxed) {}

    static Numbers counting(const Domain& domain, size_t count) {
        Numbers numbers(domain, count);
        std::iota(&numbers[0], &numbers[0] + count, 1);
        return numbers;
    }

    uint64_t& operator[](size_t index) const {
        return reinterpret_cast<uint64_t*>(bytes().data())[index];
    }
    ibv_sge local(size_t index, size_t count = 1) const {
        return part(index * sizeof(uint64_t), count * sizeof(uint64_t));
    }
    Remote at(size_t index) const { return remote() + index * sizeof(uint64_t); }

    void expect_counting() const {
        for (size_t index = 0; index < bytes().size() / sizeof(uint64_t); ++index) {
            expect_equal("a number", (*this)[index], index + 1);
        }
    }
};

// Creates objects until one is refused, which must happen at the reported limit. The kernel holds a
// few of its own, so the refusal may come a little earlier.
template <typename Create>
void exhaust(size_t held, size_t reported, Create create) {
    constexpr size_t kernels_share = 8;
    std::vector<decltype(create())> objects;
    expect_refusal("one more than is reported", ENOMEM, [&] {
        while (held + objects.size() <= reported) {
            objects.push_back(create());
        }
    });
    if (held + objects.size() + kernels_share < reported) {
        fail("only {} of {} could be had", held + objects.size(), reported);
    }
    objects.pop_back();
    create();
}

void queue_pairs(const Domain& domain) {
    constexpr size_t count = 16384;
    const Numbers source = Numbers::counting(domain, count), target(domain, count);
    CompletionQueue queue(domain.device(), count);
    std::deque<QueuePair> qps;
    while (qps.size() < count) {
        qps.emplace_back(domain, queue.get(), queue.get(), QueuePairOptions{.depth = 1});
    }
    for (size_t i = 0; i < count; ++i) {
        qps[i].connect(qps[count - 1 - i].local());
    }
    exhaust(count, domain.device().attributes().max_qp, [&] {
        ibv_qp_init_attr attributes{
            .send_cq = queue.get(), .recv_cq = queue.get(), .qp_type = IBV_QPT_RC};
        return BareQueuePair(ibv_create_qp(domain.get(), &attributes), "ibv_create_qp");
    });

    for (size_t i = 0; i < count; ++i) {
        qps[i].post({.opcode = IBV_WR_RDMA_WRITE,
                     .local = {source.local(i)},
                     .remote = target.at(i),
                     .id = i});
    }
    for (size_t i = 0; i < count; ++i) {
        const ibv_wc completion = queue.wait();
        expect_equal("the queue pair", completion.qp_num, qps.at(completion.wr_id).local().number);
    }
    target.expect_counting();
}

void queue_depth(const Domain& domain) {
    constexpr uint32_t depth = 16384;
    const Numbers source = Numbers::counting(domain, depth), target(domain, depth);
    Loop loop(domain, {.depth = depth});
    for (size_t i = 0; i < depth; ++i) {
        loop.qp.post_receive({target.local(i)}, i);
    }
    for (size_t i = 0; i < depth; ++i) {
        loop.qp.post({.local = {source.local(i)}, .id = i});
    }
    expect_refusal("a receive on a full queue", ENOMEM, [&] { loop.qp.post_receive(); });
    expect_refusal("a send on a full queue", ENOMEM, [&] { loop.qp.post({}); });
    for (size_t i = 0; i < depth; ++i) {
        expect_equal("the send's id", loop.sends.wait().wr_id, i);
        expect_equal("the receive's id", loop.receives.wait().wr_id, i);
    }
    target.expect_counting();
}

// Each list runs backwards through its region, so two of them put the numbers in order again.
void scatter_entries(const Domain& domain) {
    constexpr uint32_t entries = 16;
    constexpr size_t piece = 101, count = entries * piece;
    const auto backwards = [](const Numbers& numbers) {
        std::vector<ibv_sge> list;
        for (size_t i = entries; i-- > 0;) {
            list.push_back(numbers.local(i * piece, piece));
        }
        return list;
    };
    const Numbers source = Numbers::counting(domain, count);
    const Numbers received(domain, count), written(domain, count), read(domain, count);
    Loop loop(domain, {.scatter_entries = entries});

    loop.qp.post_receive(backwards(received));
    loop.qp.post({.local = backwards(source), .flags = 0});
    loop.receives.wait();
    received.expect_counting();

    loop.qp.post({.opcode = IBV_WR_RDMA_WRITE,
                  .local = backwards(source),
                  .remote = written.remote(),
                  .flags = 0});
    loop.qp.post(
        {.opcode = IBV_WR_RDMA_READ, .local = backwards(read), .remote = written.remote()});
    loop.sends.wait();
    expect_equal("the first number written", written[0], count - piece + 1);
    read.expect_counting();
}

// Inline data is copied by the post, so its source needs no key and can be overwritten at once.
void inline_bytes(const Domain& domain) {
    constexpr uint32_t size = 512;
    constexpr size_t count = size / sizeof(uint64_t);
    const Numbers source = Numbers::counting(domain, count), target(domain, count);
    Loop loop(domain, {.inline_bytes = size});
    loop.qp.post(
        {.local = {{.addr = source.whole().addr, .length = size}}, .flags = IBV_SEND_INLINE});
    std::memset(&source[0], 0, size);
    loop.qp.post_receive({target.whole()});
    expect_equal("the length", loop.receives.wait().byte_len, size);
    target.expect_counting();
}

void keys(const Domain& domain) {
    constexpr size_t count = 65536, batch = 128;
    const Numbers source = Numbers::counting(domain, count), target(domain, count);
    const auto key_for = [&](size_t i) {
        return Key(ibv_reg_mr(domain.get(), &target[i], sizeof(uint64_t), relaxed), "ibv_reg_mr");
    };
    std::vector<Key> keys;
    while (keys.size() < count) {
        keys.push_back(key_for(keys.size()));
    }
    // Windows come from the same table, and pin no memory.
    exhaust(count, domain.device().attributes().max_mr, [&] {
        return Handle<ibv_mw, ibv_dealloc_mw>(ibv_alloc_mw(domain.get(), IBV_MW_TYPE_2),
                                              "ibv_alloc_mw");
    });

    Loop loop(domain, {.depth = batch});
    for (size_t i = 0; i < count; ++i) {
        const bool ends_batch = (i + 1) % batch == 0;
        loop.qp.post({.opcode = IBV_WR_RDMA_WRITE,
                      .local = {source.local(i)},
                      .remote = {target.at(i).address, keys[i]->rkey},
                      .flags = ends_batch ? unsigned{IBV_SEND_SIGNALED} : 0});
        if (ends_batch) {
            loop.sends.wait();
        }
    }
    target.expect_counting();
}

// Sends the first quarter of the region to the last. Only every 509th number is checked, which
// reaches every page and every offset within a page.
void region_and_message(const Domain& domain) {
    constexpr size_t length = gib / sizeof(uint64_t), destination = 3 * length, stride = 509;
    const Numbers region(domain, 4 * length);
    const auto for_samples = [](auto action) {
        for (size_t i = 0; i < length; i += stride) {
            action(i);
        }
        action(length - 1);
    };
    for_samples([&](size_t i) { region[i] = i + 1; });

    Loop loop(domain);
    loop.qp.post_receive({region.local(destination, length)});
    loop.qp.post({.local = {region.local(0, length)}});
    // On a busy host this can take longer than wait() allows.
    std::optional<ibv_wc> received;
    while (!(received = loop.receives.poll())) {
        usleep(10'000);
    }
    expect_equal("the status", received->status, IBV_WC_SUCCESS);
    expect_equal("the length", size_t{received->byte_len}, gib);
    loop.sends.wait();
    for_samples([&](size_t i) { expect_equal("a sample", region[destination + i], i + 1); });

    loop.qp.post({.local = {region.part(0, domain.device().port().max_msg_sz + size_t{1})}});
    expect_equal("too long a message's status", loop.sends.wait_for_any().status,
                 IBV_WC_LOC_LEN_ERR);
}

void too_large_queues(const Domain& domain) {
    const ibv_device_attr limits = domain.device().attributes();
    const auto above = [](int limit) { return static_cast<uint32_t>(limit) + 1; };
    const CompletionQueue queue(domain.device());
    const auto refuse_qp = [&](const char* what, const QueuePairOptions& options) {
        expect_refusal(what, EINVAL,
                       [&] { const QueuePair qp(domain, queue.get(), queue.get(), options); });
    };
    refuse_qp("too deep a queue", {.depth = above(limits.max_qp_wr)});
    refuse_qp("too many entries", {.scatter_entries = above(limits.max_sge)});
    refuse_qp("a page of inline data", {.inline_bytes = 4096});
    expect_refusal("too deep a completion queue", EINVAL,
                   [&] { const CompletionQueue deep(domain.device(), limits.max_cqe + 1); });

    for (const ibv_srq_attr size :
         {ibv_srq_attr{above(limits.max_srq_wr), 1}, {1, above(limits.max_srq_sge)}}) {
        ibv_srq_init_attr attributes{.attr = size};
        expect_refusal("too large a shared queue", EINVAL, [&] {
            check_errno(ibv_create_srq(domain.get(), &attributes) != nullptr, "ibv_create_srq");
        });
    }
}

void too_large_region(const Domain& domain) {
    const Numbers start(domain, 1);
    const size_t size = domain.device().attributes().max_mr_size + 1;
    expect_refusal("too large a region", EINVAL, [&] {
        const Key key(ibv_reg_mr(domain.get(), &start[0], size, strict), "ibv_reg_mr");
    });
}

} // namespace

// The refusals come first, so that the rest shows that they did no harm.
int main() {
    return run_suite({
        {"too large queues", too_large_queues},
        {"too large a region", too_large_region},
        {"16,384 queue pairs", queue_pairs},
        {"queue depth 16,384", queue_depth},
        {"16 scatter entries", scatter_entries},
        {"512 inline bytes", inline_bytes},
        {"65,536 keys", keys},
        {"a 4 GiB region and a 1 GiB message", region_and_message},
    });
}
