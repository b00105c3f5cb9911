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

// The latest writes, by serial.
class Timeline {
public:
    void issue(const Write& write, Time now);
    void land(uint64_t serial, Time now);
    const std::deque<TimedWrite>& writes() const { return writes_; }
    Timeline last(size_t count) const;

private:
    std::deque<TimedWrite> writes_;
};

// One stale read in full, to stand for all at its site.
struct Example {
    enum class Kind { held, overwritten };

    Kind kind;
    Time time;
    uint64_t virtual_address;
    std::vector<uint8_t> loaded;
    std::vector<uint8_t> expected;
    Write write;                    // held; or the older one, which landed last
    std::optional<Write> overtaker; // what the program had seen; or the newer one
    Snapshot snapshot;
    Timeline timeline;
};

struct SiteRecord {
    bool polls = false; // it has shown that it reads again, so it is never suspected
    uint64_t count = 0; // of messages
    Message last_counted;
    size_t suspicions = 0; // that are still open
    std::optional<Example> example;
    bool example_stands = false; // else the next suspicion replaces it

    // Not so if the site always went on to read the next version, as a retry may have to.
    bool certain = false;

    bool is_finding() const;

    void count_in(const Message& message) {
        count += last_counted != message ? 1 : 0;
        last_counted = message;
    }
};

using Sites = std::map<Site, SiteRecord>;

// Other instructions of the same call, as of memcpy, whose examples can stand for this site too.
std::vector<Sites::const_iterator> siblings_with_examples(const Sites& sites, const Site& site);

// docs/detector.md has the format. It comes as lines of JSON, the first with all but the findings
// and then one for each, because QEMU cannot parse them all at once.
std::string to_json(const Sites& sites, const Timeline& timeline, bool out_of_sites);

} // namespace rdma_ro::detect
