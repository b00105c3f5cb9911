// SPDX-License-Identifier: GPL-2.0-or-later
#include "objects/scheduler.h"

#include "base/require.h"

namespace rdma_ro::objects {

void Scheduler::wake(QueuePair& qp) {
    if (!std::exchange(qp.schedule.ready, true)) {
        next_round_.push_back(qp.number);
    }
}

// A queue pair has one timer, which keeps the earliest time. When that fires, the queue pair's turn
// sets it again for whatever is still ahead.
void Scheduler::wake_at(QueuePair& qp, Time time) {
    if (time < qp.schedule.timer) {
        timers_.erase({qp.schedule.timer, qp.number});
        timers_.emplace(time, qp.number);
        qp.schedule.timer = time;
    }
}

bool Scheduler::wait_for_link(QueuePair& qp, const Path& path, bool urgent) {
    if (port_.may_send(path, urgent || delays_suspended_)) {
        return false;
    }
    if (!std::exchange(qp.schedule.waits_for_link, true)) {
        waiting_for_link_.push(qp.number);
    }
    return true;
}

bool Scheduler::delay_until(QueuePair& qp, Time time) {
    if (delays_suspended_ || time <= environment_.now) {
        return false;
    }
    wake_at(qp, time);
    if (!std::exchange(qp.schedule.delayed, true)) {
        delayed_.insert(qp.number);
    }
    return true;
}

void Scheduler::forget(QueuePair& qp) {
    timers_.erase({qp.schedule.timer, qp.number});
    delayed_.erase(qp.number);
    if (qp.schedule.ready) {
        std::erase(next_round_, qp.number);
        std::erase_if(round_, [&](const auto& entry) { return entry.second == qp.number; });
    }
    for (size_t n = qp.schedule.waits_for_link ? waiting_for_link_.size() : 0; n > 0; --n) {
        if (const uint32_t number = waiting_for_link_.pop(); number != qp.number) {
            waiting_for_link_.push(number);
        }
    }
    qp.schedule = {};
}

void Scheduler::suspend_delays() {
    delays_suspended_ = true;
    wake_delayed();
}

void Scheduler::wake_delayed() {
    for (const uint32_t number : delayed_) {
        wake(queue_pairs_[number]);
    }
}

void Scheduler::fire_timers() {
    while (next_deadline() <= environment_.now) {
        QueuePair& qp = queue_pairs_[timers_.begin()->second];
        timers_.erase(timers_.begin());
        qp.schedule.timer = never;
        wake(qp);
    }
}

bool Scheduler::has_turns() const {
    return !round_.empty() || !next_round_.empty() ||
           (!waiting_for_link_.empty() && port_.link_has_room());
}

// Verbs promise no order between queue pairs, so the seed shuffles each round. None can starve,
// since each has one turn in a round.
void Scheduler::begin_round() {
    for (const uint32_t number : next_round_) {
        QueuePair& qp = queue_pairs_[number];
        const uint64_t flow = mix(environment_.own_seed(), qp.requester.flow.id);
        round_.emplace_back(mix(flow, qp.schedule.rounds++), number);
    }
    next_round_.clear();
    std::ranges::sort(round_);
}

QueuePair* Scheduler::next_turn() {
    QueuePair* qp = nullptr;
    if (!waiting_for_link_.empty() && port_.link_has_room()) {
        qp = &queue_pairs_[waiting_for_link_.pop()];
        qp->schedule.waits_for_link = false;
    } else {
        if (round_.empty()) {
            begin_round();
        }
        if (round_.empty()) {
            return nullptr;
        }
        qp = &queue_pairs_[round_.back().second];
        round_.pop_back();
        qp->schedule.ready = false;
    }
    if (std::exchange(qp->schedule.delayed, false)) {
        delayed_.erase(qp->number);
    }
    return qp;
}

void Scheduler::check_invariants() const {
    size_t ready = 0, waiting = 0, delayed = 0, timed = 0;
    queue_pairs_.for_each([&](const QueuePair& qp) {
        const Schedule& schedule = qp.schedule;
        ready += schedule.ready ? 1 : 0;
        waiting += schedule.waits_for_link ? 1 : 0;
        delayed += schedule.delayed ? 1 : 0;
        timed += schedule.timer != never ? 1 : 0;
        require(schedule.delayed == delayed_.contains(qp.number) &&
                    (schedule.timer == never || timers_.contains({schedule.timer, qp.number})),
                "the scheduler has lost a queue pair");
    });
    require(ready == round_.size() + next_round_.size() && waiting == waiting_for_link_.size() &&
                delayed == delayed_.size() && timed == timers_.size(),
            "the scheduler's lists disagree with the queue pairs");
    require(!delays_suspended_, "delays are still suspended");
}

} // namespace rdma_ro::objects
