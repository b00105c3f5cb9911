// SPDX-License-Identifier: GPL-2.0-or-later
#include "watched_guest.h"

#include <mutex>
#include <nlohmann/json.hpp>
#include <sstream>

#include "sim/report.h"

// AddressSanitizer's count. GCC has the function, but no header for it.
extern "C" size_t __sanitizer_get_current_allocated_bytes();

namespace rdma_ro::fuzz {
namespace {

// What the detector may allocate once all writes have landed. Nothing is allowed for each write, or
// for a load that is not stale, so a program that has no bug can run for ever.
constexpr size_t bytes_when_cleared = 4 << 10; // more than a new one
constexpr size_t bytes_for_any_traffic = 2 << 20;
constexpr size_t bytes_per_site = 80 << 10; // a stack and a timeline
constexpr size_t bytes_per_stale_load = 1 << 10;

class Cpu : public detect::Cpu {
public:
    Cpu(const WatchedGuest::CpuState& state, uint64_t load_number)
        : state_(state), load_number_(load_number) {}

    detect::Site site() const override { return state_.site; }
    uint64_t thread() const override { return state_.thread; }
    bool has_faulted() const override { return state_.has_faulted; }
    detect::Snapshot snapshot() const override {
        return {state_.site.pc, {load_number_}, std::vector<uint8_t>(state_.stack_size)};
    }
    std::optional<detect::Snapshot> user_snapshot() const override {
        return in_kernel() ? std::optional(detect::Snapshot{}) : std::nullopt;
    }
    bool in_kernel() const { return state_.site.pc >> 63 != 0; }

private:
    const WatchedGuest::CpuState& state_;
    uint64_t load_number_;
};

} // namespace

WatchedGuest::Adapter::Adapter(WatchedGuest& guest, uint32_t its_number)
    : number(its_number),
      environment{
          .observer = *this, .settings = guest.settings_, .now = guest.now_, .watched = true},
      engine(environment, *this), guest_(guest) {
    const auto translate = [&guest](uint64_t bus_address) -> std::optional<uint64_t> {
        const std::optional<size_t> offset = guest.translate(bus_address);
        return offset ? std::optional(guest.first_page_ * page_size + *offset) : std::nullopt;
    };
    attachment = std::make_unique<detect::Attachment>(*guest.detector_, translate, this);
}

bool WatchedGuest::Adapter::write(uint64_t address, Bytes bytes) {
    guest_.expect(guest_.locked_,
                  "a load could come between the notice of a landing and its bytes");
    const std::optional<size_t> offset = guest_.translate(address);
    if (offset) {
        std::ranges::copy(bytes, &guest_.ram_[*offset]);
    }
    return offset.has_value();
}

void WatchedGuest::Adapter::note_write(const Write& write, Bytes bytes) {
    if (const std::optional<size_t> offset = guest_.translate(write.address)) {
        guest_.ledger_.note_write({number, write.serial}, *offset, bytes);
    }
}

void WatchedGuest::Adapter::holding(const Write& write, Bytes bytes, Time due) {
    note_write(write, bytes);
    next_unheld_ = write.serial + 1;
    attachment->holding(write, bytes, due);
}

void WatchedGuest::Adapter::landing(const Write& write, Bytes bytes, bool early) {
    if (write.serial >= next_unheld_ && write.kind != Write::Kind::interrupt) {
        note_write(write, bytes);
    }
    guest_.ledger_.note_landing({number, write.serial}, write.address % page_size, bytes.size());
    attachment->landing(write, bytes, early);
}

void WatchedGuest::Adapter::landed(const Write& write, bool overtook) {
    attachment->landed(write, overtook);
}

void WatchedGuest::Adapter::lost(const Write& write) {
    ++guest_.tally_.lost_writes;
    guest_.ledger_.note_loss({number, write.serial});
    attachment->lost(write);
}

WatchedGuest::WatchedGuest(uint64_t first_page, const Settings& settings, DetectorTally& tally)
    : first_page_(first_page), settings_(settings), tally_(tally) {
    create_detector();
    bytes_when_new_ = destroy_detector();
    adapters_made_ = 0;
    create_detector();
}

void WatchedGuest::create_detector() {
    detector_ = std::make_unique<detect::Detector>(*this);
    for (std::unique_ptr<Adapter>& adapter : adapters_) {
        adapter = std::make_unique<Adapter>(*this, ++adapters_made_);
    }
}

WatchedGuest::~WatchedGuest() {
    destroy_detector();
}

void WatchedGuest::replace_adapter(size_t slot) {
    adapter(slot).engine.flush(pcie::FlushCause::stop);
    adapters_[slot] = std::make_unique<Adapter>(*this, ++adapters_made_);
}

void WatchedGuest::let_pass(Time duration) {
    now_ += duration;
    for (const std::unique_ptr<Adapter>& adapter : adapters_) {
        adapter->environment.now = now_;
        adapter->engine.land_due();
    }
}

void WatchedGuest::expect(bool condition, const char* defect) {
    if (!condition && defect_ == nullptr) {
        defect_ = defect;
    }
}

void WatchedGuest::set_locked(bool locked) {
    expect(std::exchange(locked_, locked) != locked, "the lock was taken or released twice");
}

void WatchedGuest::watch(uint64_t page, bool on) {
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

void WatchedGuest::serve(const Demand& demand) {
    for (const std::unique_ptr<Adapter>& adapter : adapters_) {
        if (demand.adapter == nullptr || demand.adapter == adapter.get()) {
            tally_.asks_answered += adapter->engine.on_demand().serve(demand) ? 1 : 0;
        }
    }
}

void WatchedGuest::check_demand(const Demand& demand, size_t offset, size_t size) {
    if (demand.kind == RDMA_RO_DEMAND_WAIT) {
        ++tally_.waits;
        return;
    }
    const auto named = std::ranges::find(adapters_, demand.adapter, [](const auto& adapter) {
        return static_cast<void*>(adapter.get());
    });
    expect(named != adapters_.end() && ledger_.holds(offset, size, (*named)->number),
           "a demand went to an adapter that holds none of the load's bytes");
    expect(demand.address % page_size == offset % page_size && demand.length == size,
           "a demand is for other bytes than its load's");
}

// As QEMU does it. Loads from a page are also reported for a while after its watch has ended.
void WatchedGuest::load(const CpuState& state, size_t offset, size_t size) {
    const bool is_held = ledger_.holds(offset, size);
    expect(!is_held || watched_[offset / page_size], "a page with held bytes is not watched");
    tally_.stale_loads += is_held ? 1 : 0;
    if (is_held || ledger_.was_reversed(offset, size)) {
        ++suspect_loads_;
        suspect_sites_.insert(state.site);
    }

    const Cpu cpu(state, ledger_.next_load());
    const Bytes page = Bytes(ram_).subspan(offset - offset % page_size, page_size);
    const detect::Load load{first_page_ * page_size + offset,
                            state.virtual_page * page_size + offset % page_size,
                            page.subspan(offset % page_size, size), page, cpu};
    std::unique_lock<Machine> lock(*this);
    if (const Demand demand = detector_->loaded(load); demand.kind != RDMA_RO_DEMAND_NONE) {
        lock.unlock();
        check_demand(demand, offset, size);
        serve(demand);
        lock.lock();
        detector_->judge(load);
    }
    ledger_.note_load({cpu.in_kernel() ? 0 : state.site.address_space,
                       state.site.pc,
                       load.virtual_address,
                       offset,
                       {load.value.begin(), load.value.end()}});
}

void WatchedGuest::store(size_t offset, size_t size, uint8_t value) {
    std::fill_n(&ram_[offset], size, value);
}

void WatchedGuest::check_verdict(const std::string& line) {
    const nlohmann::json verdict = sim::parse_without_timeline(line);
    const char* fault = ledger_.fault_in(verdict);
    expect(fault == nullptr, fault);
    const std::string grade = verdict.value("doubt", "finding"), told = verdict.at("told_by");
    expect(grade != "finding" || told != "nothing", "a finding's program was told nothing");
    ++tally_.verdicts[grade == "finding" ? "told by " + told : grade];
}

void WatchedGuest::check_report() {
    std::istringstream lines(adapter(0).attachment->report());
    std::string line;
    std::getline(lines, line);
    expect(sim::parse_without_timeline(line).at("overflowed") == false || suspect_loads_ > 0,
           "the detector ran out of room without a stale load");
    while (std::getline(lines, line)) {
        check_verdict(line);
    }
}

void WatchedGuest::land_all() {
    for (const std::unique_ptr<Adapter>& adapter : adapters_) {
        adapter->engine.check_invariants();
        adapter->engine.flush(pcie::FlushCause::stop);
    }
    expect(!ledger_.holds(0, ram_.size()), "a write never landed");
    expect(!locked_, "the lock was kept");
}

// Returns how much memory it held.
size_t WatchedGuest::destroy_detector() {
    const size_t before = __sanitizer_get_current_allocated_bytes();
    for (const std::unique_ptr<Adapter>& adapter : adapters_) {
        adapter->attachment.reset();
    }
    expect(watched_.none(), "a page stays watched after the adapters have gone");
    const std::lock_guard<Machine> lock(*this);
    detector_.reset();
    return before - __sanitizer_get_current_allocated_bytes();
}

void WatchedGuest::stop_within(size_t bytes, const char* defect) {
    const size_t held = destroy_detector();
    expect(held > 0, "the detector's memory was not measured");
    expect(held <= bytes, defect);
    if (defect_ != nullptr) {
        throw Defect(defect_);
    }
}

void WatchedGuest::stop() {
    land_all();
    check_report();
    stop_within(bytes_for_any_traffic + suspect_sites_.size() * bytes_per_site +
                    suspect_loads_ * bytes_per_stale_load,
                "the detector holds more memory than its stale loads need");
}

void WatchedGuest::clean_up_and_stop() {
    land_all();
    check_report();
    for (const std::unique_ptr<Adapter>& adapter : adapters_) {
        adapter->attachment->forget();
    }
    expect(watched_.none(), "a cleared detector still watches a page");
    expect(adapter(0).attachment->report().find('\n') == std::string::npos,
           "a cleared detector still has a verdict");
    ++tally_.cleanups;
    stop_within(bytes_when_new_ + bytes_when_cleared, "a cleared detector still holds memory");
}

} // namespace rdma_ro::fuzz
