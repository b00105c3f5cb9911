// SPDX-License-Identifier: GPL-2.0-or-later
#include "checker/checker.h"

#include <deque>
#include <map>
#include <optional>

namespace rdma_ro::checker {
namespace {

constexpr uint64_t word = 8;

uint64_t end_of(const Write& write) {
    return write.address + write.length;
}

bool contains(const Write& whole, const Write& part) {
    return whole.serial == part.serial && whole.kind == part.kind &&
           whole.relaxed == part.relaxed && whole.address <= part.address &&
           end_of(part) <= end_of(whole);
}

bool same(const Write& a, const Write& b) {
    return contains(a, b) && a.length == b.length;
}

class Judge {
public:
    void hear(const Event& event) {
        event_ = &event;
        if (!std::holds_alternative<Landed>(event.fact) &&
            !std::holds_alternative<Stored>(event.fact) &&
            !std::holds_alternative<Interrupted>(event.fact)) {
            require_bus_agrees();
        }
        std::visit([this](const auto& fact) { on(fact); }, event.fact);
    }

    std::vector<Violation> violations;

private:
    struct Held {
        Write write;
        Time since;
        bool fences = false;                 // the store of an ordered atomic
        std::map<uint64_t, uint64_t> landed; // the end of each part, by its start
        uint64_t bytes_landed = 0;
    };

    // A range of memory, or with length 0 an interrupt vector.
    using Access = std::pair<uint64_t, uint64_t>;

    void require(bool holds, int rule, const char* complaint) {
        if (!holds) {
            violations.push_back({rule, to_text(*event_) + ": " + complaint});
        }
    }

    const Target* target_at(uint64_t address) const {
        const auto found = targets_.upper_bound(address);
        return found != targets_.end() && found->second.address <= address ? &found->second
                                                                           : nullptr;
    }

    bool may_relax(const Target& target) const {
        return config_.relaxed_ordering && (target.relaxed_key || config_.all_keys_relaxed);
    }

    bool is_relaxed_atomic(const Target* target) const {
        return target != nullptr && target->use == Target::Use::atomic && config_.relaxed_atomics &&
               may_relax(*target);
    }

    void on(const Buffered& buffered) {
        require(config_.on_demand && config_.loopback && config_.may_reorder, false_report,
                "only loopback traffic that lands on demand waits in the adapter");
        buffered_.push_back({buffered.write, event_->time});
    }

    // The time since which the adapter has had the write.
    Time leave_buffer(const Write& write) {
        if (buffered_.empty()) {
            return event_->time;
        }
        const bool is_next = same(buffered_.front().write, write);
        require(is_next, 7, "issued ahead of a buffered write");
        const Time since = is_next ? buffered_.front().since : event_->time;
        std::erase_if(buffered_, [&](const Held& held) { return same(held.write, write); });
        return since;
    }

    void on(const Issued& issued) {
        const Write& write = issued.write;
        require(!previous_ || write.serial > previous_->serial, false_report, "serial must rise");
        require(!config_.dead || !buffered_.empty(), false_report, "a dead adapter wrote");
        const Target* target =
            write.kind == Write::Kind::interrupt ? nullptr : target_at(write.address);
        if (target == nullptr) {
            require(write.kind != Write::Kind::payload, 3, "payload that no key asked for");
            require(!write.relaxed, 5, "a control write carries RO");
        } else if (target->use == Target::Use::data) {
            judge_data(write, *target);
        } else {
            judge_atomic(write, *target);
        }
        const bool fences =
            target != nullptr && target->use == Target::Use::atomic && !is_relaxed_atomic(target);
        held_.insert({write.serial, {write, leave_buffer(write), fences}});
        previous_ = write;
    }

    void judge_data(const Write& write, const Target& target) {
        require(!write.relaxed || may_relax(target), 3, "RO without the key or the enable bit");
        const uint64_t end = end_of(write);
        const uint64_t target_end = target.address + target.length;
        require(end <= target_end, 8, "not split at a packet, scatter entry or page");

        const uint64_t unit = write.relaxed ? config_.granule : word;
        const bool starts_target = write.address == target.address;
        require((starts_target || write.address % unit == 0) &&
                    (end >= target_end || end % unit == 0),
                8, "cuts a granule or a word");
        if (!write.relaxed && !starts_target && write.address % config_.max_payload != 0) {
            require(previous_ && end_of(*previous_) == write.address, 8,
                    "the bytes of a strict TLP must rise");
        }
    }

    void judge_atomic(const Write& write, const Target& target) {
        require(write.address == target.address && write.length == word, 8, "a torn atomic");
        require(!write.relaxed || is_relaxed_atomic(&target),
                target.use == Target::Use::atomic ? 12 : 5, "an atomic store carries RO");
    }

