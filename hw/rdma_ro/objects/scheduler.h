// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which queue pair runs next, and wakes those that wait. In a turn, a queue pair sends a
// burst of packets. In a round, each that has work gets one turn.
#pragma once

#include <set>

#include "objects/port.h"

namespace rdma_ro::objects {

using QueuePairs = Table<QueuePair, RDMA_RO_QP_TABLE_SIZE, 1>;

// The longest that the device delays a response, or the rest of a message, on purpose. The peer's
// retry timer is running meanwhile, so this does not grow with the hold time.
constexpr Time max_silence = 10 * millisecond;
// The packets that one queue pair may send in a turn.
constexpr unsigned burst_packets = 16;

class Scheduler {
public:
    Scheduler(Environment& environment, const QueuePairs& queue_pairs, const Port& port)
        : environment_(environment), queue_pairs_(queue_pairs), port_(port) {}

    // Gives the queue pair a turn in the next round, or at a time.
    void wake(QueuePair& qp);
    void wake_at(QueuePair& qp, Time time);
    // True if the queue pair must wait for room on the link, in which case it is woken then.
    bool wait_for_link(QueuePair& qp, const Path& path, bool urgent);
    // For a step that is late on purpose. True if the time has not come, in which case the queue
    // pair is woken then.
    bool delay_until(QueuePair& qp, Time time);
    // The QPs that wait in delay_until().
    const std::set<uint32_t>& delayed() const { return delayed_; }
    void wake_delayed();
    void forget(QueuePair& qp);

    // Wakes the delayed queue pairs. Until resume_delays(), delay_until() lets all pass (rule 14).
    void suspend_delays();
    void resume_delays() { delays_suspended_ = false; }

    void fire_timers();
    Time next_deadline() const { return timers_.empty() ? never : timers_.begin()->first; }
    bool has_turns() const;
    // Null if no queue pair can do anything now.
    QueuePair* next_turn();

    // Throws a Violation unless the lists agree with each queue pair's Schedule.
    void check_invariants() const;

private:
    void begin_round();

    Environment& environment_;
    const QueuePairs& queue_pairs_;
    const Port& port_;
    std::vector<std::pair<uint64_t, uint32_t>>
        round_; // a random rank and a QPN; served from the back
    std::vector<uint32_t> next_round_;
    Fifo<uint32_t> waiting_for_link_;
    std::set<std::pair<Time, uint32_t>> timers_;
    std::set<uint32_t> delayed_;
    bool delays_suspended_ = false;
};

} // namespace rdma_ro::objects
