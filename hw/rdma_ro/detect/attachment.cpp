// SPDX-License-Identifier: GPL-2.0-or-later
#include "detect/attachment.h"

namespace rdma_ro::detect {
namespace {

constexpr size_t stack_size = 32 << 10;

class CallbackCpu : public Cpu {
public:
    CallbackCpu(const RdmaRoDetectorOps& ops, void* cpu) : ops_(ops), cpu_(cpu) {}

    Site site() const override {
        const RdmaRoSite site = ops_.site(cpu_);
        return {site.address_space, site.pc, site.caller};
    }

    Snapshot snapshot() const override {
        Snapshot snapshot{.stack = std::vector<uint8_t>(stack_size)};
        ops_.registers(cpu_, snapshot.registers.data());
        snapshot.stack.resize(ops_.stack(cpu_, snapshot.stack.data(), stack_size));
        snapshot.stack.shrink_to_fit();
        return snapshot;
    }

    Time now() const override { return ops_.now(); }

private:
    const RdmaRoDetectorOps& ops_;
    void* cpu_;
};

} // namespace

class Attachment::Lock {
public:
    explicit Lock(const Attachment& owner) : owner_(owner) { owner.ops_.lock(owner.opaque_); }
    Lock(const Lock&) = delete;
    ~Lock() { owner_.ops_.unlock(owner_.opaque_); }

private:
    const Attachment& owner_;
};

// Empty for a write that is not watched: one that misses RAM, or is not the payload of an RDMA
// message, such as a completion or an Ethernet frame.
std::optional<uint64_t> Attachment::ram_address_of(const Write& write) const {
    uint64_t address = 0;
    return write.message.kind != Message::Kind::none &&
                   ops_.translate(opaque_, write.address, &address)
               ? std::optional(address)
               : std::nullopt;
}

void Attachment::issued(const Write& write) {
    const std::optional<uint64_t> address = ram_address_of(write);
    const Lock lock(*this);
    detector_.issued(write, address, ops_.now());
}

void Attachment::holding(const Write& write, Bytes bytes) {
    if (const std::optional<uint64_t> address = ram_address_of(write)) {
        const Lock lock(*this);
        detector_.holding(write, *address, bytes);
    }
}

// A watch begins only when the lock is released, so an overtaker's page gets a step of its own.
// Then the lock is kept until landed(). Otherwise a load could come after the detector has marked
// the write as landed, and before its bytes are in memory.
void Attachment::landing(const Write& write, Bytes bytes, bool overtakes) {
    const std::optional<uint64_t> address = ram_address_of(write);
    if (address && overtakes) {
        const Lock lock(*this);
        detector_.expect_overtaker(*address);
    }
    ops_.lock(opaque_);
    detector_.landing(write, address, bytes, overtakes, ops_.now());
}

void Attachment::landed(const Write& /*write*/, bool /*overtook*/) {
    ops_.unlock(opaque_);
}

void Attachment::lost(const Write& /*write*/) {
    const Lock lock(*this);
    detector_.forget_held_writes();
}

void Attachment::executed(const rdma_ro_command& command, rdma_ro_result result) {
    if (command.opcode == RDMA_RO_CMD_DESTROY_QP && result == RDMA_RO_OK) {
        const Lock lock(*this);
        detector_.queue_pair_destroyed(command.object);
    }
}

void Attachment::loaded(void* cpu, uint64_t address, uint64_t virtual_address, Bytes value,
                        Bytes page) {
    detector_.loaded({address, virtual_address, value, page, CallbackCpu(ops_, cpu)});
}

std::string Attachment::report() {
    const Lock lock(*this);
    return detector_.report();
}

void Attachment::forget_doubts() {
    const Lock lock(*this);
    detector_.forget_doubts();
}

void Attachment::forget_findings() {
    const Lock lock(*this);
    detector_.forget_findings();
}

} // namespace rdma_ro::detect
