// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <memory>

#include "migration/archive.h"
#include "objects/adapter.h"

namespace rdma_ro {

// The whole PCI function but for its configuration space. It does no I/O and reads no clock:
// events come in through these calls, and after each the owner asks for next_deadline().
class Device {
public:
    Device(Host& host, const Settings& settings, const wire::Mac& mac);

    uint32_t read_register(uint64_t offset, Time now);
    void write_register(uint64_t offset, uint32_t value, Time now);
    void ring_doorbell(uint64_t offset, uint64_t value, Time now);
    // Whatever the frame causes to be sent waits for run(), so that one answer can serve a batch.
    void receive_frame(Bytes frame, Time now);
    void set_link_up(bool up, Time now);
    void link_drained() { egress_.drained(); }

    // Does a bounded amount of work.
    void run(Time now);
    // When to call run(): 0 for at once, or never.
    Time next_deadline() const;

    void set_bus_control(const BusControl& control) { environment_.bus = control; }
    void flush(pcie::FlushCause cause) { pcie_.flush(cause); }
    void guest_error(const char* what, uint64_t value) { environment_.guest_error(what, value); }
    // Held writes land first (rule 9). The counters go on.
    void reset();

    // Held writes land first, under the old settings. The link model counts packets afresh.
    void change_settings(const Settings& settings);
    // From now on, decisions are those of a new device with these queue pairs.
    void renumber_flows();
    // The fault "adapter dies": held writes are lost, and nothing answers until revive().
    void die();
    void revive() { environment_.dead = false; }

    // Saves or loads what the driver has set up, and the work in flight. Nothing may be held.
    // Returns null, or why it cannot be done; a load that fails leaves the device reset.
    const char* transfer(migration::Archive archive);

    const Counters& counters() const { return environment_.counters; }
    RateHistory& rate_history() { return environment_.rate_history; }

private:
    bool active() const { return adapter_->enabled && pcie_.is_bus_master(); }
    void set_time(Time now);
    void run_link();
    void accept_frame(Bytes frame);

    Environment environment_;
    pcie::Engine pcie_;
    link::Egress egress_;
    link::Model ingress_model_;
    std::unique_ptr<objects::Adapter> adapter_;
};

} // namespace rdma_ro
