// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "ordering/workload.h"
#include "sim/chance.h"

namespace rdma_ro::sim {

// Keeps a node's record for the checker. It takes over the node's hooks, and what a CPU does to
// the function goes through it.
class Recorder : private Observer {
public:
    Recorder(Node& node, const Plan& plan);
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;

    void note(const checker::Fact& fact) { record_.push_back({node_.now(), fact}); }
    void set_bus_control(const BusControl& bus);
    void read_register();
    void read_config();
    // Leaves the device started again, with nothing in it.
    void reset();
    void die();
    // What any CPU might demand. Most asks are for some bytes of a recent write.
    void demand(Chance& chance);

    const BusControl& bus_control() const { return bus_; }
    const checker::Record& record() const { return record_; }

private:
    void issued(const Write& write) override;
    void holding(const Write& write, Bytes bytes, Time due) override;
    void landed(const Write& write, bool overtook) override {
        note(checker::Landed{write, overtook});
    }
    void lost(const Write& write) override { note(checker::Lost{write}); }
    void note_configuration();

    Node& node_;
    Plan plan_;
    BusControl bus_{.bus_master = true};
    bool dead_ = false;
    checker::Record record_;
    std::vector<Write> ever_held_;
    uint64_t next_to_issue_ = 0;
};

} // namespace rdma_ro::sim
