// SPDX-License-Identifier: GPL-2.0-or-later
// The detector's side of the device: writes come and go. detector_loads.cpp judges the loads.
#include "detect/detector.h"

namespace rdma_ro::detect {
namespace {

constexpr size_t max_reversals_per_page = 16;

} // namespace

Detector::~Detector() {
    for (const auto& [number, page] : pages_) {
        watch_.unwatch(number);
    }
}

Detector::Page& Detector::watched_page(uint64_t address) {
    const auto [entry, added] = pages_.try_emplace(address / page_size);
    if (added) {
        watch_.watch(entry->first);
    }
    entry->second.idle_loads = 0;
    return entry->second;
}

// Reading these bytes again no longer makes up for having read the last version early.
void Detector::note_new_version(Page& page, const Write& write, Range range) {
    drop_suspicions(page, [&](Suspicion& suspicion) {
        if (!suspicion.range.overlaps(range)) {
            return false;
        }
        if (!suspicion.next_version) {
            suspicion.next_version = write.message;
        } else if (suspicion.next_version != write.message) {
            // A whole version went unread: the site samples a buffer that changes freely.
            exonerate(suspicion.site);
            return true;
        }
        // If the last version has not even landed, the writer is not waiting for this reader.
        return !suspicion.landed();
    });
}

// Before anything that this write pushes out has landed.
void Detector::issued(const Write& write, std::optional<uint64_t> address, Time now) {
    timeline_.issue(write, now);
    if (const auto page = address ? pages_.find(*address / page_size) : pages_.end();
        page != pages_.end()) {
        note_new_version(page->second, write, {*address, *address + write.length});
    }
}

void Detector::drop_reversals(Page& page, Range range) {
    std::erase_if(page.reversals,
                  [&](const Reversal& reversal) { return reversal.older.range().overlaps(range); });
}

void Detector::holding(const Write& write, uint64_t address, Bytes bytes) {
    Page& page = watched_page(address);
    drop_reversals(page, Range::of(address, bytes));
    page.writes.push_back({write, address, {bytes.begin(), bytes.end()}, false});
    held_.emplace(write.serial, address / page_size);
}

void Detector::note_landing(Page& page, const Tracked& tracked) {
    for (Suspicion& suspicion : page.suspicions) {
        if (suspicion.write.serial == tracked.write.serial) {
            suspicion.bytes_read.reset();
        }
    }
    std::erase_if(page.reversals, [&](const Reversal& reversal) {
        return reversal.newer.write.serial < tracked.write.serial &&
               reversal.older.range().overlaps(tracked.range());
    });
    for (const Tracked& newer : page.writes) {
        const Range both = newer.range() & tracked.range();
        if (!newer.landed || newer.write.serial <= tracked.write.serial || both.empty() ||
            page.reversals.size() == max_reversals_per_page) {
            continue;
        }
        const Bytes old_bytes = both.in(tracked.address, tracked.bytes);
        const Bytes new_bytes = both.in(newer.address, newer.bytes);
        if (!std::ranges::equal(old_bytes, new_bytes)) {
            page.reversals.push_back(
                {{tracked.write, both.begin, {old_bytes.begin(), old_bytes.end()}, true},
                 {newer.write, both.begin, {new_bytes.begin(), new_bytes.end()}, true}});
        }
    }
}

void Detector::expect_overtaker(uint64_t address) {
    if (!held_.empty()) {
        watched_page(address);
    }
}

// A write that was never held.
void Detector::note_passing(const Write& write, uint64_t address, Bytes bytes, bool overtakes) {
    if (overtakes && !held_.empty()) {
        Page& page = watched_page(address);
        drop_reversals(page, Range::of(address, bytes));
        page.writes.push_back({write, address, {bytes.begin(), bytes.end()}, true});
        overtakers_.emplace(write.serial, address / page_size);
    } else if (const auto page = pages_.find(address / page_size); page != pages_.end()) {
        drop_reversals(page->second, Range::of(address, bytes));
    }
}

void Detector::landing(const Write& write, std::optional<uint64_t> address, Bytes bytes,
                       bool overtakes, Time now) {
    if (auto held = held_.extract(write.serial)) {
        Page& page = pages_.at(held.mapped());
        const auto tracked = std::ranges::find(page.writes, write.serial,
                                               [](const Tracked& t) { return t.write.serial; });
        tracked->landed = true;
        note_landing(page, *tracked);
        overtakers_.insert(std::move(held));
        drop_passed_overtakers();
    } else if (address) {
        note_passing(write, *address, bytes, overtakes);
    }
    timeline_.land(write.serial, now);
    // An example's timeline ends at its load, and learns afterwards when those writes land.
    std::erase_if(open_timelines_, [&](const Site& site) {
        sites_.at(site).example->timeline.land(write.serial, now);
        return held_.empty();
    });
}

void Detector::drop_passed_overtakers() {
    if (held_.empty()) {
        newest_seen_.clear();
    }
    while (!overtakers_.empty() &&
           (held_.empty() || overtakers_.begin()->first < held_.begin()->first)) {
        const uint64_t serial = overtakers_.begin()->first;
        std::erase_if(pages_.at(overtakers_.begin()->second).writes,
                      [&](const Tracked& t) { return t.write.serial == serial; });
        overtakers_.erase(overtakers_.begin());
    }
}

void Detector::settle(uint32_t qpn) {
    for (auto& [number, page] : pages_) {
        std::erase_if(page.reversals,
                      [&](const Reversal& r) { return r.older.write.message.qpn == qpn; });
        drop_suspicions(page, [&](const Suspicion& suspicion) {
            const bool ended = suspicion.write.message.qpn == qpn;
            if (ended) {
                confirm(suspicion);
            }
            return ended;
        });
    }
}

void Detector::forget_held_writes() {
    held_.clear();
    overtakers_.clear();
    for (auto& [number, page] : pages_) {
        page.writes.clear();
        drop_suspicions(page, [](const Suspicion& suspicion) { return !suspicion.landed(); });
    }
}

void Detector::forget_doubts() {
    for (auto& [number, page] : pages_) {
        drop_suspicions(page, [](const Suspicion&) { return true; });
        page.reversals.clear();
    }
}

void Detector::forget_findings() {
    forget_doubts();
    examples_ = 0;
    open_timelines_.clear();
    sites_.clear();
    out_of_sites_ = false;
    timeline_ = {};
}

std::string Detector::report() const {
    Sites sites = sites_;
    std::set<std::tuple<Site, uint64_t, uint64_t>> messages;
    for (const auto& [number, page] : pages_) {
        for (const Suspicion& suspicion : page.suspicions) {
            const Message& message = suspicion.write.message;
            if (suspicion.relied_on && !sites.at(suspicion.site).polls &&
                messages.emplace(suspicion.site, message.flow, message.number).second) {
                sites.at(suspicion.site).count_in(message);
                sites.at(suspicion.site).certain = true;
            }
        }
    }
    return to_json(sites, timeline_, out_of_sites_);
}

} // namespace rdma_ro::detect
