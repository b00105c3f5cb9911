// SPDX-License-Identifier: GPL-2.0-or-later
#include "c_api/callback_machine.h"

using namespace rdma_ro;
using namespace rdma_ro::detect;

namespace {

constexpr size_t stack_size = 32 << 10;

class CallbackCpu : public Cpu {
public:
    CallbackCpu(const RdmaRoDetectorOps& ops, void* cpu) : ops_(ops), cpu_(cpu) {}

    Site site() const override {
        if (!site_) {
            const RdmaRoSite site = ops_.site(cpu_);
            site_ = {site.address_space, site.pc, site.caller, site.context};
        }
        return *site_;
    }
    uint64_t thread() const override { return ops_.thread(cpu_); }
    bool has_faulted() const override { return ops_.has_faulted(cpu_); }

    Snapshot snapshot() const override {
        RdmaRoRegisters registers;
        ops_.registers(cpu_, &registers);
        return snapshot_of(registers);
    }

    std::optional<Snapshot> user_snapshot() const override {
        RdmaRoRegisters registers;
        return ops_.user_registers(cpu_, &registers) ? std::optional(snapshot_of(registers))
                                                     : std::nullopt;
    }

private:
    Snapshot snapshot_of(const RdmaRoRegisters& registers) const {
        std::array<uint8_t, stack_size> stack;
        const size_t size =
            ops_.read(cpu_, registers.general[RDMA_RO_STACK_POINTER], stack.data(), stack.size());
        return {
            registers.pc, std::to_array(registers.general), {stack.data(), stack.data() + size}};
    }

    const RdmaRoDetectorOps& ops_;
    void* cpu_;
    mutable std::optional<Site> site_;
};

Load load_of(const RdmaRoLoaded& load, const Cpu& cpu) {
    return {
        load.address, load.virtual_address, {load.value, load.size}, {load.page, page_size}, cpu};
}

} // namespace

RdmaRoDetector* rdma_ro_detector_new(const RdmaRoDetectorOps* ops) {
    return new RdmaRoDetector(*ops);
}

RdmaRoDemand rdma_ro_detector_loaded(RdmaRoDetector* detector, const RdmaRoLoaded* load) {
    return detector->detector.loaded(load_of(*load, CallbackCpu(detector->ops, load->cpu)));
}

void rdma_ro_detector_judge(RdmaRoDetector* detector, const RdmaRoLoaded* load) {
    detector->detector.judge(load_of(*load, CallbackCpu(detector->ops, load->cpu)));
}
