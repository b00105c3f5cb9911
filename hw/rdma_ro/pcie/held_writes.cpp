// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcie/held_writes.h"

namespace rdma_ro::pcie {

void HeldWrites::hold(const Write& write, Bytes bytes, Time due, uint64_t rank) {
    queue_.push_back({write, {bytes.begin(), bytes.end()}, due, rank});
    bytes_ += bytes.size();
    next_due_ = std::min(next_due_, due);
    ++environment_.counters.held_writes;
    environment_.observer.holding(write, bytes);
}

// The writes that are due, and those among the first few that a strict write pushes out. Sorting by
// rank, with each strict write raised to the highest rank before it, can give every order that
// rule 1 allows, and no other.
std::vector<size_t> HeldWrites::landing_order(Time time, size_t pushed) const {
    std::vector<std::pair<uint64_t, size_t>> ranked;
    uint64_t highest = 0;
    for (size_t i = 0; i < queue_.size(); ++i) {
        const Entry& entry = queue_[i];
        if (entry.due <= time || (i < pushed && bars_strict(entry))) {
            highest = std::max(highest, bars_strict(entry) ? entry.rank : 0);
            ranked.emplace_back(entry.write.relaxed ? entry.rank : highest, i);
        }
    }
    std::ranges::sort(ranked);
    std::vector<size_t> order(ranked.size());
    std::ranges::transform(ranked, order.begin(), [](const auto& pair) { return pair.second; });
    return order;
}

void HeldWrites::land_due(Time time) {
    size_t pushed = queue_.size();
    while (pushed > 0 && (queue_[pushed - 1].write.relaxed || queue_[pushed - 1].due > time)) {
        --pushed;
    }
    land_in_order(landing_order(time, pushed));
}

void HeldWrites::push_out() {
    land_in_order(landing_order(environment_.now, queue_.size()));
}

void HeldWrites::lose_all() {
    for (const Entry& entry : queue_) {
        environment_.observer.lost(entry.write);
    }
    environment_.counters.lost_writes += queue_.size();
    queue_.clear();
    bytes_ = 0;
    next_due_ = never;
}

void HeldWrites::land_in_order(const std::vector<size_t>& order) {
    size_t oldest = 0;
    for (const size_t index : order) {
        while (queue_[oldest].landed) {
            ++oldest;
        }
        Entry& entry = queue_[index];
        land(entry.write, entry.bytes, index != oldest);
        entry.landed = true;
        bytes_ -= entry.bytes.size();
    }
    std::erase_if(queue_, [](const Entry& entry) { return entry.landed; });
    next_due_ = empty() ? never : std::ranges::min_element(queue_, {}, &Entry::due)->due;
}

void HeldWrites::land(const Write& write, Bytes bytes, bool overtakes) {
    environment_.observer.landing(write, bytes, overtakes);
    if (write.kind == Write::Kind::interrupt) {
        bus_.interrupt(static_cast<unsigned>(write.address));
    } else if (!bus_.write(write.address, bytes)) {
        ++environment_.counters.dma_faults;
        environment_.guest_error("DMA write outside memory", write.address);
    }
    environment_.counters.overtakes += overtakes ? 1 : 0;
    environment_.observer.landed(write, overtakes);
}

} // namespace rdma_ro::pcie
