// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcie/held_writes.h"

#include <functional>

#include "base/require.h"

namespace rdma_ro::pcie {
namespace {

constexpr size_t max_spares = 512;
// Pages with no write are kept for their next one, up to this many.
constexpr size_t spare_pages = 4096;
constexpr uint64_t after_all = std::numeric_limits<uint64_t>::max();

} // namespace

// A strict write never tears a word, not even with granule=4 (rule 8).
size_t HeldWrites::granule_size(const Entry& entry) const {
    return std::max<size_t>(environment_.settings.granule,
                            entry.write.relaxed ? 0 : sizeof(uint64_t));
}

size_t HeldWrites::granule_of(const Entry& entry, size_t offset) const {
    const size_t size = granule_size(entry);
    return (entry.write.address % size + offset) / size;
}

// Where a granule begins in the write. For the one after the last, that is the write's length.
size_t HeldWrites::offset_of(const Entry& entry, size_t granule) const {
    const size_t size = granule_size(entry);
    return granule == 0 ? 0
                        : std::min(granule * size - entry.write.address % size, entry.bytes.size());
}

bool HeldWrites::has_write_to(uint64_t address) const {
    return environment_.on_demand() ? !writes_to(address, 1).empty()
                                    : std::ranges::any_of(queue_, [&](const Entry& entry) {
                                          return entry.write.address == address;
                                      });
}

std::vector<HeldWrites::Position> HeldWrites::writes_to(uint64_t address, size_t length) const {
    std::vector<Position> writes;
    const auto page = pages_.find(address / page_size);
    if (page == pages_.end()) {
        return writes;
    }
    std::ranges::copy_if(page->second.writes, std::back_inserter(writes), [&](Position entry) {
        const uint64_t start = entry->write.address;
        const uint64_t end = std::min(address + length, start + entry->bytes.size());
        for (uint64_t byte = std::max(address, start); byte < end; ++byte) {
            if (entry->landed.empty() || !entry->landed[granule_of(*entry, byte - start)]) {
                return true;
            }
        }
        return false;
    });
    return writes;
}

void HeldWrites::hold(const Write& write, Bytes bytes, const Hold& hold) {
    assert(has_room(bytes.size()) && hold.due > environment_.now);
    if (spare_.empty()) {
        spare_.emplace_back();
    }
    const auto entry = spare_.begin();
    queue_.splice(queue_.end(), spare_, entry);
    entry->write = write;
    entry->hold = hold;
    entry->bytes.assign(bytes.begin(), bytes.end());
    entry->landed.clear();
    if (!has_buffered()) {
        first_buffered_ = entry;
    }
    if (!hold.buffered) {
        issue_buffered();
    }
    if (write.kind == Write::Kind::interrupt) {
        last_interrupt_ = write.serial;
    }
    bytes_ += bytes.size();
    next_due_ = std::min(next_due_, hold.due);
    ++environment_.counters.held_writes;
    environment_.observer.holding(write, entry->bytes, hold.due);
    if (environment_.on_demand()) {
        add_to_page(entry);
    }
}

void HeldWrites::add_to_page(Position entry) {
    if (pages_.size() > spare_pages + 2 * queue_.size()) {
        std::erase_if(pages_, [](const auto& page) { return page.second.writes.empty(); });
    }
    Page& page = pages_[entry->write.address / page_size];
    page.writes.push_back(entry);
    page.bytes += entry->bytes.size();
    while (page.writes.size() > page_limits.writes || page.bytes > page_limits.bytes) {
        ++environment_.counters.flushes_by_capacity;
        land_whole(page.writes.front());
    }
}

void HeldWrites::remove(Position entry) {
    if (environment_.on_demand()) {
        Page& page = pages_.at(entry->write.address / page_size);
        page.writes.erase(std::ranges::find(page.writes, entry));
        page.bytes -= entry->bytes.size();
    }
    bytes_ -= entry->bytes.size();
    spare_.splice(spare_.begin(), queue_, entry);
    if (spare_.size() > max_spares) {
        spare_.pop_back();
    }
}

void HeldWrites::issue_through(uint64_t serial) {
    for (; has_buffered() && first_buffered_->write.serial <= serial; ++first_buffered_) {
        environment_.observer.issued(first_buffered_->write);
    }
}

void HeldWrites::issue_buffered() {
    issue_through(after_all);
}

void HeldWrites::pass(const Write& write, Bytes bytes) {
    // Rule 1: a strict write passes nothing.
    assert(write.relaxed || empty() || environment_.settings.broken_root_complex);
    land(write, bytes, !empty(), false);
}

// Picks writes before `end` to land, and their order. It takes those that are due by `time`. It
// also takes those before the serial `pushed`, which are ahead of a strict write that lands now. It
// returns the rank that this strict write needs.
//
// They land by rising rank, and equal ranks in the order of issue. A relaxed write has its own
// rank, and a strict write the highest rank up to itself, so it stays behind all earlier writes
// (rule 1). For example, A (relaxed, rank 5), B (strict, 2) and C (relaxed, 3) land as C, A, B.
uint64_t HeldWrites::choose(Time time, uint64_t pushed, Position end) {
    uint64_t highest = 0;
    for (auto entry = queue_.begin(); entry != end; ++entry) {
        const bool due = entry->hold.due <= time, ahead = entry->write.serial < pushed;
        if (due || (ahead && bars_strict(*entry))) {
            highest = std::max(highest, bars_strict(*entry) ? entry->hold.rank : 0);
            chosen_.push_back({entry->write.relaxed ? entry->hold.rank : highest, entry, 0,
                               entry->bytes.size(), false});
        } else if (!ahead && environment_.on_demand()) {
            break; // all have the same patience, so none further on is due
        }
    }
    return highest;
}

void HeldWrites::land_due(Time time) {
    uint64_t pushed = 0;
    if (!environment_.on_demand()) {
        for (const Entry& entry : queue_) {
            pushed = !entry.write.relaxed && entry.hold.due <= time ? entry.write.serial : pushed;
        }
    }
    choose(time, pushed, queue_.end());
    land_chosen();
}

void HeldWrites::push_out() {
    choose(environment_.now, after_all, queue_.end());
    land_chosen();
}

void HeldWrites::land_issued() {
    choose(never, 0, first_buffered_);
    land_chosen();
}

void HeldWrites::land_whole(Position entry) {
    const uint64_t highest =
        entry->write.relaxed ? 0 : choose(0, entry->write.serial, queue_.end());
    chosen_.push_back({highest, entry, 0, entry->bytes.size(), false});
    land_chosen();
}

// A relaxed write lands only the granules that have the bytes. A strict one lands from its start up
// to there (rule 8), and all earlier writes land before it.
void HeldWrites::land_asked(const std::vector<Position>& writes, uint64_t address, size_t length) {
    const auto strict = std::find_if(writes.rbegin(), writes.rend(),
                                     [](Position entry) { return !entry->write.relaxed; });
    const uint64_t pushed = strict == writes.rend() ? 0 : (*strict)->write.serial;
    const uint64_t highest = choose(0, pushed, queue_.end());
    for (const auto entry : writes) {
        const Write& write = entry->write;
        if (write.serial < pushed && bars_strict(*entry)) {
            continue;
        }
        const size_t first = std::max(address, write.address) - write.address;
        const size_t last = std::min<size_t>(address + length - write.address, write.length) - 1;
        chosen_.push_back({write.relaxed ? entry->hold.rank : std::max(highest, entry->hold.rank),
                           entry, write.relaxed ? offset_of(*entry, granule_of(*entry, first)) : 0,
                           offset_of(*entry, granule_of(*entry, last) + 1), true});
    }
    land_chosen();
}

void HeldWrites::lose_all() {
    issue_buffered();
    environment_.counters.lost_writes += queue_.size();
    for (const Entry& entry : queue_) {
        environment_.observer.lost(entry.write);
    }
    queue_.clear();
    pages_.clear();
    bytes_ = 0;
    next_due_ = never;
}

void HeldWrites::land_chosen() {
    std::ranges::sort(chosen_, {}, [](const Piece& piece) {
        return std::pair(piece.rank, piece.entry->write.serial);
    });
    for (const Piece& piece : chosen_) {
        land_piece(piece);
    }
    chosen_.clear();
    next_due_ = never;
    if (environment_.on_demand()) {
        // A control write is held only behind payload.
        while (!empty() && oldest().kind != Write::Kind::payload) {
            land_piece({0, queue_.begin(), 0, oldest().length, false});
        }
        next_due_ = empty() ? never : queue_.front().hold.due;
    } else {
        for (const Entry& entry : queue_) {
            next_due_ = std::min(next_due_, entry.hold.due);
        }
    }
    environment_.observer.landed_before(empty() ? after_all : oldest().serial);
}

void HeldWrites::land_piece(const Piece& piece) {
    Entry& entry = *piece.entry;
    const bool overtakes = piece.entry != queue_.begin();
    assert(entry.write.relaxed || !overtakes || environment_.settings.broken_root_complex);
    issue_through(entry.write.serial);
    std::vector<bool>& landed = entry.landed;
    if (landed.empty() && piece.to - piece.from == entry.bytes.size()) {
        land(entry.write, entry.bytes, overtakes, piece.asked);
        remove(piece.entry);
        return;
    }
    landed.resize(granule_of(entry, entry.bytes.size() - 1) + 1);
    const auto at = [&](size_t offset) {
        return landed.begin() + static_cast<ptrdiff_t>(granule_of(entry, offset));
    };
    const auto end = at(piece.to - 1) + 1;
    for (auto run = std::find(at(piece.from), end, false); run != end;
         run = std::find(run, end, false)) {
        const auto run_end = std::find(run, end, true);
        const size_t from = offset_of(entry, run - landed.begin());
        const size_t size = offset_of(entry, run_end - landed.begin()) - from;
        land(entry.write.part(from, size), Bytes(entry.bytes).subspan(from, size),
             overtakes || std::find(landed.begin(), run, false) != run, piece.asked);
        std::fill(run, run_end, true);
    }
    if (std::ranges::all_of(landed, std::identity())) {
        remove(piece.entry);
    }
}

// Background traffic is reordered in every run, whatever the program under test does.
bool HeldWrites::overtakes_program(const Write& write) const {
    const auto oldest = std::ranges::find_if(
        queue_, [](const Entry& entry) { return !entry.write.is_background(); });
    if (write.is_background() || oldest == queue_.end() || oldest->write.serial > write.serial) {
        return false;
    }
    if (oldest->write.serial < write.serial) {
        return true;
    }
    const size_t granule = granule_of(*oldest, write.address - oldest->write.address);
    return !std::all_of(oldest->landed.begin(),
                        oldest->landed.begin() + static_cast<ptrdiff_t>(granule), std::identity());
}

void HeldWrites::land(const Write& write, Bytes bytes, bool overtakes, bool asked) {
    environment_.observer.landing(write, bytes, overtakes || asked);
    if (write.kind == Write::Kind::interrupt) {
        bus_.interrupt(static_cast<unsigned>(write.address));
    } else if (!bus_.write(write.address, bytes)) {
        ++environment_.counters.dma_faults;
        environment_.guest_error("DMA write to an address that is not mapped to RAM",
                                 write.address);
    }
    if (overtakes) {
        ++environment_.counters.overtakes;
        environment_.counters.program_overtakes += overtakes_program(write) ? 1 : 0;
    }
    environment_.observer.landed(write, overtakes);
}

void HeldWrites::check_invariants() const {
    size_t bytes = 0;
    Time next_due = never;
    const Entry* previous = nullptr;
    for (const Entry& entry : queue_) {
        require(previous == nullptr || previous->write.serial < entry.write.serial,
                "the held writes are not in the order of issue");
        bytes += entry.bytes.size();
        next_due = std::min(next_due, entry.hold.due);
        previous = &entry;
    }
    require(bytes == bytes_ && bytes <= on_demand_limits.bytes, "the held bytes are miscounted");
    require(next_due == next_due_, "a held write would land late");

    size_t bytes_in_pages = 0;
    for (const auto& [number, page] : pages_) {
        bytes_in_pages += page.bytes;
    }
    require(bytes_in_pages == (environment_.on_demand() ? bytes : 0),
            "a held write cannot be found by its address");
}

} // namespace rdma_ro::pcie
