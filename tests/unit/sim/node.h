// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <functional>

#include "detect/attachment.h"
#include "device/device.h"
#include "sim/memory.h"

namespace rdma_ro::sim {

class Network;

constexpr Settings default_settings{};

// The indexes of a node's addresses in its GID table.
enum class Address : uint8_t { ipv4, ipv6, vlan };

migration::Archive saving_to(Data& stream);
migration::Archive loading_from(Bytes stream);

// One machine: memory, a device, and as much of a driver as it takes to send commands.
class Node : public Host {
public:
    static constexpr uint16_t vlan_id = 7;

    // Throws std::invalid_argument for settings that QEMU would refuse. Two adapters of one guest
    // are two nodes with the same memory.
    Node(Network& network, Memory& ram, uint8_t id, const Settings& settings);

    // Enables the device and its port, as after a reset.
    void start();
    rdma_ro_reply execute(const rdma_ro_command& command);
    // Throws if the command is refused.
    rdma_ro_reply require(const rdma_ro_command& command);
    void ring(uint32_t doorbell, uint32_t object, uint32_t index, uint32_t page = 0);
    void receive(Bytes frame);
    std::vector<rdma_ro_event> take_events();
    bool has_event(rdma_ro_event_type type, uint32_t object);
    // What the machine remembers, to give to a new device.
    void set_bus_control(const BusControl& control) { device.set_bus_control(bus_ = control); }
    // Throws like the constructor, and also if a setting differs that is fixed at start-up.
    void change_settings(const Settings& settings);
    // As QEMU migrates: the first lands held writes, and the second makes a new device. Both throw
    // if the device refuses.
    Data save();
    void load(Bytes stream);
    // As QEMU loads a snapshot: into the same device.
    void restore(Bytes stream);

    // For Guest. While a detector is attached, writes land on demand.
    void attach(detect::Detector& detector);
    void detach() { attachment_.reset(); }
    detect::Attachment& attachment() const { return *attachment_; }
    bool serve(const Demand& demand);

    uint32_t new_number() { return next_number_++; }

    wire::Mac mac() const { return {0x52, 0x54, 0, 0, 0, id_}; }
    wire::Gid gid(Address address) const;
    // How another node reaches this one.
    rdma_ro_address address(Address address) const;
    const Counters& counters() const { return device.counters(); }
    Time now() const;

    bool read(uint64_t address, Buffer into) override;
    bool write(uint64_t address, Bytes bytes) override;
    void interrupt(unsigned vector) override;
    bool send(Bytes frame) override;

    void issued(const Write& write) override { tell(&Observer::issued, write); }
    void holding(const Write& write, Bytes bytes, Time due) override {
        tell(&Observer::holding, write, bytes, due);
    }
    void landing(const Write& write, Bytes bytes, bool early) override {
        tell(&Observer::landing, write, bytes, early);
    }
    void landed(const Write& write, bool overtook) override {
        tell(&Observer::landed, write, overtook);
    }
    void landed_before(uint64_t serial) override { tell(&Observer::landed_before, serial); }
    void time_is(Time time) override { tell(&Observer::time_is, time); }
    void steal_time_is(Time total) override { tell(&Observer::steal_time_is, total); }
    void lost(const Write& write) override { tell(&Observer::lost, write); }
    void flushing(const char* cause, size_t writes) override {
        tell(&Observer::flushing, cause, writes);
    }
    void sent(const PacketSummary& packet) override { tell(&Observer::sent, packet); }
    void received(const PacketSummary& packet) override { tell(&Observer::received, packet); }
    void completed(uint32_t cq, const rdma_ro_cqe& cqe) override {
        tell(&Observer::completed, cq, cqe);
    }
    void executed(const rdma_ro_command& command, rdma_ro_result result) override {
        tell(&Observer::executed, command, result);
    }
    void guest_error(const char* what, uint64_t value) override {
        tell(&Observer::guest_error, what, value);
    }

    Memory& memory;
    Device device;
    std::array<unsigned, RDMA_RO_VECTORS> interrupts{};

    // For tests that watch the bus. A CPU could look at memory whenever after_store is called.
    Observer* observer = &nobody_;
    std::function<void(uint64_t address, size_t size)> before_read = [](auto...) {};
    std::function<void(uint64_t address, Bytes bytes)> after_store = [](auto...) {};
    std::function<void(unsigned vector)> after_interrupt = [](auto...) {};
    std::function<void()> before_receive = [] {};
    // A write is stored in aligned steps of this size. A real CPU could see each word arrive.
    size_t store_step = page_size;

private:
    template <typename Event, typename... Arguments>
    void tell(Event event, const Arguments&... arguments) {
        (observer->*event)(arguments...);
        if (attachment_) {
            (*attachment_.*event)(arguments...);
        }
    }
    void interrupt_reads();

    Network& network_;
    uint8_t id_;
    Settings settings_;
    BusControl bus_;
    Observer nobody_;
    std::unique_ptr<detect::Attachment> attachment_;
    std::optional<Pages> commands_;
    std::optional<Pages> events_;
    uint32_t commands_posted_ = 0;
    uint32_t events_taken_ = 0;
    uint32_t next_number_ = 2;
};

} // namespace rdma_ro::sim
