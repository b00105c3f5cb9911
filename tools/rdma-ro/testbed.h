// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "guest.h"

#include <deque>
#include <stop_token>

namespace rdma_ro {

// The running guests of a topology. They boot once, and run any number of jobs.
class Testbed {
public:
    // Returns when the guests are ready, or when interrupted. Throws if one does not boot.
    Testbed(const Machine& machine, const Topology& topology, Output& output,
            std::stop_token interruption = {});

    Outcome run(const Job& job);

    // These three are for use between jobs. After set_seed(), the devices reorder as they would
    // after a boot with that seed.
    void set_seed(uint64_t seed);

    void reboot(std::string_view name);
    Monitor& monitor(std::string_view name);

private:
    Guest& guest_named(std::string_view name);
    void await_boot();
    void run_clients(const Job& job);
    void await_remaining_commands();
    void stop_commands();

    // Waits for a step of the job, unless the job is cut short.
    void await(const std::function<bool()>& condition);
    bool cut_short() const { return timed_out_ || interruption_.stop_requested(); }
    bool idle() const;
    void set_paused(bool paused);

    Output& output_;
    std::deque<Guest> guests_;
    std::stop_token interruption_;
    bool timed_out_ = false;
};

} // namespace rdma_ro
