// SPDX-License-Identifier: GPL-2.0-or-later
// Finds loads that returned old bytes, on which the program then relied. docs/detector.md states
// the rule. Like the rest of the core it does no I/O, and its owner serialises the calls.
#pragma once

#include <bitset>
#include <memory>
#include <set>
#include <unordered_map>

#include "detect/findings.h"

namespace rdma_ro::detect {

// Makes the loads from a page visible, at a cost to each.
class PageWatch {
public:
    virtual ~PageWatch() = default;
    virtual void watch(uint64_t page) = 0;
    virtual void unwatch(uint64_t page) = 0;
};

class Detector {
public:
    explicit Detector(PageWatch& watch) : watch_(watch) {}
    Detector(const Detector&) = delete;
    ~Detector();

    // As in Observer, with the place in RAM of each write that is to be watched.
    void issued(const Write& write, std::optional<uint64_t> address, Time now);
    void holding(const Write& write, uint64_t address, Bytes bytes);
    void landing(const Write& write, std::optional<uint64_t> address, Bytes bytes, bool overtakes,
                 Time now);
    // Starts to watch the page, so that the first load of the new bytes is seen.
    void expect_overtaker(uint64_t address);

    void loaded(const Load& load);
    // The queue pair is gone, so its buffers may be put to any other use.
    void settle(uint32_t qpn);
    void forget_held_writes();
    void forget_doubts();
    void forget_findings();

    // Counts what is still in doubt as found: no more reads are expected.
    std::string report() const;

private:
    // A write that is held, or that has landed ahead of one that still is.
    struct Tracked {
        Write write;
        uint64_t address;
        std::vector<uint8_t> bytes;
        bool landed;

        Range range() const { return Range::of(address, bytes); }
    };

    // One site's loads of old bytes of one write.
    struct Suspicion {
        Site site;
        Write write;
        Range range;
        std::unique_ptr<std::bitset<page_size>> bytes_read; // until the write lands
        size_t size = 0;
        bool relied_on = false;
        std::optional<Message> next_version; // the first to write these bytes afterwards

        bool landed() const { return !bytes_read; }
    };

    // Bytes that an older write took back from a newer one.
    struct Reversal {
        Tracked older;
        Tracked newer;
    };

    struct Page {
        std::vector<Tracked> writes;
        std::vector<Suspicion> suspicions;
        std::vector<Reversal> reversals;
        unsigned idle_loads = 0;

        bool idle() const { return writes.empty() && suspicions.empty() && reversals.empty(); }
    };

    Page& watched_page(uint64_t address);
    void note_new_version(Page& page, const Write& write, Range range);
    static void drop_reversals(Page& page, Range range);
    void note_landing(Page& page, const Tracked& tracked);
    void note_passing(const Write& write, uint64_t address, Bytes bytes, bool overtakes);
    void drop_passed_overtakers();

    void check_reversals(Page& page, const Load& load);
    void resolve_suspicions(Page& page, const Load& load);
    void suspect(Page& page, const Tracked& held, Range stale, const Load& load);
    void exonerate(const Site& site);
    void confirm(const Suspicion& suspicion, bool may_be_retry = false);
    void drop_example(const Site& site, SiteRecord& record);
    SiteRecord* record_of(const Site& site);
    bool may_add_example(const SiteRecord& record);
    Example example_of(Example::Kind kind, const Load& load, Range range,
                       const Tracked& wanted) const;

    template <typename Predicate>
    void drop_suspicions(Page& page, Predicate predicate) {
        suspicions_ -= std::erase_if(page.suspicions, [&](auto& suspicion) {
            const bool drops = predicate(suspicion);
            if (drops) {
                --sites_.at(suspicion.site).suspicions;
            }
            return drops;
        });
    }

    PageWatch& watch_;
    std::unordered_map<uint64_t, Page> pages_;
    std::map<uint64_t, uint64_t> held_; // both from serial to page
    std::map<uint64_t, uint64_t> overtakers_;
    // Of the overtakers that each address space has read. The kernel, 0, acts for all of them.
    std::map<uint64_t, Write> newest_seen_;
    size_t suspicions_ = 0;
    size_t examples_ = 0;
    Sites sites_;
    bool out_of_sites_ = false;
    Timeline timeline_;
    std::set<Site> open_timelines_;
};

} // namespace rdma_ro::detect
