// SPDX-License-Identifier: GPL-2.0-or-later
// What each site has shown of its habits, and the examples of its stale reads.
#pragma once

#include <unordered_map>

#include "detect/machine.h"
#include "detect/verdicts.h"
#include "detect/writer.h"

namespace rdma_ro::detect {

struct SiteRecord {
    Site site;
    // By virtual page, the words that it has read again after a stale read. One helper function may
    // serve both the poll and the read, so the site alone says too little.
    std::unordered_map<uint64_t, Words> polled;
    bool polls_everywhere = false; // there was no room to say where
    bool skips = false;            // it has left a message unread that its process was told of
    size_t open_reads = 0;
    // It has begun to read this message again. What that lands is no word of the next one.
    Message last_retried;
    std::weak_ptr<Example> last_example;
    std::shared_ptr<void> ticket; // see Example::tickets

    bool polls() const { return polls_everywhere || !polled.empty(); }
    // Those of the place's words that it does not poll.
    Words unpolled(const Place& place) const;
};

class Sites {
public:
    explicit Sites(const Machine& machine) : machine_(machine) {}

    // A record that has no open reads may end at the next call.
    SiteRecord& record_of(const Site& site);
    void note_poll(SiteRecord& record, const Place& place);
    // Adds the CPU's state and the timeline to a draft, or returns an earlier example that will do
    // as well. Null if there is no room.
    std::shared_ptr<const Example> example_for(SiteRecord& record, Example draft, const Cpu& cpu,
                                               Writer& writer);
    void clear();

    Verdicts verdicts;

private:
    std::shared_ptr<const Example> earlier_example(const SiteRecord& record,
                                                   const Example& draft) const;
    size_t examples() const { return static_cast<size_t>(ticket_.use_count()) - 1; }

    const Machine& machine_;
    std::map<Site, SiteRecord> records_;
    size_t polled_pages_ = 0;
    std::weak_ptr<Example> last_example_;
    std::shared_ptr<void> ticket_ = std::make_shared<char>();
};

} // namespace rdma_ro::detect
