// SPDX-License-Identifier: GPL-2.0-or-later
// What the provider does by itself and rdma-core's tests do not reach. Needs an rdma-ro device.
#include "common/patience.h"
#include "suite.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

using namespace verbs;

namespace {

constexpr uint32_t depth = 8;

void expect_ids(CompletionQueue& queue, std::initializer_list<uint64_t> ids) {
    for (const uint64_t id : ids) {
        expect_equal("the completion's id", queue.wait_for_any().wr_id, id);
    }
    expect_equal("a further completion", queue.poll().has_value(), false);
}

// Posts receives and flushes them, so that their completions are in the queue on return.
void complete_receives(QueuePair& qp, std::initializer_list<uint64_t> ids) {
    for (const uint64_t id : ids) {
        qp.post_receive({}, id);
    }
    qp.move_to(IBV_QPS_ERR);
}

void refuses_bad_requests(const Domain& domain) {
    CompletionQueue queue(domain.device());
    const Region data(domain, 4096);
    QueuePair qp(domain, queue.get(), queue.get(),
                 {.type = IBV_QPT_UC, .depth = depth, .inline_bytes = 64});
    expect_refusal("a send before connecting", EINVAL, [&] { qp.post({}); });
    qp.connect(qp.local());

    expect_refusal("a READ on UC", EINVAL, [&] { qp.post({.opcode = IBV_WR_RDMA_READ}); });
    expect_refusal("an unknown opcode", EINVAL, [&] { qp.post({.opcode = IBV_WR_DRIVER1}); });
    expect_refusal("too many entries", EINVAL,
                   [&] { qp.post({.local = std::vector(5, data.part(0, 1))}); });
    expect_refusal("too much inline data", EINVAL, [&] {
        qp.post({.local = {data.part(0, 60), data.part(0, 5)}, .flags = IBV_SEND_INLINE});
    });

    qp.post({.local = {data.part(0, 64)}, .flags = IBV_SEND_INLINE | IBV_SEND_SIGNALED, .id = 1});
    expect_ids(queue, {1});
}

void one_completion_frees_earlier_slots(const Domain& domain) {
    CompletionQueue queue(domain.device());
    QueuePair qp(domain, queue.get(), queue.get(), {.depth = depth});
    qp.connect(qp.local());
    for (uint64_t round = 0; round < 3; ++round) {
        for (uint32_t slot = 1; slot < depth; ++slot) {
            qp.post({.opcode = IBV_WR_RDMA_WRITE, .flags = 0});
        }
        qp.post({.opcode = IBV_WR_RDMA_WRITE, .id = round});
        expect_refusal("a send on a full queue", ENOMEM, [&] { qp.post({}); });
        expect_ids(queue, {round});
    }
}

void discards_completions(const Domain& domain) {
    CompletionQueue queue(domain.device(), depth);
    QueuePair kept(domain, queue.get(), queue.get());
    QueuePair reset(domain, queue.get(), queue.get());
    std::optional<QueuePair> destroyed(std::in_place, domain, queue.get(), queue.get());
    for (QueuePair* qp : {&kept, &reset, &*destroyed}) {
        qp->connect(qp->local());
    }
    complete_receives(reset, {1, 2});
    complete_receives(kept, {3});
    complete_receives(*destroyed, {4, 5});
    complete_receives(reset, {6});
    complete_receives(kept, {7});
    reset.move_to(IBV_QPS_RESET);
    destroyed.reset();

    // These fill the queue exactly, so they fit only if the discarded entries' slots were freed.
    reset.connect(reset.local());
    complete_receives(reset, {8, 9, 10, 11, 12, 13});
    expect_ids(queue, {3, 7, 8, 9, 10, 11, 12, 13});
}

void poisons_undefined_fields(const Domain& domain) {
    constexpr uint32_t poison = 0xa5a5a5a5;
    Loop loop(domain);
    const Region data(domain, 100);
    loop.qp.post_receive({data.whole()});
    loop.qp.post({.local = {data.part(0, 50)}});
    expect_equal("the length of a SEND", loop.sends.wait().byte_len, poison);
    const ibv_wc received = loop.receives.wait();
    expect_equal("the length received", received.byte_len, 50U);
    expect_equal("the flags", received.wc_flags, 0U);
    expect_equal("an immediate that was not sent", received.imm_data, poison);
    expect_equal("the source on a connection", received.src_qp, poison);

    complete_receives(loop.qp, {1});
    loop.qp.post({.id = 2});
    const ibv_wc receive = loop.receives.wait_for_any(), send = loop.sends.wait_for_any();
    expect_equal("a failed receive passes for one", (receive.opcode & IBV_WC_RECV) != 0, false);
    expect_equal("a failed send passes for one", (send.opcode & IBV_WC_RECV) == 0, false);
    expect_equal("the length of a failure", receive.byte_len, poison);
    expect_equal("its queue pair", receive.qp_num, loop.qp.local().number);
    expect_equal("its id", send.wr_id, uint64_t{2});
}

void resizes_cq_around_entries(const Domain& domain) {
    CompletionQueue queue(domain.device(), 4);
    QueuePair qp(domain, queue.get(), queue.get());
    qp.connect(qp.local());
    complete_receives(qp, {1, 2, 3});
    expect_ids(queue, {1, 2, 3});

    complete_receives(qp, {4, 5, 6});
    expect_equal("shrinking below the entries", ibv_resize_cq(queue.get(), 2), EINVAL);
    check(ibv_resize_cq(queue.get(), 16), "ibv_resize_cq");
    complete_receives(qp, {7, 8, 9});
    check(ibv_resize_cq(queue.get(), 6), "ibv_resize_cq");
    complete_receives(qp, {10, 11});
    expect_ids(queue, {4, 5, 6, 7, 8, 9, 10, 11});
}

void post_shared(ibv_srq* srq, std::initializer_list<uint64_t> ids) {
    for (const uint64_t id : ids) {
        ibv_recv_wr work{.wr_id = id};
        ibv_recv_wr* refused = nullptr;
        check(ibv_post_srq_recv(srq, &work, &refused), "ibv_post_srq_recv");
    }
}

void resize_shared(ibv_srq* srq, uint32_t size) {
    ibv_srq_attr attributes{.max_wr = size};
    check(ibv_modify_srq(srq, &attributes, IBV_SRQ_MAX_WR), "ibv_modify_srq");
}

void resizes_srq_around_requests(const Domain& domain) {
    CompletionQueue queue(domain.device());
    ibv_srq_init_attr attributes{.attr = {.max_wr = 4}};
    const Handle<ibv_srq, ibv_destroy_srq> srq(ibv_create_srq(domain.get(), &attributes),
                                               "ibv_create_srq");
    QueuePair qp(domain, queue.get(), queue.get(), {.shared_receives = srq.get()});
    qp.connect(qp.local());
    const auto expect_receives = [&](std::initializer_list<uint64_t> ids) {
        for (size_t count = 0; count < ids.size(); ++count) {
            qp.post({.flags = 0});
        }
        expect_ids(queue, ids);
    };

    post_shared(srq.get(), {1, 2, 3});
    expect_receives({1, 2, 3});
    post_shared(srq.get(), {4, 5, 6, 7});
    expect_refusal("a receive on a full queue", ENOMEM, [&] { post_shared(srq.get(), {0}); });
    expect_refusal("shrinking below the requests", EINVAL, [&] { resize_shared(srq.get(), 2); });
    resize_shared(srq.get(), 8);
    post_shared(srq.get(), {8, 9});
    expect_receives({4, 5, 6, 7, 8, 9});
}

void add_write(ibv_qp_ex* qp, uint64_t id) {
    qp->wr_id = id;
    qp->wr_flags = IBV_SEND_SIGNALED;
    ibv_wr_rdma_write(qp, 0, 0);
}

void posts_whole_batches_only(const Domain& domain) {
    CompletionQueue queue(domain.device());
    QueuePair qp(domain, queue.get(), queue.get(),
                 {.depth = depth, .send_ops = IBV_QP_EX_WITH_RDMA_WRITE});
    qp.connect(qp.local());
    ibv_qp_ex* batch = ibv_qp_to_qp_ex(qp.get());

    ibv_wr_start(batch);
    add_write(batch, 1);
    ibv_wr_abort(batch);

    ibv_wr_start(batch);
    for (uint32_t slot = 0; slot <= depth; ++slot) {
        add_write(batch, 2);
    }
    expect_equal("the result of too long a batch", ibv_wr_complete(batch), ENOMEM);

    ibv_wr_start(batch);
    add_write(batch, 3);
    add_write(batch, 4);
    check(ibv_wr_complete(batch), "ibv_wr_complete");
    qp.post({.opcode = IBV_WR_RDMA_WRITE, .id = 5});
    expect_ids(queue, {3, 4, 5});
}

// Uses a thread domain too, so nothing here is locked.
void stamps_completions(const Domain& domain) {
    ibv_context* context = domain.device().get();
    ibv_td_init_attr td_attributes{};
    const Handle<ibv_td, ibv_dealloc_td> td(ibv_alloc_td(context, &td_attributes), "ibv_alloc_td");
    ibv_parent_domain_init_attr parent_attributes{.pd = domain.get(), .td = td.get()};
    const Handle<ibv_pd, ibv_dealloc_pd> parent(
        ibv_alloc_parent_domain(context, &parent_attributes), "ibv_alloc_parent_domain");
    ibv_cq_init_attr_ex cq_attributes{.cqe = depth,
                                      .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
                                      .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
                                      .parent_domain = parent.get()};
    ibv_cq_ex* queue = ibv_create_cq_ex(context, &cq_attributes);
    const Handle<ibv_cq, ibv_destroy_cq> cq(ibv_cq_ex_to_cq(queue), "ibv_create_cq_ex");
    expect_equal("freeing a thread domain in use", ibv_dealloc_td(td.get()), EBUSY);
    expect_equal("freeing a parent domain in use", ibv_dealloc_pd(parent.get()), EBUSY);

    QueuePair qp(domain, cq.get(), cq.get());
    qp.connect(qp.local());
    uint64_t previous = 0;
    for (uint64_t id = 0; id < 3; ++id) {
        qp.post({.opcode = IBV_WR_RDMA_WRITE, .id = id});
        ibv_poll_cq_attr attributes{};
        spin_until("a completion", [&] { return ibv_start_poll(queue, &attributes) == 0; });
        const uint64_t stamp = ibv_wc_read_completion_ts(queue);
        expect_equal("the completion's id", queue->wr_id, id);
        ibv_end_poll(queue);
        expect_equal("a rising timestamp", stamp > std::exchange(previous, stamp), true);
    }
}

// While this is set to block, a system call raises SIGSYS instead.
volatile char system_calls = SYSCALL_DISPATCH_FILTER_ALLOW;

template <typename Work>
bool calls_the_system(const Work& work) {
    std::signal(SIGSYS, [](int) { system_calls = SYSCALL_DISPATCH_FILTER_ALLOW; });
    check_errno(prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &system_calls) == 0,
                "prctl");
    system_calls = SYSCALL_DISPATCH_FILTER_BLOCK;
    work();
    const bool called = system_calls == SYSCALL_DISPATCH_FILTER_ALLOW;
    system_calls = SYSCALL_DISPATCH_FILTER_ALLOW;
    return called;
}

