// SPDX-License-Identifier: GPL-2.0-or-later
#include "c_api/core.h"

#include <cstring>

#include "c_api/callback_machine.h"
#include "detect/attachment.h"
#include "device/device.h"

using namespace rdma_ro;

namespace {

class CallbackHost : public Host {
public:
    CallbackHost(const RdmaRoHostOps& host, const RdmaRoObserverOps& observer, void* opaque)
        : host_(host), observer_(observer), opaque_(opaque) {}

    bool read(uint64_t address, Buffer into) override {
        return host_.read(opaque_, address, into.data(), into.size());
    }
    bool write(uint64_t address, Bytes bytes) override {
        return host_.write(opaque_, address, bytes.data(), bytes.size());
    }
    void interrupt(unsigned vector) override { host_.interrupt(opaque_, vector); }
    bool send(Bytes frame) override { return host_.send(opaque_, frame.data(), frame.size()); }

    void time_is(Time now) override { detector().time_is(now); }
    void steal_time_is(Time total) override { detector().steal_time_is(total); }
    void issued(const Write& write) override {
        observer_.issued(opaque_, write.serial, write.address, write.length, write.relaxed);
        detector().issued(write);
    }
    void holding(const Write& write, Bytes bytes, Time due) override {
        detector().holding(write, bytes, due);
    }
    void landing(const Write& write, Bytes bytes, bool early) override {
        detector().landing(write, bytes, early);
    }
    void landed_before(uint64_t serial) override { detector().landed_before(serial); }
    void lost(const Write& write) override { detector().lost(write); }
    void landed(const Write& write, bool overtook) override {
        detector().landed(write, overtook);
        observer_.landed(opaque_, write.serial, overtook);
    }
    void flushing(const char* cause, size_t writes) override {
        observer_.flushing(opaque_, cause, writes);
        detector().flushing(cause, writes);
    }
    void sent(const PacketSummary& packet) override { report(true, packet); }
    void received(const PacketSummary& packet) override { report(false, packet); }
    void completed(uint32_t cq, const rdma_ro_cqe& cqe) override {
        observer_.completed(opaque_, cq, cqe.qpn, cqe.opcode, cqe.status);
    }
    void executed(const rdma_ro_command& command, rdma_ro_result result) override {
        observer_.executed(opaque_, command.opcode, command.object, result);
        detector().executed(command, result);
    }
    void guest_error(const char* what, uint64_t value) override {
        observer_.guest_error(opaque_, what, value);
    }

    std::unique_ptr<detect::Attachment> attachment;

private:
    Observer& detector() { return attachment ? *attachment : nobody_; }

    void report(bool outgoing, const PacketSummary& packet) const {
        observer_.packet(opaque_, outgoing, packet.opcode, packet.qpn, packet.psn, packet.length);
    }

    RdmaRoHostOps host_;
    RdmaRoObserverOps observer_;
    void* opaque_;
    Observer nobody_;
};

} // namespace

struct RdmaRoCore {
    RdmaRoCore(CallbackHost callbacks, const Settings& settings, const wire::Mac& mac)
        : host(std::move(callbacks)), device(host, settings, mac) {}

    const char* transfer(migration::Archive::Direction direction, RdmaRoChannel* channel,
                         void* opaque) {
        if (host.attachment) {
            host.attachment->interrupt_reads();
        }
        return device.save_or_load(
            {direction, [=](Buffer bytes) { return channel(opaque, bytes.data(), bytes.size()); }});
    }

    CallbackHost host;
    Device device;
};

RdmaRoCore* rdma_ro_core_new(const RdmaRoHostOps* host, const RdmaRoObserverOps* observer,
                             void* opaque, const RdmaRoSettings* settings, const uint8_t mac[6]) {
    wire::Mac address;
    std::copy_n(mac, address.size(), address.begin());
    return new RdmaRoCore({*host, *observer, opaque}, *settings, address);
}

void rdma_ro_core_free(RdmaRoCore* core) {
    // First, since the detector has pointers into the held writes.
    core->host.attachment.reset();
    delete core;
}

uint32_t rdma_ro_core_read_register(RdmaRoCore* core, uint64_t offset, uint64_t now) {
    return core->device.read_register(offset, now);
}

void rdma_ro_core_write_register(RdmaRoCore* core, uint64_t offset, uint32_t value, uint64_t now) {
    core->device.write_register(offset, value, now);
}

