// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "guest.h"

#include <deque>
#include <stop_token>

namespace rdma_ro {

// One guest, or a linked server and client. They boot once, and run any number of jobs.
class Testbed {
public:
    // Returns when the guests are ready, or when interrupted. Throws if one does not boot.
    Testbed(const Machine& machine, size_t guest_count, Output& output,
            std::stop_token interruption = {});

    Outcome run(const Job& job);

    // Between jobs. The devices then decide as they would after a boot with this seed.
    void set_seed(uint64_t seed);
    // For use between jobs.
    void reboot(const Side& side);
    Monitor& monitor(const Side& side);

private:
    Guest& guest_on(const Side& side);
    void await_boot();
    void run_pair(const Job& job);
    void await_last_side();
    void stop_commands();

    // Waits for a step of the job, unless the job is cut short.
    void await(const std::function<bool()>& condition);
    bool cut_short() const { return timed_out_ || interruption_.stop_requested(); }
    bool idle() const;
    void set_paused(bool paused);

    Machine machine_;
    Output& output_;
    std::deque<Guest> guests_;
    std::stop_token interruption_;
    bool timed_out_ = false;
};

} // namespace rdma_ro
