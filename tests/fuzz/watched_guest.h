// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <bitset>
#include <map>
#include <memory>

#include "detect/attachment.h"
#include "detector.h"

namespace rdma_ro::fuzz {

// Stands in for QEMU around one detector: some RAM, an IOMMU and a CPU. It keeps its own record of
// which bytes are stale, and checks the detector's reports against that.
class WatchedGuest : public Bus, public Observer {
public:
    static constexpr size_t pages = 4;
    // An entry of the IOMMU that leads to no RAM.
    static constexpr size_t unmapped = pages;

    struct Cpu {
        RdmaRoSite site;
        uint64_t virtual_page;
        size_t stack_size;
    };

    // The RAM starts at this page number.
    WatchedGuest(uint64_t first_page, DetectorTally& tally);

    // Offsets count from the start of the RAM, and no access crosses a page.
    void load(Cpu cpu, size_t offset, size_t size);
    void store(size_t offset, size_t size, uint8_t value);

    detect::Attachment& detector() { return *detector_; }
    void check_report();
    void forget_findings();
    // Each of these two ends the detector, and needs all writes to have landed. The first checks
    // that the detector holds no more memory than its stale loads account for. The second clears
    // it, and checks that it then gives back all memory and stops watching quiet pages.
    void stop();
    void clean_up_and_stop();

    bool read(uint64_t /*address*/, Buffer /*into*/) override { return true; }
    bool write(uint64_t address, Bytes bytes) override;
    void interrupt(unsigned /*vector*/) override {}

    void issued(const Write& write) override { detector_->issued(write); }
    void holding(const Write& write, Bytes bytes) override;
    void landing(const Write& write, Bytes bytes, bool overtakes) override;
    void landed(const Write& write, bool overtook) override { detector_->landed(write, overtook); }
    void lost(const Write& write) override;

    // Static, because the callback that reads it has no argument.
    static inline Time now = 0;
    // From a bus page, modulo `pages`, to a page of the RAM.
    std::array<size_t, pages> iommu{0, 1, 2, 3};

private:
    // A write with its serial, or a stale load with its number.
    struct Placed {
        uint64_t serial;
        size_t offset;
        size_t size;

        bool overlaps(const Placed& other) const {
            return offset < other.offset + other.size && other.offset < offset + size;
        }
    };

    // A write was held from the stale load with the first number until just before the second.
    struct Hold {
        Placed write;
        uint64_t begin;
        uint64_t end = ~uint64_t{0};
        bool overwrote_newer = false;
    };

    static const RdmaRoDetectorOps ops;

    std::optional<size_t> translate(uint64_t bus_address) const;
    void set_locked(bool locked);
    void set_watched(uint64_t page, bool on);
    bool loaded_stale(const std::array<uint64_t, 3>& site, uint64_t serial, bool while_held) const;
    void check_finding(const std::string& line);
    size_t destroy_detector();
    // Some callbacks run in destructors, so a defect is noted here and thrown later.
    void expect(bool condition, const char* defect);

    uint64_t first_page_;
    DetectorTally& tally_;
    std::vector<uint8_t> ram_ = std::vector<uint8_t>(pages * page_size);
    std::bitset<pages> watched_;
    bool locked_ = false;
    const char* defect_ = nullptr;

    std::vector<Placed> held_;
    std::vector<Placed> overtakers_; // all that have landed since nothing was held
    std::vector<Placed> overwritten_;
    std::map<uint64_t, Hold> holds_; // by serial
    // By site: the loads of bytes to which a write was held, or on which an older write had landed
    // after a newer one.
    std::map<std::array<uint64_t, 3>, std::vector<Placed>> stale_loads_;
    uint64_t stale_load_count_ = 0;

    std::unique_ptr<detect::Attachment> detector_;
};

} // namespace rdma_ro::fuzz
