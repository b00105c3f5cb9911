// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <set>

#include "detect/attachment.h"
#include "detector.h"
#include "ledger.h"
#include "pcie/engine.h"

namespace rdma_ro::fuzz {

// Stands in for QEMU around one detector: some RAM, an IOMMU, CPUs and two adapters. It checks the
// detector's use of the machine, and its reports against the ledger.
class WatchedGuest : public detect::Machine {
public:
    static constexpr size_t pages = 4;
    // An entry of the IOMMU that leads to no RAM.
    static constexpr size_t unmapped = pages;
    static constexpr size_t slots = 2;

    // The real PCIe engine, landing on demand, and attached to the detector.
    class Adapter : private Bus, private Observer {
    public:
        Adapter(WatchedGuest& guest, uint32_t its_number);

        const uint32_t number; // the key of all its writes
        Environment environment;
        pcie::Engine engine;
        std::unique_ptr<detect::Attachment> attachment;

    private:
        bool read(uint64_t /*address*/, Buffer /*into*/) override { return true; }
        bool write(uint64_t address, Bytes bytes) override;
        void interrupt(unsigned /*vector*/) override {}

        void issued(const Write& write) override { attachment->issued(write); }
        void holding(const Write& write, Bytes bytes, Time due) override;
        void landing(const Write& write, Bytes bytes, bool early) override;
        void landed(const Write& write, bool overtook) override;
        void landed_before(uint64_t serial) override { attachment->landed_before(serial); }
        void lost(const Write& write) override;
        void note_write(const Write& write, Bytes bytes);

        WatchedGuest& guest_;
        uint64_t next_unheld_ = 0; // no write from this serial on has been held
    };

    struct CpuState {
        detect::Site site;
        uint64_t thread = 0;
        uint64_t virtual_page = 0;
        size_t stack_size = 0;
        bool has_faulted = false;
    };

    // The RAM starts at this page number.
    WatchedGuest(uint64_t first_page, const Settings& settings, DetectorTally& tally);
    WatchedGuest(const WatchedGuest&) = delete;
    ~WatchedGuest() override;

    Adapter& adapter(size_t slot) { return *adapters_.at(slot); }
    // Unplugs the adapter, whose writes land first, and plugs in a new one.
    void replace_adapter(size_t slot);
    void let_pass(Time duration);

    // Offsets count from the start of the RAM, and no access crosses a page.
    void load(const CpuState& state, size_t offset, size_t size);
    void store(size_t offset, size_t size, uint8_t value);
    void serve(const Demand& demand);

    void check_report();
    // Each of these two lands all writes and ends the detector. The first checks that it holds no
    // more memory than its stale loads account for. The second clears it, and checks that it has
    // then given back its memory and its watches.
    void stop();
    void clean_up_and_stop();

    // From a bus page, modulo `pages`, to a page of the RAM.
    std::array<size_t, pages> iommu{0, 1, 2, 3};

private:
    void lock() override { set_locked(true); }
    void unlock() override { set_locked(false); }
    Time now() const override { return now_; }
    void watch(uint64_t page, bool on) override;
    void await_watches() override { expect(!locked_, "the CPUs were awaited under the lock"); }

    std::optional<size_t> translate(uint64_t bus_address) const;
    void set_locked(bool locked);
    void check_demand(const Demand& demand, size_t offset, size_t size);
    void check_verdict(const std::string& line);
    void land_all();
    void create_detector();
    size_t destroy_detector();
    void stop_within(size_t bytes, const char* defect);
    // Some callbacks run in destructors, so a defect is noted here and thrown later.
    void expect(bool condition, const char* defect);

    uint64_t first_page_;
    Settings settings_;
    DetectorTally& tally_;
    Time now_ = 0;
    std::vector<uint8_t> ram_ = std::vector<uint8_t>(pages * page_size);
    std::bitset<pages> watched_;
    bool locked_ = false;
    const char* defect_ = nullptr;

    Ledger ledger_{pages * page_size};
    uint64_t suspect_loads_ = 0; // of bytes that were held, or that have ever been reversed
    std::set<detect::Site> suspect_sites_;

    std::unique_ptr<detect::Detector> detector_;
    std::array<std::unique_ptr<Adapter>, slots> adapters_;
    uint32_t adapters_made_ = 0;
    size_t bytes_when_new_ = 0;
};

} // namespace rdma_ro::fuzz