void posts_and_polls_without_the_kernel(const Domain& domain) {
    Loop loop(domain);
    ibv_recv_wr receive{}, *refused_receive = nullptr;
    ibv_send_wr send{.opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED}, *refused = nullptr;
    const auto exchange_messages = [&] {
        for (int count = 0; count < 100; ++count) {
            check(ibv_post_recv(loop.qp.get(), &receive, &refused_receive), "ibv_post_recv");
            check(ibv_post_send(loop.qp.get(), &send, &refused), "ibv_post_send");
            for (ibv_cq* queue : {loop.sends.get(), loop.receives.get()}) {
                ibv_wc completion{};
                while (ibv_poll_cq(queue, 1, &completion) == 0) {
                }
                check(completion.status, "a completion");
            }
        }
    };
    expect_equal("a system call in getppid", calls_the_system(getppid), true);
    expect_equal("a system call", calls_the_system(exchange_messages), false);
}

} // namespace

int main() {
    return run_suite({
        {"refusals", refuses_bad_requests},
        {"a full queue", one_completion_frees_earlier_slots},
        {"discarding", discards_completions},
        {"undefined fields", poisons_undefined_fields},
        {"resizing a completion queue", resizes_cq_around_entries},
        {"resizing a shared receive queue", resizes_srq_around_requests},
        {"batches", posts_whole_batches_only},
        {"timestamps", stamps_completions},
        {"no system call", posts_and_polls_without_the_kernel},
    });
}
