// SPDX-License-Identifier: GPL-2.0-or-later
#include "detect/pages.h"

#include <ranges>

namespace rdma_ro::detect {
namespace {

constexpr size_t max_reversals = 16;
constexpr size_t max_notices = 8;
constexpr size_t max_landed = 256;

// To watch a page again takes a TLB flush. So an idle page stays watched until its slow loads have
// cost about as much. A CPU that spins loses nothing by them, and pays less.
constexpr unsigned load_cost = 16;
constexpr unsigned idle_allowance = 512 * load_cost;
// But after a write of this size, the program is sure to make more loads than that.
constexpr size_t bulk_write = 1024;
constexpr size_t idle_pages = 4096;
constexpr size_t max_spares = 64;

} // namespace

Piece* Page::held_for(const Load& load) {
    for (Piece& piece : pieces | std::views::reverse) {
        if (!piece.range.overlaps(load.range())) {
            continue;
        }
        if (piece.is_held()) {
            return load.can_use(piece.write) ? &piece : nullptr;
        }
        if (piece.range.covers(load.range())) {
            break;
        }
    }
    return nullptr;
}

bool Page::would_change(const Load& load) const {
    return std::ranges::any_of(pieces,
                               [&](const Piece& piece) { return piece.would_change(load); });
}

bool Page::holds(const Writer* writer, uint64_t serial, Range range) const {
    return std::ranges::any_of(pieces, [&](const Piece& piece) {
        return piece.is_of(writer, serial) && piece.is_held() && piece.range.overlaps(range);
    });
}

bool Page::has_reversal(Range range) const {
    return std::ranges::any_of(
        reversals, [&](const Reversal& reversal) { return reversal.range.overlaps(range); });
}

void Page::drop_reversals(Range range) {
    std::erase_if(reversals,
                  [&](const Reversal& reversal) { return reversal.range.overlaps(range); });
}

// Splits a piece, so that the range is one of its own, and returns that.
std::vector<Piece>::iterator Page::cut_out(std::vector<Piece>::iterator piece, Range range) {
    if (piece->range.begin < range.begin) {
        piece = pieces.insert(piece, *piece);
        piece->range.end = range.begin;
        (++piece)->range.begin = range.begin;
    }
    if (range.end < piece->range.end) {
        piece = pieces.insert(piece, *piece);
        piece->range.end = range.end;
        std::next(piece)->range.begin = range.end;
    }
    return piece;
}

void Page::land(Writer& writer, uint64_t serial, Range range, bool early) {
    auto piece = std::ranges::find_if(pieces, [&](const Piece& candidate) {
        return candidate.is_of(&writer, serial) && candidate.range.covers(range);
    });
    assert(piece != pieces.end() && piece->is_held());
    piece = cut_out(piece, range);
    drop_reversals(range);
    note_reversal(piece);
    std::erase_if(notices, [&](const Notice& notice) { return notice.range.overlaps(range); });
    if (!piece->write.relaxed && !is_bulk) {
        if (notices.size() == max_notices) {
            notices.erase(notices.begin());
        }
        notices.push_back({&writer, serial, range});
    }
    if (!early) {
        pieces.erase(piece);
        return;
    }
    const Bytes bytes = range.in(piece->address, piece->held);
    if (std::any_of(pieces.begin(), piece, [&](const Piece& older) {
            const Range both = older.range & range;
            return older.is_held() && !both.empty() &&
                   !std::ranges::equal(both.in(older.address, older.held),
                                       both.in(range.begin, bytes));
        })) {
        piece->landed.assign(bytes.begin(), bytes.end());
    }
    piece->held = {};
    drop_older_landed(range, piece - pieces.begin());
}

// While one write stays held, all later ones land early. Only the newest of them can matter.
void Page::drop_older_landed(Range range, ptrdiff_t newest) {
    const auto end = pieces.begin() + newest;
    pieces.erase(std::remove_if(pieces.begin(), end,
                                [&](const Piece& piece) {
                                    return !piece.is_held() && range.covers(piece.range);
                                }),
                 end);
    if (pieces.size() > max_landed &&
        std::ranges::count(pieces, false, &Piece::is_held) > static_cast<ptrdiff_t>(max_landed)) {
        pieces.erase(std::ranges::find(pieces, false, &Piece::is_held));
    }
}

bool Page::knows(const Writer& writer, uint64_t serial) const {
    return std::ranges::any_of(pieces,
                               [&](const Piece& piece) { return piece.is_of(&writer, serial); });
}

// Only the newest write says what a byte should be. Two queue pairs promise no order.
void Page::note_reversal(std::vector<Piece>::const_iterator older) {
    std::vector<Range> decided;
    for (auto newer = pieces.cend(); --newer != older && reversals.size() < max_reversals;) {
        const Range both = newer->range & older->range;
        if (both.empty() || newer->is_held() ||
            std::ranges::any_of(decided, [&](Range range) { return range.overlaps(both); })) {
            continue;
        }
        decided.push_back(both);
        if (newer->landed.empty() || newer->writer != older->writer ||
            newer->write.message.qpn != older->write.message.qpn ||
            older->write.kind != Write::Kind::payload) {
            continue;
        }
        const Bytes old_bytes = both.in(older->address, older->held);
        const Bytes new_bytes = both.in(newer->range.begin, newer->landed);
        if (!std::ranges::equal(old_bytes, new_bytes)) {
            reversals.push_back({.writer = older->writer,
                                 .older = older->part(),
                                 .newer = newer->part(),
                                 .range = both,
                                 .older_bytes = {old_bytes.begin(), old_bytes.end()},
                                 .newer_bytes = {new_bytes.begin(), new_bytes.end()},
                                 .due = older->due,
                                 .steal_time = older->writer->steal_time,
                                 .newer_was_read = newer->was_read});
        }
    }
}

Pages::~Pages() {
    for (const auto& [number, page] : pages_) {
        machine_.watch(number, false);
    }
}

Page* Pages::find(uint64_t address) {
    const auto entry = pages_.find(address / page_size);
    return entry == pages_.end() ? nullptr : &entry->second;
}

Page& Pages::add(uint64_t number) {
    machine_.watch(number, true);
    if (spares_.empty()) {
        return pages_[number];
    }
    spares_.back().key() = number;
    Page& page = pages_.insert(std::move(spares_.back())).position->second;
    spares_.pop_back();
    page.notices.clear();
    page.last_load = 0;
    return page;
}

Page& Pages::watch(uint64_t address, size_t write_length) {
    if (pages_.size() > sweep_at_ + idle_pages) {
        unwatch_idle();
    }
    Page* known = find(address);
    Page& page = known != nullptr ? *known : add(address / page_size);
    page.is_bulk = write_length >= bulk_write;
    page.allowance = idle_allowance;
    return page;
}

void Pages::release(uint64_t address, const Page& page) {
    if (page.is_bulk && page.is_idle()) {
        unwatch(address);
    }
}

void Pages::charge_idle_load(uint64_t address, Page& page) {
    page.allowance -= std::min(page.allowance, page.repeats > 0 ? 1 : load_cost);
    if (page.allowance == 0) {
        unwatch(address);
    }
}

void Pages::unwatch(uint64_t address) {
    machine_.watch(address / page_size, false);
    auto page = pages_.extract(address / page_size);
    if (spares_.size() < max_spares) {
        spares_.push_back(std::move(page));
    }
}

void Pages::unwatch_idle() {
    std::erase_if(pages_, [&](const auto& entry) {
        if (entry.second.is_idle()) {
            machine_.watch(entry.first, false);
        }
        return entry.second.is_idle();
    });
    spares_.clear();
    sweep_at_ = 2 * pages_.size();
}

} // namespace rdma_ro::detect
