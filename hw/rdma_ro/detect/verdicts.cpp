// SPDX-License-Identifier: GPL-2.0-or-later
#include "detect/verdicts.h"

namespace rdma_ro::detect {
namespace {

constexpr size_t max_sites = 65536;

void merge(std::optional<Verdict>& known, Verdict verdict) {
    if (!known) {
        known = std::move(verdict);
        return;
    }
    const uint64_t count = known->count + (known->last_counted != verdict.last_counted ? 1 : 0);
    // Data that was still held is the simpler cause. That it later landed on the next message's
    // data only follows from it.
    if (known->example->is_overwrite() && !verdict.example->is_overwrite()) {
        known = std::move(verdict);
    } else {
        known->last_counted = verdict.last_counted;
    }
    known->count = count;
}

bool is_at(const std::optional<Verdict>& verdict, const Place& place) {
    return verdict && verdict->place.page == place.page &&
           (verdict->place.words & place.words).any();
}

} // namespace

void Verdicts::add(const Site& site, Verdict verdict) {
    const bool is_finding = verdict.grade == Grade::finding;
    if (!verdict.example || (by_site_.size() == max_sites && !by_site_.contains(site))) {
        overflowed_ |= is_finding;
        unlisted_doubts_ += is_finding ? 0 : 1;
        return;
    }
    OfSite& known = by_site_[site];
    if (is_finding && known.finding && !is_at(known.finding, verdict.place)) {
        merge(known.second_finding, verdict);
    }
    merge(is_finding ? known.finding : known.doubt, std::move(verdict));
}

void Verdicts::withdraw(const Site& site, const Place& place) {
    const auto entry = by_site_.find(site);
    if (entry == by_site_.end()) {
        return;
    }
    auto& [finding, second_finding, doubt] = entry->second;
    if (is_at(second_finding, place)) {
        second_finding.reset();
    }
    if (doubt && is_at(doubt, place) && doubt->grade != Grade::polls) {
        doubt.reset();
    }
    if (finding && is_at(finding, place) && finding->example->told != Told::spinning) {
        // A spinner may skip old values, and is judged when patience runs out.
        if (!finding->example->is_overwrite()) {
            finding->grade = Grade::polls;
            doubt = finding;
        }
        finding = std::exchange(second_finding, std::nullopt);
    }
    if (!finding && !doubt) {
        by_site_.erase(entry);
    }
}

const Verdict* Verdicts::finding_at(const Site& site) const {
    const auto entry = by_site_.find(site);
    if (entry == by_site_.end()) {
        return nullptr;
    }
    const std::optional<Verdict>& finding = entry->second.finding;
    return finding ? &*finding : nullptr;
}

} // namespace rdma_ro::detect
