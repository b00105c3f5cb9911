// SPDX-License-Identifier: GPL-2.0-or-later
// The device's only way to guest memory and interrupts. Rule numbers refer to docs/ordering.md.
#pragma once

#include "pcie/on_demand.h"

namespace rdma_ro::pcie {

// Why held writes land before their time.
enum class FlushCause {
    strict_write,  // a strict write, such as a CQE, lands and may not pass them
    device_read,   // the device reads memory
    register_read, // a CPU reads a register
    config_access, // a CPU accesses configuration space or the MSI-X table
    capacity,      // the queue of held writes is full
    stop,          // the machine stops, the device is reset, or its settings change
};

// For whom the device reads. On demand, that decides which writes of loopback traffic must be
// issued first, and so land. The others stay in the adapter's buffer.
enum class ReadFor {
    anyone,    // all of them
    responder, // those of earlier requests (row 17 of the litmus table)
    post,      // none: nothing orders the fetch of a WQE, or of its source, behind arriving data
};

class Engine {
public:
    Engine(Environment& environment, Bus& bus)
        : environment_(environment), bus_(bus), held_(environment, bus),
          on_demand_(environment, held_) {}

    // Without Bus Master Enable nothing may be issued or read. Held writes still land.
    bool is_bus_master() const { return environment_.bus.bus_master && !environment_.dead; }

    // Bytes from one packet, for one scatter entry and one page (rule 8).
    void write_payload(uint64_t address, Bytes bytes, const Target& target,
                       const MessageTiming& timing, Part part);
    // The contents of an Ethernet frame. Its descriptor follows at once, so nothing is held.
    void write_frame(uint64_t address, Bytes bytes);
    // Always strict (rule 5). Both may be held behind a blocking write: see MessageTiming. On
    // demand the first is held behind any payload, and the second if OnDemand says so.
    void write_control(uint64_t address, Bytes bytes, bool send_completion = false);
    void interrupt(unsigned vector);
    // A strict write that has landed on return.
    void write_at_once(uint64_t address, Bytes bytes);

    // Lands every held write first (rule 6), also when the buffer is empty.
    bool read(uint64_t address, Buffer into, ReadFor user = ReadFor::anyone);
    // As a read of no bytes does.
    void land_held_writes() { flush(FlushCause::device_read); }
    // The two halves of an atomic. Nothing may come between them (rule 12).
    bool read_for_atomic(uint64_t address, uint64_t& value, bool relaxed_key);
    void write_atomic(uint64_t address, uint64_t value, bool relaxed_key, uint32_t qpn);
    // The time until which blocking writes are held. A read would land them early, so callers
    // should put off their reads until then, if they can.
    Time blocked_until() const { return held_.empty() ? 0 : blocked_until_; }
    // The same for the reads that a post needs.
    Time posts_wait_until() const {
        return std::max(blocked_until(), on_demand_.posts_wait_until());
    }
    bool holding() const { return held_.has_issued(); }
    // Nothing is held, and nothing is buffered.
    bool is_empty() const { return held_.empty(); }
    bool holds_write_to(uint64_t address) const { return held_.has_write_to(address); }

    // Says whether the packets that now arrive come from this adapter itself.
    void set_loopback(bool loopback) { loopback_ = loopback; }
    // For a fence. Later reads must see what earlier READs have brought (rule 13).
    void issue_buffered() { held_.issue_buffered(); }
    OnDemand& on_demand() { return on_demand_; }
    const OnDemand& on_demand() const { return on_demand_; }

    void flush(FlushCause cause);
    // For an adapter that dies. It is the one exception to rule 9.
    void lose_held_writes() { held_.lose_all(); }
    Time next_deadline() const { return std::min(held_.next_due(), review_interrupt_at_); }
    void land_due();
    void check_invariants() const { held_.check_invariants(); }

private:
    bool carries_ro(bool relaxed_key) const;
    bool atomic_carries_ro(bool relaxed_key) const {
        return environment_.settings.relaxed_atomics && carries_ro(relaxed_key);
    }
    bool read_passing(uint64_t address, Buffer into);
    void count_tlps(uint64_t address, size_t length, bool relaxed);
    void issue_relaxed(const Write& whole, Bytes bytes, const MessageTiming& timing, Part part);
    void issue(Write write, Bytes bytes, Time delay = 0, uint64_t rank = 0);
    void issue_admitted(const Write& write, Bytes bytes, Time delay = 0, uint64_t rank = 0);
    void write_on_demand(Write write, Bytes bytes, const MessageTiming& timing, Part part);
    void hold_on_demand(const Write& write, Bytes bytes, Hold hold);
    void admit(Write& write, Bytes bytes);
    void count_flush(FlushCause cause);

    Environment& environment_;
    Bus& bus_;
    HeldWrites held_;
    OnDemand on_demand_;
    bool loopback_ = false;
    bool buffers_request_ = false; // a buffered write may be that of a request
    Time blocked_until_ = 0;
    Time review_interrupt_at_ = never; // while one may be held on demand
    uint64_t next_serial_ = 0;
};

} // namespace rdma_ro::pcie
