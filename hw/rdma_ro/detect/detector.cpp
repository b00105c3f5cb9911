// SPDX-License-Identifier: GPL-2.0-or-later
// Tracks the device's writes as they are issued, held and landed. detector_loads.cpp judges the
// guest's loads against them.
#include "detect/detector.h"

namespace rdma_ro::detect {
namespace {

constexpr size_t max_reversed_overwrites_per_page = 16;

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

// A new write to these bytes has been issued. From now on a load of them reads the new message, so
// it no longer counts as a retry of a stale read of the previous one (step 3).
void Detector::note_new_version(Page& page, const Write& write, Range range) {
    drop_doubts(page, [&](Doubt& doubt) {
        if (!doubt.range.overlaps(range)) {
            return false;
        }
        if (!doubt.next_version) {
            doubt.next_version = write.message;
        } else if (doubt.next_version != write.message) {
            // Two more messages have written these bytes, and the program read neither. So it does
            // not consume each message: it samples a buffer that changes at any time (step 4).
            mark_as_polling(doubt.site);
            return true;
        }
        // If the previous write is still held, the writer does not wait for this reader, so the
        // reader cannot expect whole messages. The doubt is dropped (step 3).
        return !doubt.landed();
    });
}

// A strict write makes earlier writes land. This call comes before those landings.
void Detector::issued(const Write& write, std::optional<uint64_t> address, Time now) {
    timeline_.issue(write, now);
    if (const auto page = address ? pages_.find(*address / page_size) : pages_.end();
        page != pages_.end()) {
        note_new_version(page->second, write, {*address, *address + write.length});
    }
}

void Detector::drop_reversed_overwrites(Page& page, Range range) {
    std::erase_if(page.reversed_overwrites, [&](const ReversedOverwrite& overwrite) {
        return overwrite.older.range().overlaps(range);
    });
}

void Detector::holding(const Write& write, uint64_t address, Bytes bytes) {
    Page& page = watched_page(address);
    drop_reversed_overwrites(page, Range::of(address, bytes));
    page.writes.push_back({write, address, {bytes.begin(), bytes.end()}, false});
    held_.emplace(write.serial, address / page_size);
}

// A held write has landed. If a newer write to the same bytes landed before it, the older value is
// now in memory.
void Detector::note_landing(Page& page, const TrackedWrite& tracked) {
    for (Doubt& doubt : page.doubts) {
        if (doubt.write.serial == tracked.write.serial) {
            doubt.bytes_read.reset();
        }
    }
    std::erase_if(page.reversed_overwrites, [&](const ReversedOverwrite& overwrite) {
        return overwrite.newer.write.serial < tracked.write.serial &&
               overwrite.older.range().overlaps(tracked.range());
    });
    for (const TrackedWrite& newer : page.writes) {
        const Range both = newer.range() & tracked.range();
        if (!newer.landed || newer.write.serial <= tracked.write.serial || both.empty() ||
            page.reversed_overwrites.size() == max_reversed_overwrites_per_page) {
            continue;
        }
        const Bytes old_bytes = both.in(tracked.address, tracked.bytes);
        const Bytes new_bytes = both.in(newer.address, newer.bytes);
        if (!std::ranges::equal(old_bytes, new_bytes)) {
            page.reversed_overwrites.push_back(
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

// A write lands without having been held. It is tracked only if it overtakes one that is.
void Detector::note_immediate_landing(const Write& write, uint64_t address, Bytes bytes,
                                      bool overtakes) {
    if (overtakes && !held_.empty()) {
        Page& page = watched_page(address);
        drop_reversed_overwrites(page, Range::of(address, bytes));
        page.writes.push_back({write, address, {bytes.begin(), bytes.end()}, true});
        overtakers_.emplace(write.serial, address / page_size);
    } else if (const auto page = pages_.find(address / page_size); page != pages_.end()) {
        drop_reversed_overwrites(page->second, Range::of(address, bytes));
    }
}

void Detector::landing(const Write& write, std::optional<uint64_t> address, Bytes bytes,
                       bool overtakes, Time now) {
    if (auto held = held_.extract(write.serial)) {
        Page& page = pages_.at(held.mapped());
        const auto tracked = std::ranges::find(
            page.writes, write.serial, [](const TrackedWrite& t) { return t.write.serial; });
        tracked->landed = true;
        note_landing(page, *tracked);
        overtakers_.insert(std::move(held));
        drop_finished_overtakers();
    } else if (address) {
        note_immediate_landing(write, *address, bytes, overtakes);
    }
    timeline_.land(write.serial, now);
    // An example has a copy of the timeline from the time of its load. Writes that were held then
    // get their landing times here.
    std::erase_if(open_timelines_, [&](const Site& site) {
        sites_.at(site).example->timeline.land(write.serial, now);
        return held_.empty();
    });
}

// A write is an overtaker only for as long as an earlier write is still held.
void Detector::drop_finished_overtakers() {
    if (held_.empty()) {
        newest_overtaker_read_.clear();
    }
    while (!overtakers_.empty() &&
           (held_.empty() || overtakers_.begin()->first < held_.begin()->first)) {
        const uint64_t serial = overtakers_.begin()->first;
        std::erase_if(pages_.at(overtakers_.begin()->second).writes,
                      [&](const TrackedWrite& t) { return t.write.serial == serial; });
        overtakers_.erase(overtakers_.begin());
    }
}

void Detector::queue_pair_destroyed(uint32_t qpn) {
    for (auto& [number, page] : pages_) {
        std::erase_if(page.reversed_overwrites,
                      [&](const ReversedOverwrite& r) { return r.older.write.message.qpn == qpn; });
        drop_doubts(page, [&](const Doubt& doubt) {
            const bool ended = doubt.write.message.qpn == qpn;
            if (ended) {
                count_as_finding(doubt);
            }
            return ended;
        });
    }
}

void Detector::forget_held_writes() {
    held_.clear();
    overtakers_.clear();
    newest_overtaker_read_.clear();
    for (auto& [number, page] : pages_) {
        page.writes.clear();
        drop_doubts(page, [](const Doubt& doubt) { return !doubt.landed(); });
    }
}

void Detector::forget_doubts() {
    for (auto& [number, page] : pages_) {
        drop_doubts(page, [](const Doubt&) { return true; });
        page.reversed_overwrites.clear();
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
        for (const Doubt& doubt : page.doubts) {
            const Message& message = doubt.write.message;
            if (doubt.relied_on && !sites.at(doubt.site).polls &&
                messages.emplace(doubt.site, message.flow, message.number).second) {
                sites.at(doubt.site).count_message(message);
                sites.at(doubt.site).certain = true;
            }
        }
    }
    return to_json(sites, timeline_, out_of_sites_);
}

} // namespace rdma_ro::detect
