// SPDX-License-Identifier: GPL-2.0-or-later
// The events that the device reports, for tracing, for the detector and for the tests' checker.
//
// A write to guest memory is issued when the device sends it, and lands when a CPU can see it. In
// between it is held. docs/ordering.md has the rules.
#pragma once

#include "base/types.h"

namespace rdma_ro {

// Names the RDMA message that some payload belongs to.
struct Message {
    enum class Kind : uint8_t { none, send, write, read, atomic };

    uint64_t flow = 0;   // one direction of one queue pair; see pcie::MessageFlow
    uint64_t number = 0; // its place in the flow, from 1
    uint32_t qpn = 0;    // the local queue pair, or 0 for an Ethernet frame
    Kind kind = Kind::none;

    bool operator==(const Message&) const = default;
};

// Where payload goes, as the program knows the place.
struct Target {
    uint32_t key = 0;     // the lkey or rkey
    uint32_t access = 0;  // the access flags of its memory region
    uint64_t address = 0; // the virtual address within that region
    bool kernel = false;  // the region is the kernel's, and not a process's

    bool relaxed() const { return (access & RDMA_RO_ACCESS_RELAXED) != 0; }
};

// A run of bytes that lands as one. It may be part of a PCIe packet (TLP), or cover several.
struct Write {
    // Control writes are the device's own records, such as CQEs (rule 5).
    enum class Kind : uint8_t { payload, control, interrupt };

    uint64_t serial;  // rises in the order of issue
    uint64_t address; // on the bus; for an interrupt, its vector
    uint32_t length;
    Kind kind;
    bool relaxed; // it carries the Relaxed Ordering attribute
    Message message;
    Target target;
    bool starts_message = false; // it has the first byte of its message

    // An Ethernet frame (QPN 0) or a message of the connection manager (QPN 1), which is not the
    // work of the program under test.
    bool is_background() const { return kind == Kind::payload && message.qpn <= gsi_qpn; }

    Write part(size_t offset, size_t size) const {
        Write part = *this;
        part.address += offset;
        part.target.address += offset;
        part.length = static_cast<uint32_t>(size);
        part.starts_message &= offset == 0;
        return part;
    }
};

// The main fields of a packet's BTH, and the size of its payload.
struct PacketSummary {
    uint8_t opcode;
    uint32_t qpn;
    uint32_t psn;
    uint32_t length;
};

class Observer {
public:
    virtual ~Observer() = default;

    // The device has been told the time, which holds for the events that follow.
    virtual void time_is(Time) {}
    // When it has grown. See Device::set_steal_time().
    virtual void steal_time_is(Time) {}

    // Each write is issued, may be held, and then either lands or is lost. On demand it may land in
    // several parts, which have its serial. In loopback it may be held before it is issued, while
    // it is still in the adapter's buffer.
    virtual void issued(const Write&) {}
    // The bytes stay where they are until the last of them has landed, which is by `due`.
    virtual void holding(const Write&, Bytes, Time /*due*/) {}
    // Just before and just after the bytes reach memory. A write overtakes if an earlier one is
    // still held. It lands early if it overtakes, or if the guest has asked for it.
    virtual void landing(const Write&, Bytes, bool /*early*/) {}
    virtual void landed(const Write&, bool /*overtook*/) {}
    // After some held writes have landed: all before this serial have.
    virtual void landed_before(uint64_t /*serial*/) {}
    // Only when the adapter dies.
    virtual void lost(const Write&) {}
    // Something makes the held writes land before their time.
    virtual void flushing(const char* /*cause*/, size_t /*writes*/) {}

    virtual void sent(const PacketSummary&) {}
    virtual void received(const PacketSummary&) {}
    // A CQE is about to be issued.
    virtual void completed(uint32_t /*cq*/, const rdma_ro_cqe&) {}
    virtual void executed(const rdma_ro_command&, rdma_ro_result) {}
    // The guest did something that the interface does not define.
    virtual void guest_error(const char* /*what*/, uint64_t /*value*/) {}
};

} // namespace rdma_ro
