// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <memory>

#include "migration/archive.h"
#include "objects/adapter.h"

namespace rdma_ro {

// The whole PCI function, except for its configuration space and MSI-X table. It is a state machine
// that does no I/O and reads no clock. Its owner drives it like this:
//
// 1. Pass each event in as it happens: a register access, a doorbell, a frame, a change of the link
//    or of configuration space. The device calls its Host (guest memory, interrupts and the link)
//    only from inside these calls.
// 2. After each call that is not const, ask for next_deadline(), and call run() at that time.
//    An early call is harmless. A late one delays held writes and packets until then.
//
// - Calls must not overlap, whether from another thread or from a callback of the Host.
// - `now` is the guest's clock. It must not go back, except when a saved state is loaded.
// - Offsets, values, frames, saved states and guest memory may hold anything. What is invalid is
//   refused, and never trips an assertion. The Settings, in contrast, must be in range.
// - Each call does a bounded amount of work, and leaves the rest for run().
class Device {
public:
    // The host must outlive the device. The device starts in its reset state, with Bus Master
    // Enable clear.
    Device(Host& host, const Settings& settings, const wire::Mac& mac);

    // Offsets are into the register BAR. A read lands all held writes first (rule 6 of
    // docs/ordering.md).
    uint32_t read_register(uint64_t offset, Time now);
    void write_register(uint64_t offset, uint32_t value, Time now);
    // The offset is into the doorbell BAR. It also calls run().
    void ring_doorbell(uint64_t offset, uint64_t value, Time now);
    // An Ethernet frame without its FCS. ACKs and responses normally wait for run(), so that one
    // ACK can cover a batch of frames. A fatal NAK or a CNP is sent at once.
    void receive_frame(Bytes frame, Time now);
    void set_link_up(bool up, Time now);
    // The link has room again, after Link::send() returned false.
    void link_drained() { egress_.drained(); }

    // Says whether the owner sees the guest's loads, and will call serve(). Writes then land on
    // demand, unless the profile is strict.
    void set_watched(bool watched);
    // A CPU waits for something. True if it has asked for bytes, and they have landed.
    bool serve(const Demand& demand, Time now);
    // How long, in all, the guest had work and the host did not run it. It must never fall.
    void set_steal_time(Time total);

    // Lands the writes that are due, fires timers, executes commands and sends packets.
    void run(Time now);
    // When to call run(): a time (perhaps in the past), 0 for now, or `never`.
    Time next_deadline() const;

    // Call it whenever configuration space changes.
    void set_bus_control(const BusControl& control) { environment_.bus = control; }
    // Lands all held writes. Call it before an access to configuration space or to the MSI-X table
    // takes effect, when the machine stops, and before the device is destroyed.
    void flush(pcie::FlushCause cause) { pcie_.flush(cause); }
    // Counts and reports a mistake of the guest that the owner has caught.
    void guest_error(const char* what, uint64_t value) { environment_.guest_error(what, value); }
    // Destroys all that the driver has set up. Held writes land first (rule 9). The counters and
    // the settings stay.
    void reset();

    // Held writes land first, under the old settings. It also restarts the packet counts that
    // decide which packets the link model drops.
    void change_settings(const Settings& settings);
    // Call it after a change of seed. It restarts each queue pair's count of messages, so that the
    // seed gives the same choices as on a fresh device.
    void renumber_flows();
    // The injected fault "dead": held writes are lost, and nothing answers until revive().
    void die();
    void revive() { environment_.dead = false; }

    // Saves or loads what the driver has set up, and the work in flight. Call flush() before
    // saving. Returns null, or why it cannot be done. A load that fails leaves the device reset.
    const char* save_or_load(migration::Archive archive);

    // Null, or the invariant that is broken, which is a bug in the core. It visits every object, so
    // it is for tests.
    const char* broken_invariant() const;

    const Counters& counters() const { return environment_.counters; }
    // DCQCN's rates over time, for a plot.
    RateHistory& rate_history() { return environment_.rate_history; }

private:
    bool active() const { return adapter_->enabled && pcie_.is_bus_master(); }
    void set_time(Time now);
    void run_link();
    void accept_frame(Bytes frame);

    Environment environment_;
    pcie::Engine pcie_;
    link::Egress egress_;
    link::Model ingress_model_; // what the link does to arriving frames
    std::unique_ptr<objects::Adapter> adapter_;
};

} // namespace rdma_ro
