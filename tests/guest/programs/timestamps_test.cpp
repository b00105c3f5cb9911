// SPDX-License-Identifier: GPL-2.0-or-later
// Completion timestamps, against the guest's own clock.
#include "common/patience.h"
#include "suite.h"

#include <thread>

using namespace verbs;
using namespace std::chrono_literals;

namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

// A completion's timestamp, and two times between which it was taken.
struct Stamp {
    Clock::time_point before;
    uint64_t ticks;
    Clock::time_point after;
};

Stamp stamp_a_write(QueuePair& qp, ibv_cq_ex* queue) {
    const auto before = Clock::now();
    qp.post({.opcode = IBV_WR_RDMA_WRITE});
    ibv_poll_cq_attr attributes{};
    spin_until("a completion", [&] { return ibv_start_poll(queue, &attributes) == 0; });
    const uint64_t ticks = ibv_wc_read_completion_ts(queue);
    ibv_end_poll(queue);
    return {before, ticks, Clock::now()};
}

// The bounds hold however slowly the guest runs. The slack is for its clock, which it calibrates
// poorly on a busy host.
void tick_at_the_reported_rate(const Domain& domain) {
    constexpr double slack = 4;
    ibv_device_attr_ex device{};
    check(ibv_query_device_ex(domain.device().get(), nullptr, &device), "ibv_query_device_ex");
    ibv_cq_init_attr_ex attributes{.cqe = 1, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};
    ibv_cq_ex* queue = ibv_create_cq_ex(domain.device().get(), &attributes);
    const Handle<ibv_cq, ibv_destroy_cq> cq(ibv_cq_ex_to_cq(queue), "ibv_create_cq_ex");
    QueuePair qp(domain, cq.get(), cq.get());
    qp.connect(qp.local());

    const Stamp first = stamp_a_write(qp, queue);
    std::this_thread::sleep_for(100ms);
    const Stamp second = stamp_a_write(qp, queue);

    const uint64_t ticks = (second.ticks - first.ticks) & device.completion_timestamp_mask;
    const Milliseconds apart(static_cast<double>(ticks) /
                             static_cast<double>(device.hca_core_clock));
    const Milliseconds least = second.before - first.after, most = second.after - first.before;
    if (!(least / slack < apart && apart < most * slack)) {
        fail("the stamps are {} ms apart, not {} to {}", apart.count(), least.count(),
             most.count());
    }
}

} // namespace

int main() {
    return run_suite({{"timestamps tick at the reported rate", tick_at_the_reported_rate}});
}
