// SPDX-License-Identifier: GPL-2.0-or-later
#include "watched_guest.h"

#include <nlohmann/json.hpp>
#include <sstream>

// AddressSanitizer's count. GCC has the function, but no header for it.
extern "C" size_t __sanitizer_get_current_allocated_bytes();

namespace rdma_ro::fuzz {
namespace {

// What the detector may allocate once all writes have landed. Nothing is allowed for each write, or
// for a load that is not stale, so a program that has no bug can run for ever.
constexpr size_t bytes_when_cleared = 4 << 10;
constexpr size_t bytes_for_any_traffic = 2 << 20;
constexpr size_t bytes_per_site = 80 << 10; // a stack and a timeline
constexpr size_t bytes_per_stale_load = 1 << 10;

// docs/detector.md promises to leave a page alone after so many.
constexpr unsigned quiet_loads = 512;

WatchedGuest& guest_of(void* opaque) {
    return *static_cast<WatchedGuest*>(opaque);
}

const WatchedGuest::Cpu& cpu_of(void* cpu) {
    return *static_cast<WatchedGuest::Cpu*>(cpu);
}

// The timeline is most of a report, and parsing it would only slow the fuzzer down.
nlohmann::json parse_without_timeline(std::string line) {
    constexpr std::string_view start = R"("timeline":[)";
    if (const size_t found = line.find(start); found != std::string::npos) {
        const size_t first = found + start.size();
        line.erase(first, line.find(']', first) - first);
    }
    return nlohmann::json::parse(line);
}

} // namespace

const RdmaRoDetectorOps WatchedGuest::ops{
    .lock = [](void* opaque) { guest_of(opaque).set_locked(true); },
    .unlock = [](void* opaque) { guest_of(opaque).set_locked(false); },
    .now = [] { return now; },
    .translate =
        [](void* opaque, uint64_t bus_address, uint64_t* address) {
            const std::optional<size_t> offset = guest_of(opaque).translate(bus_address);
            *address = guest_of(opaque).first_page_ * page_size + offset.value_or(0);
            return offset.has_value();
        },
    .watch = [](void* opaque, uint64_t page, bool on) { guest_of(opaque).set_watched(page, on); },
    .site = [](void* cpu) { return cpu_of(cpu).site; },
    .registers = [](void* cpu, uint64_t* into) { std::fill_n(into, 16, cpu_of(cpu).site.pc); },
    .stack = [](void* cpu, uint8_t*,
                size_t size) { return std::min(size, cpu_of(cpu).stack_size); },
};

WatchedGuest::WatchedGuest(uint64_t first_page, DetectorTally& tally)
    : first_page_(first_page), tally_(tally),
      detector_(std::make_unique<detect::Attachment>(ops, this)) {
    now = 0;
}

void WatchedGuest::expect(bool condition, const char* defect) {
    if (!condition && defect_ == nullptr) {
        defect_ = defect;
    }
}

void WatchedGuest::set_locked(bool locked) {
    expect(std::exchange(locked_, locked) != locked, "the lock was taken or released twice");
}

void WatchedGuest::set_watched(uint64_t page, bool on) {
    expect(locked_, "a watch changed without the lock");
    expect(page - first_page_ < pages, "a page outside the RAM was watched");
    auto watched = watched_[(page - first_page_) % pages];
    expect(watched != on, "a page was watched or unwatched twice");
    watched = on;
}

std::optional<size_t> WatchedGuest::translate(uint64_t bus_address) const {
    const size_t page = iommu[bus_address / page_size % pages];
    return page == unmapped ? std::nullopt
                            : std::optional(page * page_size + bus_address % page_size);
}

bool WatchedGuest::write(uint64_t address, Bytes bytes) {
    expect(locked_, "a load could come between the notice of a landing and its bytes");
    const std::optional<size_t> offset = translate(address);
    if (offset) {
        std::ranges::copy(bytes, &ram_[*offset]);
    }
    return offset.has_value();
}

void WatchedGuest::holding(const Write& write, Bytes bytes) {
    if (const std::optional<size_t> offset = translate(write.address)) {
        held_.push_back({write.serial, *offset, bytes.size()});
        holds_[write.serial] = {held_.back(), stale_load_count_};
    }
    detector_->holding(write, bytes);
}

// If the IOMMU changes while a write is held, the write counts where it was first mapped.
void WatchedGuest::landing(const Write& write, Bytes bytes, bool overtakes) {
    if (const auto held = std::ranges::find(held_, write.serial, &Placed::serial);
        held != held_.end()) {
        if (std::ranges::any_of(overtakers_, [&](const Placed& other) {
                return other.serial > write.serial && other.overlaps(*held);
            })) {
            overwritten_.push_back(*held);
            holds_.at(write.serial).overwrote_newer = true;
        }
        holds_.at(write.serial).end = stale_load_count_;
        overtakers_.push_back(*held);
        held_.erase(held);
    } else if (const std::optional<size_t> offset = translate(write.address)) {
        overtakers_.push_back({write.serial, *offset, bytes.size()});
    }
    if (held_.empty()) {
        overtakers_.clear();
    }
    detector_->landing(write, bytes, overtakes);
}

void WatchedGuest::lost(const Write& write) {
    ++tally_.lost_writes;
    for (const Placed& held : std::exchange(held_, {})) {
        holds_.at(held.serial).end = stale_load_count_;
    }
    detector_->lost(write);
}

void WatchedGuest::load(Cpu cpu, size_t offset, size_t size) {
    const auto is_loaded = [&](const Placed& write) { return write.overlaps({0, offset, size}); };
    if (std::ranges::any_of(held_, is_loaded) || std::ranges::any_of(overwritten_, is_loaded)) {
        stale_loads_[{cpu.site.address_space, cpu.site.pc, cpu.site.caller}].push_back(
            {stale_load_count_++, offset, size});
        ++tally_.stale_loads;
    }
    // A detector also gets the loads from pages that only another adapter's detector watches.
    const Bytes page = Bytes(ram_).subspan(offset - offset % page_size, page_size);
    set_locked(true);
    detector_->loaded(&cpu, first_page_ * page_size + offset,
                      cpu.virtual_page * page_size + offset % page_size,
                      page.subspan(offset % page_size, size), page);
    set_locked(false);
}

void WatchedGuest::store(size_t offset, size_t size, uint8_t value) {
    std::fill_n(&ram_[offset], size, value);
}

// Whether the site loaded bytes of that write: while it was held, or else after it had replaced the
// bytes of a newer one.
bool WatchedGuest::loaded_stale(const std::array<uint64_t, 3>& site, uint64_t serial,
                                bool while_held) const {
    if (!stale_loads_.contains(site) || !holds_.contains(serial)) {
        return false;
    }
    const Hold& hold = holds_.at(serial);
    return std::ranges::any_of(stale_loads_.at(site), [&](const Placed& load) {
        return load.overlaps(hold.write) &&
               (while_held ? load.serial >= hold.begin && load.serial < hold.end
                           : load.serial >= hold.end && hold.overwrote_newer);
    });
}

void WatchedGuest::check_finding(const std::string& line) {
    const nlohmann::json finding = parse_without_timeline(line);
    const nlohmann::json& load = finding.at("load");
    const bool held = finding.at("kind") == "held";
    expect(loaded_stale({load.at("address_space"), load.at("pc"), load.at("caller")},
                        finding.at("write").at("serial"), held),
           "a finding's site loaded no stale byte of its write");
    const std::string got = load.at("loaded"), expected = load.at("expected");
    expect(got != expected && got.size() == expected.size(), "a finding shows no wrong byte");
    expect(finding.at("count") > 0, "a finding counts no message");
    const nlohmann::json& overtaker = finding.at("overtaker");
    expect(overtaker.is_null() || overtaker.at("serial") > finding.at("write").at("serial"),
           "a finding's overtaker was issued first");

    ++(held ? tally_.held_findings : tally_.overwritten_findings);
    tally_.findings_with_overtaker += held && !overtaker.is_null() ? 1 : 0;
}

void WatchedGuest::check_report() {
    std::istringstream lines(detector_->report());
    std::string line;
    std::getline(lines, line);
    expect(parse_without_timeline(line).at("overflowed") == false || stale_load_count_ > 0,
           "the detector ran out of room without a stale load");
    while (std::getline(lines, line)) {
        check_finding(line);
    }
}

void WatchedGuest::forget_findings() {
    detector_->forget_findings();
    overwritten_.clear();
    stale_loads_.clear();
}

// Returns how much memory it held.
size_t WatchedGuest::destroy_detector() {
    set_locked(true);
    const size_t before = __sanitizer_get_current_allocated_bytes();
    detector_.reset();
    const size_t after = __sanitizer_get_current_allocated_bytes();
    set_locked(false);
    expect(watched_.none(), "a page stays watched after the detector has gone");
    expect(before > after, "the detector's memory was not measured");
    return before - after;
}

void WatchedGuest::stop() {
    check_report();
    expect(destroy_detector() <= bytes_for_any_traffic + stale_loads_.size() * bytes_per_site +
                                     stale_load_count_ * bytes_per_stale_load,
           "the detector holds more memory than its stale loads need");
    if (defect_ != nullptr) {
        throw Defect(defect_);
    }
}

void WatchedGuest::clean_up_and_stop() {
    check_report();
    forget_findings();
    for (size_t page = 0; page < pages; ++page) {
        for (unsigned n = 0; n < quiet_loads && watched_[page]; ++n) {
            load({}, page * page_size, 8);
        }
    }
    expect(watched_.none(), "a quiet page is still watched");
    check_report();
    expect(destroy_detector() <= bytes_when_cleared, "a cleared detector still holds memory");
    ++tally_.cleanups;
    if (defect_ != nullptr) {
        throw Defect(defect_);
    }
}

} // namespace rdma_ro::fuzz
