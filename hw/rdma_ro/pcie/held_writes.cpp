// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcie/held_writes.h"

#include "base/require.h"

namespace rdma_ro::pcie {
namespace {

// Ethernet frames (QPN 0) and the connection manager's messages (QPN 1). They are reordered in
// every run, whatever the program under test does, so they do not count in program_overtakes.
bool is_background(const Write& write) {
    return write.kind == Write::Kind::payload && write.message.qpn <= gsi_qpn;
}

} // namespace

bool HeldWrites::has_write_to(uint64_t address) const {
    return std::ranges::any_of(queue_,
                               [&](const Entry& entry) { return entry.write.address == address; });
}

size_t HeldWrites::next_of_program(size_t index) const {
    while (index < queue_.size() && (queue_[index].landed || is_background(queue_[index].write))) {
        ++index;
    }
    return index;
}

void HeldWrites::pass(const Write& write, Bytes bytes) {
    // Rule 1: a strict write passes nothing.
    assert(write.relaxed || empty() || environment_.settings.broken_root_complex);
    land(write, bytes, !empty(), next_of_program(0) < queue_.size());
}

void HeldWrites::hold(const Write& write, Bytes bytes, Time due, uint64_t rank) {
    assert(has_room(bytes.size()) && due > environment_.now);
    queue_.push_back({write, {}, due, rank});
    if (!spare_.empty()) {
        queue_.back().bytes = std::move(spare_.back());
        spare_.pop_back();
    }
    queue_.back().bytes.assign(bytes.begin(), bytes.end());
    bytes_ += bytes.size();
    next_due_ = std::min(next_due_, due);
    ++environment_.counters.held_writes;
    environment_.observer.holding(write, bytes);
}

// Picks the writes to land, and their order. It takes those that are due by `time`. It also takes
// the first `pushed` entries, which are ahead of a strict write that lands now.
//
// They land by rising rank, and equal ranks in the order of issue. A relaxed write has its own
// rank, and a strict write the highest rank up to itself, so it stays behind all earlier writes
// (rule 1). For example, A (relaxed, rank 5), B (strict, 2) and C (relaxed, 3) land as C, A, B.
void HeldWrites::choose_order(Time time, size_t pushed) {
    order_.clear();
    uint64_t highest = 0;
    for (size_t i = 0; i < queue_.size(); ++i) {
        const Entry& entry = queue_[i];
        if (entry.due <= time || (i < pushed && bars_strict(entry))) {
            highest = std::max(highest, bars_strict(entry) ? entry.rank : 0);
            order_.emplace_back(entry.write.relaxed ? entry.rank : highest, i);
        }
    }
    std::ranges::sort(order_);
}

void HeldWrites::land_due(Time time) {
    size_t pushed = queue_.size();
    while (pushed > 0 && (queue_[pushed - 1].write.relaxed || queue_[pushed - 1].due > time)) {
        --pushed;
    }
    choose_order(time, pushed);
    land_in_order();
}

void HeldWrites::push_out() {
    choose_order(environment_.now, queue_.size());
    land_in_order();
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

void HeldWrites::land_in_order() {
    size_t oldest = 0;
    size_t oldest_of_program = 0;
    for (const auto& [rank, index] : order_) {
        while (queue_[oldest].landed) {
            ++oldest;
        }
        oldest_of_program = next_of_program(oldest_of_program);
        Entry& entry = queue_[index];
        assert(entry.write.relaxed || index == oldest || environment_.settings.broken_root_complex);
        land(entry.write, entry.bytes, index != oldest, index > oldest_of_program);
        entry.landed = true;
        bytes_ -= entry.bytes.size();
        if (spare_.size() < max_spares) {
            spare_.push_back(std::move(entry.bytes));
        }
    }
    std::erase_if(queue_, [](const Entry& entry) { return entry.landed; });
    next_due_ = empty() ? never : std::ranges::min_element(queue_, {}, &Entry::due)->due;
}

void HeldWrites::land(const Write& write, Bytes bytes, bool overtakes, bool overtakes_program) {
    environment_.observer.landing(write, bytes, overtakes);
    if (write.kind == Write::Kind::interrupt) {
        bus_.interrupt(static_cast<unsigned>(write.address));
    } else if (!bus_.write(write.address, bytes)) {
        ++environment_.counters.dma_faults;
        environment_.guest_error("DMA write to an address that is not mapped to RAM",
                                 write.address);
    }
    environment_.counters.overtakes += overtakes ? 1 : 0;
    environment_.counters.program_overtakes += overtakes_program && !is_background(write) ? 1 : 0;
    environment_.observer.landed(write, overtakes);
}

void HeldWrites::check_invariants() const {
    size_t bytes = 0;
    Time next_due = never;
    for (size_t i = 0; i < queue_.size(); ++i) {
        const Entry& entry = queue_[i];
        require(!entry.landed && (i == 0 || queue_[i - 1].write.serial < entry.write.serial),
                "the held writes are not in the order of issue");
        bytes += entry.bytes.size();
        next_due = std::min(next_due, entry.due);
    }
    require(bytes == bytes_ && bytes <= max_bytes, "the held bytes are miscounted");
    require(next_due == next_due_, "a held write would land late");
}

} // namespace rdma_ro::pcie
