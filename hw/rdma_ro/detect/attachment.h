// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <optional>

#include "detect/c_api.h"
#include "detect/detector.h"

namespace rdma_ro::detect {

// The detector's outer interface. It passes on the device's events and the guest's loads, and uses
// the callbacks of c_api.h to lock, to translate bus addresses and to watch pages.
class Attachment : public Observer, PageWatch {
public:
    Attachment(const RdmaRoDetectorOps& ops, void* opaque) : ops_(ops), opaque_(opaque) {}

    void issued(const Write& write) override;
    void holding(const Write& write, Bytes bytes) override;
    void landing(const Write& write, Bytes bytes, bool overtakes) override;
    void landed(const Write& write, bool overtook) override;
    void lost(const Write& write) override;
    void executed(const rdma_ro_command& command, rdma_ro_result result) override;

    // The caller must hold the lock for this call and for the destructor, and for no other.
    void loaded(void* cpu, uint64_t address, uint64_t virtual_address, Bytes value, Bytes page);

    std::string report();
    void forget_doubts();
    void forget_findings();

private:
    class Lock;

    void watch(uint64_t page) override { ops_.watch(opaque_, page, true); }
    void unwatch(uint64_t page) override { ops_.watch(opaque_, page, false); }
    std::optional<uint64_t> ram_address_of(const Write& write) const;

    RdmaRoDetectorOps ops_;
    void* opaque_;
    Detector detector_{*this};
};

} // namespace rdma_ro::detect
