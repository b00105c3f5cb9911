// SPDX-License-Identifier: GPL-2.0-or-later
// The pages of RAM whose loads the detector sees, and the writes that it knows of in each.
#pragma once

#include <list>
#include <unordered_map>

#include "detect/machine.h"
#include "detect/writer.h"

namespace rdma_ro::detect {

// Some bytes of one write that are held, or that have landed early.
struct Piece {
    Writer* writer;
    Write write;      // the whole of it
    uint64_t address; // of the whole
    Range range;
    Time due = never;
    Bytes held; // all the write's bytes, which the adapter keeps; empty once the piece has landed
    std::vector<uint8_t> landed; // the piece's own bytes, if an older write may yet change them
    bool was_asked_for = false;
    bool was_read = false; // since it landed

    bool is_held() const { return !held.empty(); }
    bool is_of(const Writer* other, uint64_t serial) const {
        return writer == other && write.serial == serial;
    }
    Write part() const { return write.part(range.begin - address, range.size()); }
    bool would_change(const Load& load) const {
        const Range both = range & load.range();
        return is_held() && !both.empty() &&
               !std::ranges::equal(both.in(address, held), both.in(load.address, load.value));
    }
};

// An older write has landed on a newer one, whose value is lost (row 6 of the litmus table).
struct Reversal {
    Writer* writer;
    Write older;
    Write newer;
    Range range; // the bytes that they share
    std::vector<uint8_t> older_bytes;
    std::vector<uint8_t> newer_bytes;
    Time due;
    Time steal_time; // the writer's, when the older write landed
    bool newer_was_read;
    // The first load of the older bytes, and how often it has been made.
    Site site;
    uint64_t address = 0;
    unsigned loads = 0;
};

// A strict write that has landed. Whoever reads it knows that all earlier writes have landed too.
struct Notice {
    Writer* writer;
    uint64_t serial;
    Range range;
};

struct StaleRead;

struct Page {
    std::vector<Piece> pieces; // oldest first
    std::vector<Reversal> reversals;
    std::vector<Notice> notices; // the last few, which do not keep the page watched
    std::vector<std::list<StaleRead>::iterator> reads; // oldest first

    bool is_bulk = false;   // its last write was a big one
    unsigned allowance = 0; // for loads while it is idle
    uint64_t last_load = 0;
    unsigned repeats = 0; // of that load

    bool is_idle() const { return pieces.empty() && reversals.empty() && reads.empty(); }
    // The write whose bytes a load should have returned, if it is still held.
    Piece* held_for(const Load& load);
    bool would_change(const Load& load) const;
    bool holds(const Writer* writer, uint64_t serial, Range range) const;
    bool knows(const Writer& writer, uint64_t serial) const;
    bool has_reversal(Range range) const;
    void drop_reversals(Range range);
    void land(Writer& writer, uint64_t serial, Range range, bool early);

private:
    std::vector<Piece>::iterator cut_out(std::vector<Piece>::iterator piece, Range range);
    void drop_older_landed(Range range, ptrdiff_t newest);
    void note_reversal(std::vector<Piece>::const_iterator older);
};

class Pages {
public:
    explicit Pages(Machine& machine) : machine_(machine) {}
    Pages(const Pages&) = delete;
    ~Pages();

    Page* find(uint64_t address);
    Page& watch(uint64_t address, size_t write_length);
    // The page may have become idle. Either call may end it.
    void release(uint64_t address, const Page& page);
    void charge_idle_load(uint64_t address, Page& page);

    template <typename Visit>
    void for_each(Visit visit) {
        for (auto& [number, page] : pages_) {
            visit(page);
        }
    }
    void unwatch_idle();

private:
    Page& add(uint64_t number);
    void unwatch(uint64_t address);

    Machine& machine_;
    std::unordered_map<uint64_t, Page> pages_;        // by page number
    std::vector<decltype(pages_)::node_type> spares_; // so that a stream allocates nothing
    size_t sweep_at_ = 0;
};

} // namespace rdma_ro::detect
