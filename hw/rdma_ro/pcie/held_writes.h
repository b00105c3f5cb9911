// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <list>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/environment.h"

namespace rdma_ro::pcie {

// The terms on which a write is held.
struct Hold {
    Time due = 0;      // when it lands at the latest
    uint64_t rank = 0; // see MessageTiming::rank
    // The other fields are for landing on demand.
    Time since = 0;
    bool buffered = false;        // it is still in the adapter, and has not been issued
    bool settles = false;         // see MessageTiming::data_delay
    bool send_completion = false; // it is the CQE of a send WQE
};

// The one queue of writes that have not landed (rule 7). It alone decides the order of landing: a
// strict write lands after all earlier writes, and a relaxed one whenever its time comes (rule 1,
// PCIe 2.4.1 A2a and A2b).
//
// The newest writes may be "buffered": the adapter has their data, and has yet to issue them. A
// write is issued, with all before it, at the latest when any of it lands.
class HeldWrites {
public:
    struct Limits {
        size_t bytes;
        size_t writes;
    };
    static constexpr Limits timed_limits{1 << 20, 4096};
    static constexpr Limits on_demand_limits{64 << 20, 1 << 17};
    // A benchmark writes one buffer again and again, and never reads it. To hold all those versions
    // would show nothing more, and would fill the host's caches.
    static constexpr Limits page_limits{4 * page_size, 64};

    struct Entry {
        Write write;
        Hold hold;
        std::vector<uint8_t> bytes;
        std::vector<bool> landed; // by granule; empty until a part of it lands
    };
    using Position = std::list<Entry>::iterator;

    HeldWrites(Environment& environment, Bus& bus) : environment_(environment), bus_(bus) {}
    HeldWrites(const HeldWrites&) = delete;

    bool empty() const { return queue_.empty(); }
    size_t size() const { return queue_.size(); }
    const Write& oldest() const { return queue_.front().write; }
    bool has_buffered() const { return first_buffered_ != queue_.end(); }
    bool has_issued() const { return first_buffered_ != queue_.begin(); }
    bool has_interrupt() const {
        return !empty() && last_interrupt_ >= std::optional(oldest().serial);
    }
    bool has_room(size_t bytes) const {
        const Limits& limits = environment_.on_demand() ? on_demand_limits : timed_limits;
        return queue_.size() < limits.writes && bytes_ + bytes <= limits.bytes;
    }
    Time next_due() const { return next_due_; }
    bool has_write_to(uint64_t address) const;

    void hold(const Write& write, Bytes bytes, const Hold& hold);
    void issue_buffered();
    // Issues and lands a write that was never held, ahead of all that are.
    void pass(const Write& write, Bytes bytes);
    void land_due(Time time);
    // Lands the writes that a strict write may not pass.
    void push_out();
    void lose_all();

    // The next four are for landing on demand.

    // The writes that have yet to land some of these bytes, oldest first.
    std::vector<Position> writes_to(uint64_t address, size_t length) const;
    // Lands those bytes of the writes that writes_to() gave, and as little else as the rules allow.
    void land_asked(const std::vector<Position>& writes, uint64_t address, size_t length);
    void land_issued();
    void land_oldest() { land_whole(queue_.begin()); }

    // Throws a Violation unless the queue is in the order of issue, and its totals are right.
    void check_invariants() const;

private:
    // Some bytes of one write that are about to land.
    struct Piece {
        uint64_t rank;
        Position entry;
        size_t from;
        size_t to;
        bool asked;
    };

    struct Page {
        std::vector<Position> writes;
        size_t bytes = 0;
    };

    // Whether a later strict write must wait for this one. Only a broken root complex lets it pass.
    bool bars_strict(const Entry& entry) const {
        return !entry.write.relaxed || !environment_.settings.broken_root_complex;
    }
    size_t granule_size(const Entry& entry) const;
    size_t granule_of(const Entry& entry, size_t offset) const;
    size_t offset_of(const Entry& entry, size_t granule) const;
    void issue_through(uint64_t serial);

    uint64_t choose(Time time, uint64_t pushed, Position end);
    void land_chosen();
    void land_whole(Position entry);
    void land_piece(const Piece& piece);
    void land(const Write& write, Bytes bytes, bool overtakes, bool asked);
    bool overtakes_program(const Write& write) const;

    void add_to_page(Position entry);
    void remove(Position entry);

    Environment& environment_;
    Bus& bus_;
    std::list<Entry> queue_;
    Position first_buffered_ = queue_.end();
    std::list<Entry> spare_; // so that holding allocates nothing
    std::vector<Piece> chosen_;
    std::unordered_map<uint64_t, Page> pages_; // by bus page; only on demand
    std::optional<uint64_t> last_interrupt_;   // its serial
    size_t bytes_ = 0;
    Time next_due_ = never;
};

} // namespace rdma_ro::pcie
