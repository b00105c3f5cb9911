// SPDX-License-Identifier: GPL-2.0-or-later
// Loads of held bytes, from the load until it is known whether the program relied on it.
#pragma once

#include <functional>

#include "detect/pages.h"
#include "detect/sites.h"

namespace rdma_ro::detect {

// One site's loads of one write, in one thread, while it was held.
struct StaleRead {
    SiteRecord* site;
    uint64_t thread;
    Page* page;
    Writer* writer;
    Write write;
    Range written; // all of the write
    Range range;   // from the lowest byte that was loaded to the highest

    std::bitset<page_size> starts; // where its loads began
    uint64_t last_start = 0;       // 0 once that load has been repeated
    // A fault excuses one repeat, since a poller may seem to fault every time.
    uint64_t excused_start = 0;
    // The words that no retry has covered, and those of them that nobody has read since they
    // landed. They are words that the write changes, unless it changes none that were loaded.
    Place place;
    Words unread;
    size_t changed_bytes = 0;

    Told told = Told::nothing;
    bool told_by_its_queue_pair = false;
    bool is_suspect = false; // it may become a verdict
    std::shared_ptr<const Example> example;

    bool was_retried = false;     // in part, when it was already more than a poll
    bool was_rewritten = false;   // a later message has been sent to some of its bytes
    std::optional<Write> refresh; // the last that was sent to just the bytes of this write
    bool was_outrun = false;      // the process was never told of one of those
    bool was_skipped = false;     // it was, and did not read it
};

class StaleReads {
public:
    enum class Look : uint8_t {
        first,   // the site has not loaded any of the held write before
        further, // it has, but not from this address
        again,   // it has come back to bytes that are still held
    };

    explicit StaleReads(Sites& sites) : sites_(sites) {}

    // Settles what a load says about earlier ones. `held` is Page::held_for() the load. A second
    // call for one load changes nothing.
    Look revisit(Page& page, const Load& load, const Piece* held);
    // For a load of held payload, unless the site has come back to it.
    void add(Page& page, const Load& load, const Piece& held);
    // For a load of other bytes.
    void note_clean(const Load& load);

    static void note_new_write(Page& page, const Write& write, Range range);
    void forget_threads() { vector_ends_ = decltype(vector_ends_)(); }
    void note_landing(Page& page, const Writer& writer, uint64_t serial);

    // Ends some reads, which the program can no longer repeat. If it could, but the detector would
    // not see that, `excuse` turns their findings into doubts.
    void conclude(const std::function<bool(const StaleRead&)>& which,
                  Grade excuse = Grade::finding);
    // The verdicts, if all reads ended now.
    Verdicts final_verdicts() const;

private:
    using Position = std::list<StaleRead>::iterator;

    void note_retry(Page& page, StaleRead& read, const Load& load, bool is_held);
    StaleRead& open(Page& page, const Load& load, const Piece& held);
    bool is_overshoot(const Load& load, const Piece& held);
    void take_example(StaleRead& read, const Load& load, const Piece& held);
    void end_if_settled(Position read);
    void evict(Position read);
    void end(Position read, Grade excuse = Grade::finding);

    Sites& sites_;
    std::list<StaleRead> reads_; // in the order in which they would make room
    // By thread, where its last load ended, if that was a vector load and was not stale.
    std::unordered_map<uint64_t, uint64_t> vector_ends_;
};

} // namespace rdma_ro::detect
