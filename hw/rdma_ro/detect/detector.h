// SPDX-License-Identifier: GPL-2.0-or-later
// Finds stale reads: loads that returned old bytes, on which the program then relied.
// docs/detector.md states the rule, and the step numbers in this folder are those of its list.
//
// A write is "held" from when the device issues it until it "lands", which is when a CPU can see
// it. An "overtaker" is a write that has landed while an earlier one is still held. A "site" is one
// load instruction in one process. A "doubt" is a site's loads of old bytes of one write, while it
// is not yet known whether the program will read those bytes again.
//
// For example, a WRITE of 1024 bytes arrives. Its last 64 bytes land, and the first 960 are held.
//   1. The program polls the last byte and sees the new value: it has read an overtaker.
//   2. It loads the first byte and gets the old value. That opens a doubt, which is "relied on"
//      because of 1.
//   3. The 960 bytes land.
//   4. If the program now loads the first byte again, it was only retrying, and the doubt is
//      dropped. If it does so only after the next WRITE to that byte, or never, it has used the old
//      value, and the doubt becomes a finding.
//
// Like the rest of the core, the detector does no I/O. Its owner serialises the calls.
#pragma once

#include <bitset>
#include <memory>
#include <set>
#include <unordered_map>

#include "detect/findings.h"

namespace rdma_ro::detect {

// Chooses the pages whose loads reach Detector::loaded(). Each load from such a page is slow.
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

    // The events of Observer. `address` is the write's offset in RAM, or empty if it is not to be
    // watched. Neither a write nor a load may cross a page boundary.
    void issued(const Write& write, std::optional<uint64_t> address, Time now);
    void holding(const Write& write, uint64_t address, Bytes bytes);
    void landing(const Write& write, std::optional<uint64_t> address, Bytes bytes, bool overtakes,
                 Time now);
    // Called before an overtaker lands. It starts to watch the page, so that even the first load of
    // the new bytes is seen.
    void expect_overtaker(uint64_t address);

    void loaded(const Load& load);
    // Ends the doubts about this queue pair's writes, and counts those that were relied on. Its
    // buffers may now be put to other uses, so a later load from them is no retry.
    void queue_pair_destroyed(uint32_t qpn);
    // The held writes are lost, and will never land.
    void forget_held_writes();
    // Drops what is still undecided, and keeps the findings.
    void forget_doubts();
    void forget_findings();

    // The findings, as to_json() formats them. Open doubts that were relied on count as findings,
    // because a report is made when the program has ended and can read nothing again.
    std::string report() const;

private:
    // A write that is held, or that has landed ahead of one that still is.
    struct TrackedWrite {
        Write write;
        uint64_t address;
        std::vector<uint8_t> bytes;
        bool landed;

        Range range() const { return Range::of(address, bytes); }
    };

    // One site's loads of old bytes of one write.
    struct Doubt {
        Site site;
        Write write;
        Range range; // from the lowest stale byte that was loaded to the highest
        std::unique_ptr<std::bitset<page_size>> bytes_read; // null once the write has landed
        size_t size = 0;                                    // how many stale bytes were loaded
        bool relied_on = false;                             // step 2
        std::optional<Message> next_version; // the next message that wrote these bytes

        bool landed() const { return !bytes_read; }
    };

    // Two writes to the same bytes landed in reverse order, so the older value stays in memory
    // (row 6 of the litmus table). Both are cut down to the bytes that they share.
    struct ReversedOverwrite {
        TrackedWrite older;
        TrackedWrite newer;
    };

    struct Page {
        std::vector<TrackedWrite> writes;
        std::vector<Doubt> doubts;
        std::vector<ReversedOverwrite> reversed_overwrites;
        unsigned idle_loads = 0; // since the page last had anything to track

        bool idle() const {
            return writes.empty() && doubts.empty() && reversed_overwrites.empty();
        }
    };

    Page& watched_page(uint64_t address);
    void note_new_version(Page& page, const Write& write, Range range);
    static void drop_reversed_overwrites(Page& page, Range range);
    void note_landing(Page& page, const TrackedWrite& tracked);
    void note_immediate_landing(const Write& write, uint64_t address, Bytes bytes, bool overtakes);
    void drop_finished_overtakers();

    void check_reversed_overwrites(Page& page, const Load& load);
    void resolve_doubts(Page& page, const Load& load);
    void note_stale_load(Page& page, const TrackedWrite& held, Range stale, const Load& load);
    void mark_as_polling(const Site& site);
    void count_as_finding(const Doubt& doubt, bool may_be_retry = false);
    void drop_example(const Site& site, SiteRecord& record);
    SiteRecord* record_of(const Site& site);
    bool may_add_example(const SiteRecord& record);
    Example example_of(Example::Kind kind, const Load& load, Range range,
                       const TrackedWrite& wanted) const;

    template <typename Predicate>
    void drop_doubts(Page& page, Predicate predicate) {
        doubts_ -= std::erase_if(page.doubts, [&](auto& doubt) {
            const bool drops = predicate(doubt);
            if (drops) {
                --sites_.at(doubt.site).doubts;
            }
            return drops;
        });
    }

    PageWatch& watch_;
    std::unordered_map<uint64_t, Page> pages_; // the watched pages, by page number
    // These two map the serial of each tracked write to its page number.
    std::map<uint64_t, uint64_t> held_;
    std::map<uint64_t, uint64_t> overtakers_;
    // The newest overtaker whose new bytes each address space has loaded. The kernel's entry, 0,
    // covers the loads of every process, since the kernel works on their behalf.
    std::map<uint64_t, Write> newest_overtaker_read_;
    size_t doubts_ = 0;   // how many are open, on all pages
    size_t examples_ = 0; // how many sites have one
    Sites sites_;
    bool out_of_sites_ = false; // a site was ignored for lack of room
    Timeline timeline_;
    // The sites whose example's timeline may have writes that are still held.
    std::set<Site> open_timelines_;
};

} // namespace rdma_ro::detect
