// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <unordered_set>

#include "sim/network.h"

namespace rdma_ro::sim {

// Gives a machine a detector, and drives it as qemu/detect.c does. Its writes then land on demand,
// so a test must read them through a Cpu, or wait until patience runs out.
//
// It must end before its network, and after the last use of its nodes.
class Guest : private detect::Machine {
public:
    Guest(Network& owner, Node& adapter);
    Guest(const Guest&) = delete;
    ~Guest() override;

    // One from Network::add_node_beside().
    void plug(Node& adapter);
    // A frame has come in on a NIC that is not an adapter, such as a TCP message.
    void hear();
    // The adapters run for so long, and the host does not run the CPUs.
    void stall(Time duration);
    // Report parses this.
    std::string report() const { return adapters_.front()->attachment().report(); }
    size_t watched_pages() const { return watched_.size(); }

    // The rest is for Cpu.

    // A load within one page. It may make writes land first.
    void load(uint64_t bus_address, uint64_t virtual_address, Buffer into, const detect::Cpu& cpu);
    void note_post(Node& adapter, uint64_t thread);
    void halt(uint64_t thread);
    // Each name of a piece of code has its own address. That of the empty name is 0.
    uint64_t address_of(const std::string& name);
    const std::string& name_at(uint64_t pc) const { return names_.at(static_cast<uint32_t>(pc)); }

    Network& network;
    Memory& memory;

private:
    void lock() override;
    void unlock() override;
    Time now() const override { return network.now(); }
    void watch(uint64_t page, bool on) override;
    void await_watches() override;

    void serve(const Demand& demand);
    void note_word(const Node* receiver);

    std::vector<Node*> adapters_;
    std::map<const Node*, uint64_t> posters_; // the thread that has posted last
    std::unordered_set<uint64_t> watched_;
    bool locked_ = false;
    Time steal_time_ = 0;
    std::vector<std::string> names_{""};
    std::map<std::string, uint64_t> addresses_{{"", 0}};
    detect::Detector detector_{*this};
};

} // namespace rdma_ro::sim
