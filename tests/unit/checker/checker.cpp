// SPDX-License-Identifier: GPL-2.0-or-later
#include "checker/checker.h"

#include <map>
#include <optional>

namespace rdma_ro::checker {
namespace {

constexpr uint64_t word = 8;

bool same(const Write& a, const Write& b) {
    return a.serial == b.serial && a.address == b.address && a.length == b.length &&
           a.kind == b.kind && a.relaxed == b.relaxed;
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
        Time issued;
        bool fences; // the store of an ordered atomic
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

    void on(const Issued& issued) {
        const Write& write = issued.write;
        require(!previous_ || write.serial > previous_->serial, false_report, "serial must rise");
        require(!config_.dead, false_report, "a dead adapter wrote");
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
        held_.insert({write.serial, {write, event_->time, fences}});
        previous_ = write;
    }

    void judge_data(const Write& write, const Target& target) {
        require(!write.relaxed || may_relax(target), 3, "RO without the key or the enable bit");
        const uint64_t end = write.address + write.length;
        const uint64_t target_end = target.address + target.length;
        require(end <= target_end, 8, "not split at a packet, scatter entry or page");

        const uint64_t unit = write.relaxed ? config_.granule : word;
        const bool starts_target = write.address == target.address;
        require((starts_target || write.address % unit == 0) &&
                    (end >= target_end || end % unit == 0),
                8, "cuts a granule or a word");
        if (!write.relaxed && !starts_target && write.address % config_.max_payload != 0) {
            require(previous_ && previous_->address + previous_->length == write.address, 8,
                    "the bytes of a strict TLP must rise");
        }
    }

    void judge_atomic(const Write& write, const Target& target) {
        require(write.address == target.address && write.length == word, 8, "a torn atomic");
        require(!write.relaxed || is_relaxed_atomic(&target),
                target.use == Target::Use::atomic ? 12 : 5, "an atomic store carries RO");
    }

    std::optional<Held> take(const Write& write) {
        const auto entry = held_.extract(write.serial);
        const bool known = !entry.empty() && same(entry.mapped().write, write);
        require(known, false_report, "no such write is held");
        return known ? std::optional(entry.mapped()) : std::nullopt;
    }

    void on(const Landed& landed) {
        const Write& write = landed.write;
        append(claimed_, {write.address, write.kind == Write::Kind::interrupt ? 0 : write.length});
        const std::optional<Held> held = take(write);
        if (!held) {
            return;
        }
        const auto later = held_.lower_bound(write.serial);
        const bool overtook = later != held_.begin();
        const Time waited = event_->time - held->issued;
        require(landed.overtook == overtook, false_report, "wrong about overtaking");
        require(write.relaxed || !overtook, 1, "a strict write passed an earlier write");
        require(std::none_of(held_.begin(), later, [](auto& e) { return e.second.fences; }), 12,
                "passed the store of an atomic");
        require(waited <= 10 * config_.hold_time, 10, "held for over ten hold times");
        require(config_.may_reorder || (!overtook && waited == 0), strict_profile,
                "reordered or delayed");
    }

    void on(const Lost& lost) {
        take(lost.write);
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
        require(held_.empty() || is_relaxed_atomic(target_at(fetched.address)), 6,
                "a device read passed a write");
    }

    void on(const Answered&) { require(held_.empty(), 6, "a CPU's read passed a write"); }
    void on(const Stopped&) { require(held_.empty(), 9, "a write never landed"); }
    void on(const Configured& config) { config_ = config; }
    void on(const Target& target) { targets_[target.address + target.length] = target; }

    const Event* event_ = nullptr;
    Configured config_;
    std::map<uint64_t, Target> targets_; // by end address
    std::map<uint64_t, Held> held_;      // by serial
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
