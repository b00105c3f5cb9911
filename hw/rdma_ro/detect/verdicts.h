// SPDX-License-Identifier: GPL-2.0-or-later
// What the detector has decided, by site.
#pragma once

#include <map>

#include "detect/example.h"

namespace rdma_ro::detect {

// All but the first are doubts. docs/detector.md has an example of each.
enum class Grade : uint8_t {
    finding,
    read_again,
    few_bytes,
    unchanged,
    untold,
    polls,
    skips,
    no_room,
    saved,
};

// The first stale read of its kind at one site.
struct Verdict {
    Grade grade;
    std::shared_ptr<const Example> example;
    Place place;
    Message last_counted; // so that many loads of one message count once
    uint64_t count = 1;   // of messages
};

class Verdicts {
public:
    struct OfSite {
        std::optional<Verdict> finding;
        // At another place, in case the site turns out to poll the first.
        std::optional<Verdict> second_finding;
        std::optional<Verdict> doubt;
    };

    void add(const Site& site, Verdict verdict);
    // The site has shown that it polls there, so it may never have relied on what it read.
    void withdraw(const Site& site, const Place& place);
    const Verdict* finding_at(const Site& site) const;

    const std::map<Site, OfSite>& by_site() const { return by_site_; }
    // There was no room for a finding.
    bool overflowed() const { return overflowed_; }
    // How many doubtful reads had none.
    uint64_t unlisted_doubts() const { return unlisted_doubts_; }

private:
    std::map<Site, OfSite> by_site_;
    bool overflowed_ = false;
    uint64_t unlisted_doubts_ = 0;
};

} // namespace rdma_ro::detect