    // Null unless all of the part is still held.
    Held* holder_of(const Write& part) {
        const auto found = held_.find(part.serial);
        if (found == held_.end()) {
            return nullptr;
        }
        Held& held = found->second;
        const auto next = held.landed.lower_bound(end_of(part));
        const bool is_new = next == held.landed.begin() || std::prev(next)->second <= part.address;
        return is_new && contains(held.write, part) && (config_.on_demand || same(held.write, part))
                   ? &held
                   : nullptr;
    }

    // Whether earlier bytes of the same write are still held.
    static bool passes_its_own(const Held& held, const Write& part) {
        uint64_t before = 0;
        for (const auto& [start, end] : held.landed) {
            before += start < part.address ? end - start : 0;
        }
        return held.write.address + before < part.address;
    }

    void judge_part(const Write& whole, const Write& part) {
        const uint64_t unit = whole.relaxed ? config_.granule : word;
        require((part.address == whole.address || part.address % unit == 0) &&
                    (end_of(part) == end_of(whole) || end_of(part) % unit == 0),
                8, "lands part of a granule or of a word");
        const Target* target = target_at(whole.address);
        require(same(whole, part) || target == nullptr || target->use == Target::Use::data, 8,
                "a torn atomic");
    }

    void on(const Landed& landed) {
        const Write& write = landed.write;
        append(claimed_, {write.address, write.kind == Write::Kind::interrupt ? 0 : write.length});
        Held* held = holder_of(write);
        require(held != nullptr, false_report, "no such write is held");
        if (held == nullptr) {
            return;
        }
        const auto own = held_.find(write.serial);
        const bool passed_others = own != held_.begin(), passed_own = passes_its_own(*held, write);
        const Time waited = event_->time - held->since;
        judge_part(held->write, write);
        require(landed.overtook == (passed_others || passed_own), false_report,
                "wrong about overtaking");
        require(write.relaxed || !passed_others, 1, "a strict write passed an earlier write");
        require(write.relaxed || !passed_own, 8, "the bytes of a strict write must rise");
        require(std::none_of(held_.begin(), own, [](auto& e) { return e.second.fences; }), 12,
                "passed the store of an atomic");
        require(waited <= (config_.on_demand ? config_.patience : 10 * config_.hold_time), 10,
                "held for too long");
        require(config_.may_reorder || (!passed_others && waited == 0), strict_profile,
                "reordered or delayed");

        held->landed[write.address] = end_of(write);
        if ((held->bytes_landed += write.length) == held->write.length) {
            held_.erase(own);
        }
    }

    void on(const Lost& lost) {
        const auto entry = held_.extract(lost.write.serial);
        require(!entry.empty() && same(entry.mapped().write, lost.write), false_report,
                "no such write is held");
        require(config_.dead, 9, "a living adapter dropped a write");
    }

    void on(const Stored& stored) { on_bus({stored.address, stored.length}); }
    void on(const Interrupted& interrupted) { on_bus({interrupted.vector, 0}); }

    void on_bus(Access access) {
        require(config_.bus_master, 9, "the bus drops this, for Bus Master Enable is clear");
        require(!config_.dead, false_report, "a dead adapter wrote");
        append(seen_, access);
    }

    // Rising stores that adjoin count as one, so a write may reach the bus in steps.
    static void append(std::vector<Access>& list, Access access) {
        if (!list.empty() && access.second != 0 &&
            list.back().first + list.back().second == access.first) {
            list.back().second += access.second;
        } else {
            list.push_back(access);
        }
    }

    void require_bus_agrees() {
        require(claimed_ == seen_, false_report, "before this, landings and stores differ");
        claimed_.clear();
        seen_.clear();
    }

    void on(const Fetched& fetched) {
        // A relaxed atomic reads and writes in one TLP, which passes others as a write would.
        const Target* target = target_at(fetched.address);
        require(held_.empty() || is_relaxed_atomic(target), 6, "a device read passed a write");
        // Which other reads may pass a buffered write depends on the work requests.
        require(buffered_.empty() || target == nullptr || target->use != Target::Use::atomic ||
                    is_relaxed_atomic(target),
                12, "an atomic passed a buffered write");
    }

    bool is_drained() const { return held_.empty() && buffered_.empty(); }

    void on(const Answered&) { require(is_drained(), 6, "a CPU's read passed a write"); }
    void on(const Stopped&) { require(is_drained(), 9, "a write never landed"); }
    void on(const Configured& config) { config_ = config; }
    void on(const Target& target) { targets_[target.address + target.length] = target; }

    const Event* event_ = nullptr;
    Configured config_;
    std::map<uint64_t, Target> targets_; // by end address
    std::map<uint64_t, Held> held_;      // by serial
    std::deque<Held> buffered_;
    std::optional<Write> previous_;
    std::vector<Access> claimed_;
    std::vector<Access> seen_;
};

} // namespace

std::vector<Violation> check(const Record& record) {
    Judge judge;
    for (const Event& event : record) {
        judge.hear(event);
    }
    if (!record.empty()) {
        judge.hear({record.back().time, Stopped{}});
    }
    return std::move(judge.violations);
}

} // namespace rdma_ro::checker
