// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <vector>

#include "base/environment.h"

namespace rdma_ro::pcie {

// The one queue of writes that were issued and have not landed (rule 7). It alone decides the
// order of landing: a strict write lands after all earlier writes, and a relaxed one whenever its
// time comes (rule 1, PCIe 2.4.1 A2a and A2b).
class HeldWrites {
public:
    static constexpr size_t max_bytes = 1 << 20;
    static constexpr size_t max_writes = 4096;
    static constexpr size_t max_spares = max_bytes / page_size;

    HeldWrites(Environment& environment, Bus& bus) : environment_(environment), bus_(bus) {}

    bool empty() const { return queue_.empty(); }
    size_t size() const { return queue_.size(); }
    bool has_room(size_t bytes) const {
        return queue_.size() < max_writes && bytes_ + bytes <= max_bytes;
    }
    Time next_due() const { return next_due_; }
    bool has_write_to(uint64_t address) const;

    void hold(const Write& write, Bytes bytes, Time due, uint64_t rank);
    // Lands a write that was never held, ahead of all that are.
    void pass(const Write& write, Bytes bytes);
    void land_due(Time time);
    // Lands the writes that a strict write may not pass.
    void push_out();
    void lose_all();
    // Throws a Violation unless the queue is in the order of issue, and its totals are right.
    void check_invariants() const;

private:
    struct Entry {
        Write write;
        std::vector<uint8_t> bytes; // from spare_, so that holding allocates nothing
        Time due;
        uint64_t rank;
        bool landed = false;
    };

    // Whether a later strict write must wait for this one. Only a broken root complex lets it pass.
    bool bars_strict(const Entry& entry) const {
        return !entry.write.relaxed || !environment_.settings.broken_root_complex;
    }
    void choose_order(Time time, size_t pushed);
    void land_in_order();
    // The index of the first entry from `index` on that is still held and is not background
    // traffic, or the size of the queue.
    size_t next_of_program(size_t index) const;
    void land(const Write& write, Bytes bytes, bool overtakes, bool overtakes_program);

    Environment& environment_;
    Bus& bus_;
    std::vector<Entry> queue_;
    std::vector<std::pair<uint64_t, size_t>> order_; // ranks, and places in the queue
    std::vector<std::vector<uint8_t>> spare_;
    size_t bytes_ = 0;
    Time next_due_ = never;
};

} // namespace rdma_ro::pcie