void rdma_ro_core_ring_doorbell(RdmaRoCore* core, uint64_t offset, uint64_t value, uint64_t now) {
    core->device.ring_doorbell(offset, value, now);
}

void rdma_ro_core_receive_frame(RdmaRoCore* core, const uint8_t* frame, size_t size, uint64_t now) {
    core->device.receive_frame({frame, size}, now);
}

void rdma_ro_core_set_link_up(RdmaRoCore* core, bool up, uint64_t now) {
    core->device.set_link_up(up, now);
}

void rdma_ro_core_link_drained(RdmaRoCore* core) {
    core->device.link_drained();
}

void rdma_ro_core_run(RdmaRoCore* core, uint64_t now) {
    core->device.run(now);
}

uint64_t rdma_ro_core_next_deadline(const RdmaRoCore* core) {
    return core->device.next_deadline();
}

void rdma_ro_core_set_bus_control(RdmaRoCore* core, bool bus_master, bool relaxed_ordering,
                                  uint32_t max_payload) {
    core->device.set_bus_control({bus_master, relaxed_ordering, max_payload});
}

void rdma_ro_core_flush(RdmaRoCore* core, RdmaRoFlushCause cause) {
    using enum pcie::FlushCause;
    constexpr std::array causes{register_read, config_access, stop};
    core->device.flush(causes.at(cause));
}

void rdma_ro_core_guest_error(RdmaRoCore* core, const char* what, uint64_t value) {
    core->device.guest_error(what, value);
}

void rdma_ro_core_reset(RdmaRoCore* core) {
    core->device.reset();
}

void rdma_ro_core_change_settings(RdmaRoCore* core, const RdmaRoSettings* settings) {
    core->device.change_settings(*settings);
}

void rdma_ro_core_renumber_flows(RdmaRoCore* core) {
    core->device.renumber_flows();
}

void rdma_ro_core_die(RdmaRoCore* core) {
    core->device.die();
}

void rdma_ro_core_revive(RdmaRoCore* core) {
    core->device.revive();
}

const char* rdma_ro_core_save(RdmaRoCore* core, RdmaRoChannel* put, void* opaque) {
    return core->transfer(migration::Archive::Direction::save, put, opaque);
}

const char* rdma_ro_core_load(RdmaRoCore* core, RdmaRoChannel* get, void* opaque) {
    return core->transfer(migration::Archive::Direction::load, get, opaque);
}

#define RDMA_RO_NAME(name) #name,
const char* const rdma_ro_counter_names[] = {RDMA_RO_COUNTERS(RDMA_RO_NAME) nullptr};

uint64_t rdma_ro_core_counter(const RdmaRoCore* core, size_t index) {
    using Values = std::array<uint64_t, sizeof(Counters) / sizeof(uint64_t)>;
    return std::bit_cast<Values>(core->device.counters()).at(index);
}

void rdma_ro_core_visit_rates(RdmaRoCore* core, RdmaRoRateVisitor* visit, void* opaque) {
    for (const auto& [qpn, series] : core->device.rate_history().by_queue_pair) {
        for (const RateHistory::Sample& sample : series.samples) {
            visit(opaque, qpn, sample.time, sample.mbps);
        }
    }
}

void rdma_ro_core_forget_rates(RdmaRoCore* core) {
    core->device.rate_history() = {};
}

void rdma_ro_core_attach(RdmaRoCore* core, RdmaRoDetector* detector, void* opaque) {
    const auto translate = [=](uint64_t bus_address) {
        uint64_t address = 0;
        return detector->ops.translate(opaque, bus_address, &address) ? std::optional(address)
                                                                      : std::nullopt;
    };
    core->device.set_watched(true);
    core->host.attachment =
        std::make_unique<detect::Attachment>(detector->detector, translate, opaque);
}

bool rdma_ro_core_serve(RdmaRoCore* core, const RdmaRoDemand* demand, uint64_t now) {
    return core->device.serve(*demand, now);
}

void rdma_ro_core_set_steal_time(RdmaRoCore* core, uint64_t total) {
    core->device.set_steal_time(total);
}

void rdma_ro_core_note_word(RdmaRoCore* core) {
    core->host.attachment->note_word();
}

char* rdma_ro_core_findings(RdmaRoCore* core) {
    return strdup(core->host.attachment->report().c_str());
}

void rdma_ro_core_forget_findings(RdmaRoCore* core) {
    core->host.attachment->forget();
}
