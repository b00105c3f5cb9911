// SPDX-License-Identifier: GPL-2.0-or-later
// Which queue pair has its turn next, and when those that wait are woken.
#pragma once

#include <set>

#include "objects/port.h"

namespace rdma_ro::objects {

using QueuePairs = Table<QueuePair, RDMA_RO_QP_TABLE_SIZE, 1>;

// No lateness keeps the wire silent for longer, whatever the hold time: a peer's timer is running.
constexpr Time max_silence = 10 * millisecond;
// The packets that one queue pair may send in a turn.
constexpr unsigned burst_packets = 16;

class Scheduler {
public:
    Scheduler(Environment& environment, const QueuePairs& queue_pairs, const Port& port)
        : environment_(environment), queue_pairs_(queue_pairs), port_(port) {}

    void wake(QueuePair& qp);
    void wake_at(QueuePair& qp, Time time);
    // True if the queue pair must wait for room on the link, in which case it is woken then.
    bool wait_for_link(QueuePair& qp, const Path& path, bool urgent);
    // For lateness. True if the queue pair must wait, in which case it is woken in time.
    bool delay_until(QueuePair& qp, Time time);
    // The numbers of the queue pairs that wait so.
    const std::set<uint32_t>& delayed() const { return delayed_; }
    void forget(QueuePair& qp);

    // Until resume_delays() nothing is delayed, and all that was is woken (rule 14).
    void suspend_delays();
    void resume_delays() { delays_suspended_ = false; }

    void fire_timers();
    Time next_deadline() const { return timers_.empty() ? never : timers_.begin()->first; }
    bool has_turns() const;
    // Null if no queue pair can do anything now.
    QueuePair* next_turn();

private:
    void begin_round();

    Environment& environment_;
    const QueuePairs& queue_pairs_;
    const Port& port_;
    std::vector<std::pair<uint64_t, uint32_t>> round_; // in a seeded order; served from the back
    std::vector<uint32_t> next_round_;
    Fifo<uint32_t> waiting_for_link_;
    std::set<std::pair<Time, uint32_t>> timers_;
    std::set<uint32_t> delayed_;
    bool delays_suspended_ = false;
};

} // namespace rdma_ro::objects
