// SPDX-License-Identifier: GPL-2.0-or-later
#include "detect/detector.h"

namespace rdma_ro::detect {
namespace {

// A poll or a vector load past the end of a string takes no more than this at one instruction.
constexpr size_t glance_size = 64;
// After this many, watching a page has cost about as much as watching it again will.
constexpr unsigned idle_loads_to_unwatch = 512;

// No site can take the room of another: past the shared suspicions, each still has a few of its
// own.
constexpr size_t shared_suspicions = 65536;
constexpr size_t own_suspicions = 4;
// If either of these is too small, the report says so.
constexpr size_t max_sites = 65536;
constexpr size_t max_examples = 4096;
// After so many, an example keeps only the end of its timeline, and stands for its whole call.
constexpr size_t full_examples = 128;
constexpr size_t short_timeline = 16;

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
    check_reversals(page, load);
    resolve_suspicions(page, load);

    // Only the newest write to a byte says what the program should find there.
    const Range loaded = Range::of(load.address, load.value);
    const auto newest =
        std::find_if(page.writes.rbegin(), page.writes.rend(),
                     [&](const Tracked& tracked) { return tracked.range().overlaps(loaded); });
    if (newest == page.writes.rend()) {
        return;
    }
    const Range both = newest->range() & loaded;
    const bool fresh = std::ranges::equal(both.in(load.address, load.value),
                                          both.in(newest->address, newest->bytes));
    if (!newest->landed && !fresh) {
        suspect(page, *newest, both, load);
    } else if (newest->landed && fresh) {
        for (const uint64_t address_space : {load.cpu.site().address_space, uint64_t{0}}) {
            Write& seen = newest_seen_[address_space];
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

bool Detector::may_add_example(const SiteRecord& record) {
    if (!record.example && examples_ == max_examples) {
        for (auto& [site, other] : sites_) {
            if (other.example && !other.example_stands && other.count == 0) {
                drop_example(site, other);
            }
        }
    }
    if (!record.example && examples_ < max_examples) {
        ++examples_;
        return true;
    }
    return record.example && !record.example_stands;
}

Example Detector::example_of(Example::Kind kind, const Load& load, Range range,
                             const Tracked& wanted) const {
    const Bytes got = range.in(load.address, load.value);
    const Bytes expected = range.in(wanted.address, wanted.bytes);
    return {.kind = kind,
            .time = load.cpu.now(),
            .virtual_address = load.virtual_address + (range.begin - load.address),
            .loaded = {got.begin(), got.end()},
            .expected = {expected.begin(), expected.end()},
            .snapshot = load.cpu.snapshot(),
            .timeline = examples_ <= full_examples ? timeline_ : timeline_.last(short_timeline)};
}

void Detector::check_reversals(Page& page, const Load& load) {
    std::erase_if(page.reversals, [&](const Reversal& reversal) {
        const Range range = reversal.older.range();
        const Range both = range & Range::of(load.address, load.value);
        if (both.empty() || std::ranges::equal(both.in(load.address, load.value),
                                               both.in(range.begin, reversal.newer.bytes))) {
            return false;
        }
        // Stores are not seen. If the bytes have changed since, they are the program's own.
        const uint64_t page_address = load.address - load.address % page_size;
        SiteRecord* record =
            std::ranges::equal(range.in(page_address, load.page), reversal.older.bytes)
                ? record_of(load.cpu.site())
                : nullptr;
        if (record == nullptr) {
            return true;
        }
        // Reading again does not mend this, so it counts even at a site that polls.
        if (record->example && record->example->kind == Example::Kind::held) {
            record->example_stands = false;
            record->count = 0;
        }
        if (may_add_example(*record)) {
            record->example = example_of(Example::Kind::overwritten, load, both, reversal.newer);
            record->example->write = reversal.older.write;
            record->example->overtaker = reversal.newer.write;
            record->example_stands = true;
        }
        record->count_in(reversal.older.write.message);
        record->certain = true;
        return true;
    });
}

void Detector::resolve_suspicions(Page& page, const Load& load) {
    const Range loaded = Range::of(load.address, load.value);
    drop_suspicions(page, [&](const Suspicion& suspicion) {
        if (!suspicion.landed() || !suspicion.range.overlaps(loaded)) {
            return false;
        }
        if (suspicion.next_version) {
            confirm(suspicion, load.cpu.site() == suspicion.site);
        } else if (load.cpu.site() == suspicion.site) {
            exonerate(suspicion.site);
        } else if (SiteRecord& record = sites_.at(suspicion.site);
                   record.example && record.example->write.serial == suspicion.write.serial) {
            record.example_stands = false;
        }
        return true;
    });
}

void Detector::suspect(Page& page, const Tracked& held, Range stale, const Load& load) {
    const Site site = load.cpu.site();
    SiteRecord* record = record_of(site);
    if (record == nullptr || record->polls) {
        return;
    }
    auto suspicion = std::ranges::find_if(page.suspicions, [&](const Suspicion& candidate) {
        return candidate.site == site && candidate.write.serial == held.write.serial;
    });
    if (suspicion == page.suspicions.end()) {
        if (suspicions_ >= shared_suspicions && record->suspicions >= own_suspicions) {
            return;
        }
        ++suspicions_;
        ++record->suspicions;
        suspicion = page.suspicions.insert(suspicion, {site, held.write, stale});
        suspicion->bytes_read = std::make_unique<std::bitset<page_size>>();
    }
    if (suspicion->bytes_read->test(stale.begin % page_size)) {
        exonerate(site);
        return;
    }
    for (uint64_t address = stale.begin; address < stale.end; ++address) {
        suspicion->bytes_read->set(address % page_size);
    }
    suspicion->size += stale.end - stale.begin;
    suspicion->range = {std::min(suspicion->range.begin, stale.begin),
                        std::max(suspicion->range.end, stale.end)};

    const auto seen = newest_seen_.find(site.address_space);
    const bool overtaken = seen != newest_seen_.end() && seen->second.serial > held.write.serial;
    if (suspicion->relied_on || !(overtaken || suspicion->size > glance_size)) {
        return;
    }
    suspicion->relied_on = true;
    const bool has_stand_in = !record->example && examples_ >= full_examples &&
                              !siblings_with_examples(sites_, site).empty();
    if (!has_stand_in && may_add_example(*record)) {
        record->example = example_of(Example::Kind::held, load, stale, held);
        record->example->write = held.write;
        record->example->overtaker = overtaken ? std::optional(seen->second) : std::nullopt;
        record->example_stands = true;
        open_timelines_.insert(site);
    }
}

void Detector::exonerate(const Site& site) {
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

void Detector::confirm(const Suspicion& suspicion, bool may_be_retry) {
    if (SiteRecord& record = sites_.at(suspicion.site); suspicion.relied_on && !record.polls) {
        record.count_in(suspicion.write.message);
        record.certain |= !may_be_retry;
    }
}

} // namespace rdma_ro::detect
