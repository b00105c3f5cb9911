// SPDX-License-Identifier: GPL-2.0-or-later
// Judges each load from a watched page. detector.h explains the terms, with an example.
#include "detect/detector.h"

namespace rdma_ro::detect {
namespace {

// Polling a flag, or a vector load that runs past the end of a string, reads at most this much at
// one instruction. A site that reads more of a held write is taken to be using the data (step 2).
constexpr size_t max_poll_bytes = 64;
// An idle page stays watched for this many loads. By then the slow loads have cost about as much as
// the TLB flush that it takes to watch the page again.
constexpr unsigned idle_loads_to_unwatch = 512;

// All sites share one pool of doubts. When it is used up, each site may still have a few, so that
// one busy site cannot hide a bug at another.
constexpr size_t shared_doubts = 65536;
constexpr size_t own_doubts = 4;
// If a run needs more than either of these, the report says "overflowed".
constexpr size_t max_sites = 65536;
constexpr size_t max_examples = 4096;
// Beyond this many examples, new ones save memory in two ways: they keep only the end of the
// timeline, and all the load instructions of one call of memcpy or its like share one example.
constexpr size_t full_examples = 128;
constexpr size_t short_timeline_length = 16;

} // namespace

void Detector::loaded(const Load& load) {
    const auto entry = pages_.find(load.address / page_size);
    if (entry == pages_.end()) {
        return;
    }
    Page& page = entry->second;
    if (page.idle()) {
        if (++page.idle_loads == idle_loads_to_unwatch) {
            watch_.unwatch(entry->first);
            pages_.erase(entry);
        }
        return;
    }
    check_reversed_overwrites(page, load);
    resolve_doubts(page, load);

    // Only the newest write to a byte says what the program should find there.
    const Range loaded = Range::of(load.address, load.value);
    const auto newest =
        std::find_if(page.writes.rbegin(), page.writes.rend(),
                     [&](const TrackedWrite& tracked) { return tracked.range().overlaps(loaded); });
    if (newest == page.writes.rend()) {
        return;
    }
    const Range both = newest->range() & loaded;
    const bool fresh = std::ranges::equal(both.in(load.address, load.value),
                                          both.in(newest->address, newest->bytes));
    if (!newest->landed && !fresh) {
        note_stale_load(page, *newest, both, load);
    } else if (newest->landed && fresh) {
        for (const uint64_t address_space : {load.cpu.site().address_space, uint64_t{0}}) {
            Write& seen = newest_overtaker_read_[address_space];
            seen = seen.serial < newest->write.serial ? newest->write : seen;
        }
    }
}

SiteRecord* Detector::record_of(const Site& site) {
    if (sites_.size() < max_sites || sites_.contains(site)) {
        return &sites_[site];
    }
    out_of_sites_ = true;
    return nullptr;
}

// Whether the caller may store a new example in this record. If the record has none yet, this
// reserves the room for one, and the caller must store it.
bool Detector::may_add_example(const SiteRecord& record) {
    if (!record.example && examples_ == max_examples) {
        for (auto& [site, other] : sites_) {
            if (other.example && !other.example_is_valid && other.count == 0) {
                drop_example(site, other);
            }
        }
    }
    if (!record.example && examples_ < max_examples) {
        ++examples_;
        return true;
    }
    return record.example && !record.example_is_valid;
}

Example Detector::example_of(Example::Kind kind, const Load& load, Range range,
                             const TrackedWrite& wanted) const {
    const Bytes got = range.in(load.address, load.value);
    const Bytes expected = range.in(wanted.address, wanted.bytes);
    return {.kind = kind,
            .time = load.cpu.now(),
            .virtual_address = load.virtual_address + (range.begin - load.address),
            .loaded = {got.begin(), got.end()},
            .expected = {expected.begin(), expected.end()},
            .snapshot = load.cpu.snapshot(),
            .timeline =
                examples_ <= full_examples ? timeline_ : timeline_.last(short_timeline_length)};
}

void Detector::check_reversed_overwrites(Page& page, const Load& load) {
    std::erase_if(page.reversed_overwrites, [&](const ReversedOverwrite& overwrite) {
        const Range range = overwrite.older.range();
        const Range both = range & Range::of(load.address, load.value);
        if (both.empty() || std::ranges::equal(both.in(load.address, load.value),
                                               both.in(range.begin, overwrite.newer.bytes))) {
            return false;
        }
        // The detector does not see stores. If memory no longer holds the older write's bytes, the
        // program has stored its own there, and the load is not stale.
        const uint64_t page_address = load.address - load.address % page_size;
        SiteRecord* record =
            std::ranges::equal(range.in(page_address, load.page), overwrite.older.bytes)
                ? record_of(load.cpu.site())
                : nullptr;
        if (record == nullptr) {
            return true;
        }
        // The newer value is gone for good, and no retry will get it. So this is a finding even at
        // a site that polls.
        if (record->example && record->example->kind == Example::Kind::held) {
            record->example_is_valid = false;
            record->count = 0;
        }
        if (may_add_example(*record)) {
            record->example = example_of(Example::Kind::overwritten, load, both, overwrite.newer);
            record->example->write = overwrite.older.write;
            record->example->overtaker = overwrite.newer.write;
            record->example_is_valid = true;
        }
        record->count_message(overwrite.older.write.message);
        record->certain = true;
        return true;
    });
}

// The load reads bytes again that were read stale, and whose write has since landed. If no newer
// write has been issued, this is a retry, which clears the doubt. Otherwise the program has gone on
// to the next message, and the doubt is a finding (steps 3 to 6).
void Detector::resolve_doubts(Page& page, const Load& load) {
    const Range loaded = Range::of(load.address, load.value);
    drop_doubts(page, [&](const Doubt& doubt) {
        if (!doubt.landed() || !doubt.range.overlaps(loaded)) {
            return false;
        }
        if (doubt.next_version) {
            count_as_finding(doubt, load.cpu.site() == doubt.site);
        } else if (load.cpu.site() == doubt.site) {
            mark_as_polling(doubt.site);
        } else if (SiteRecord& record = sites_.at(doubt.site);
                   record.example && record.example->write.serial == doubt.write.serial) {
            record.example_is_valid = false;
        }
        return true;
    });
}

// The load returned old bytes of a held write (step 1).
void Detector::note_stale_load(Page& page, const TrackedWrite& held, Range stale,
                               const Load& load) {
    const Site site = load.cpu.site();
    SiteRecord* record = record_of(site);
    if (record == nullptr || record->polls) {
        return;
    }
    auto doubt = std::ranges::find_if(page.doubts, [&](const Doubt& candidate) {
        return candidate.site == site && candidate.write.serial == held.write.serial;
    });
    if (doubt == page.doubts.end()) {
        if (doubts_ >= shared_doubts && record->doubts >= own_doubts) {
            return;
        }
        ++doubts_;
        ++record->doubts;
        doubt = page.doubts.insert(doubt, {site, held.write, stale});
        doubt->bytes_read = std::make_unique<std::bitset<page_size>>();
    }
    if (doubt->bytes_read->test(stale.begin % page_size)) {
        mark_as_polling(site); // it has loaded the same held bytes twice (step 4)
        return;
    }
    for (uint64_t address = stale.begin; address < stale.end; ++address) {
        doubt->bytes_read->set(address % page_size);
    }
    doubt->size += stale.end - stale.begin;
    doubt->range = {std::min(doubt->range.begin, stale.begin),
                    std::max(doubt->range.end, stale.end)};

    const auto seen = newest_overtaker_read_.find(site.address_space);
    const bool overtaken =
        seen != newest_overtaker_read_.end() && seen->second.serial > held.write.serial;
    if (doubt->relied_on || !(overtaken || doubt->size > max_poll_bytes)) {
        return;
    }
    doubt->relied_on = true;
    const bool call_has_example = !record->example && examples_ >= full_examples &&
                                  !examples_of_same_call(sites_, site).empty();
    if (!call_has_example && may_add_example(*record)) {
        record->example = example_of(Example::Kind::held, load, stale, held);
        record->example->write = held.write;
        record->example->overtaker = overtaken ? std::optional(seen->second) : std::nullopt;
        record->example_is_valid = true;
        open_timelines_.insert(site);
    }
}

// The site is never again suspected, and its findings about held writes are withdrawn.
void Detector::mark_as_polling(const Site& site) {
    SiteRecord& record = sites_.at(site);
    record.polls = true;
    if (record.example && record.example->kind == Example::Kind::held) {
        drop_example(site, record);
    }
}

void Detector::drop_example(const Site& site, SiteRecord& record) {
    record.example.reset();
    record.count = 0;
    --examples_;
    open_timelines_.erase(site);
}

void Detector::count_as_finding(const Doubt& doubt, bool may_be_retry) {
    if (SiteRecord& record = sites_.at(doubt.site); doubt.relied_on && !record.polls) {
        record.count_message(doubt.write.message);
        record.certain |= !may_be_retry;
    }
}

} // namespace rdma_ro::detect
