// SPDX-License-Identifier: GPL-2.0-or-later
// What the detector has found, by site.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "detect/load.h"

namespace rdma_ro::detect {

struct TimedWrite {
    Write write;
    Time issued;
    Time landed = never;
};

// The most recent writes, in the order of issue. Their serials must be consecutive.
class Timeline {
public:
    void issue(const Write& write, Time now);
    void land(uint64_t serial, Time now);
    const std::deque<TimedWrite>& writes() const { return writes_; }
    Timeline last(size_t count) const;

private:
    std::deque<TimedWrite> writes_;
};

// All the details of one stale read. The report shows one for each site, and counts the others.
struct Example {
    enum class Kind { held, overwritten };

    Kind kind;
    Time time;
    uint64_t virtual_address;
    std::vector<uint8_t> loaded;
    std::vector<uint8_t> expected;
    // For `held`: the held write, and the overtaker that the program had read, if any.
    // For `overwritten`: the older write, which landed last, and the newer one that it replaced.
    Write write;
    std::optional<Write> overtaker;
    Snapshot snapshot;
    Timeline timeline;
};

struct SiteRecord {
    // The site has shown that it reads again until the data is there, so it is never suspected.
    bool polls = false;
    uint64_t count = 0;   // how many messages it has read stale
    Message last_counted; // so that many loads of one message count once
    size_t doubts = 0;    // how many are open
    std::optional<Example> example;
    // False once the example's doubt has been cleared. The next stale read then replaces it.
    bool example_is_valid = false;
    // False while each stale read was followed by this same site reading the next message. A retry
    // that came too late looks just like that, so it takes several to make a finding (step 6).
    bool certain = false;

    bool is_finding() const;

    void count_message(const Message& message) {
        count += last_counted != message ? 1 : 0;
        last_counted = message;
    }
};

using Sites = std::map<Site, SiteRecord>;

// memcpy and its like have several load instructions, and each is a site. This returns the nearby
// sites with the same caller that have an example, which the report can show for this site too.
std::vector<Sites::const_iterator> examples_of_same_call(const Sites& sites, const Site& site);

// Lines of JSON. The first has the timeline and "overflowed", and each later line is one finding,
// as docs/detector.md describes it. One document with all findings would be too big for QEMU's
// parser.
std::string to_json(const Sites& sites, const Timeline& timeline, bool out_of_sites);

} // namespace rdma_ro::detect
