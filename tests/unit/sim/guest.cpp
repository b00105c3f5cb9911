// SPDX-License-Identifier: GPL-2.0-or-later
#include "sim/guest.h"

#include <cstring>
#include <stdexcept>

namespace rdma_ro::sim {
namespace {

void expect(bool holds, const char* otherwise) {
    if (!holds) {
        throw std::logic_error(otherwise);
    }
}

} // namespace

Guest::Guest(Network& owner, Node& adapter) : network(owner), memory(adapter.memory) {
    plug(adapter);
}

Guest::~Guest() {
    for (Node* adapter : adapters_) {
        adapter->before_receive = [] {};
        adapter->detach();
    }
}

void Guest::plug(Node& adapter) {
    expect(&adapter.memory == &memory, "the adapter is another machine's");
    adapters_.push_back(&adapter);
    adapter.attach(detector_);
    adapter.before_receive = [this, &adapter] { note_word(&adapter); };
}

void Guest::hear() {
    note_word(nullptr);
}

void Guest::stall(Time duration) {
    for (Time stolen = 0; stolen < duration; stolen += millisecond) {
        steal_time_ += millisecond;
        for (Node* adapter : adapters_) {
            adapter->device.set_steal_time(steal_time_);
        }
        network.run_for(millisecond);
    }
}

void Guest::note_word(const Node* receiver) {
    for (const Node* adapter : adapters_) {
        if (adapter != receiver) {
            adapter->attachment().note_word();
        }
    }
}

void Guest::load(uint64_t bus_address, uint64_t virtual_address, Buffer into,
                 const detect::Cpu& cpu) {
    const uint64_t address = memory.ram_offset(bus_address).value();
    const Bytes page = memory.at(bus_address - bus_address % page_size, page_size);
    const auto copy = [&] { std::memcpy(into.data(), &page[address % page_size], into.size()); };
    copy();
    if (!watched_.contains(address / page_size)) {
        return;
    }
    const detect::Load load{address, virtual_address, into, page, cpu};
    if (const Demand demand = detector_.loaded(load); demand.kind != RDMA_RO_DEMAND_NONE) {
        serve(demand);
        copy();
        detector_.judge(load);
    }
}

void Guest::serve(const Demand& demand) {
    for (Node* adapter : adapters_) {
        if ((demand.adapter == nullptr || demand.adapter == adapter) && !adapter->serve(demand) &&
            demand.kind != RDMA_RO_DEMAND_LOOK) {
            adapter->device.run(now());
        }
    }
}

void Guest::note_post(Node& adapter, uint64_t thread) {
    posters_[&adapter] = thread;
    adapter.serve({.kind = RDMA_RO_DEMAND_POST, .thread = thread});
}

void Guest::halt(uint64_t thread) {
    for (Node* adapter : adapters_) {
        if (const auto poster = posters_.find(adapter);
            poster != posters_.end() && poster->second == thread) {
            posters_.erase(poster);
            adapter->serve({.kind = RDMA_RO_DEMAND_HALT});
        }
    }
}

uint64_t Guest::address_of(const std::string& name) {
    const auto [entry, added] = addresses_.try_emplace(name, names_.size());
    if (added) {
        names_.push_back(name);
    }
    return entry->second;
}

// There is one thread, so the lock only shows what would deadlock in QEMU.
void Guest::lock() {
    expect(!std::exchange(locked_, true), "the detector's lock is taken twice");
}

void Guest::unlock() {
    expect(std::exchange(locked_, false), "the detector's lock is not held");
}

void Guest::await_watches() {
    expect(!locked_, "the detector waits for the CPUs under its lock");
}

void Guest::watch(uint64_t page, bool on) {
    expect(on ? watched_.insert(page).second : watched_.erase(page) == 1,
           "a page's watch is started or stopped twice");
}

} // namespace rdma_ro::sim
