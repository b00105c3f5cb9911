// SPDX-License-Identifier: GPL-2.0-or-later
// All that the core needs from outside. QEMU implements it, and so do the unit tests.
#pragma once

#include "base/types.h"

namespace rdma_ro {

// Only pcie::Engine is given this.
class Bus {
public:
    virtual ~Bus() = default;
    // Each aligned 64-byte line is read as it was at one moment. False on a fault.
    virtual bool read(uint64_t address, Buffer into) = 0;
    // Stores at rising addresses, tearing no aligned word. False on a fault.
    virtual bool write(uint64_t address, Bytes bytes) = 0;
    virtual void interrupt(unsigned vector) = 0;
};

class Link {
public:
    virtual ~Link() = default;
    // Always takes the frame. False asks for a pause, until Device::link_drained().
    virtual bool send(Bytes frame) = 0;
};

// The message that some payload belongs to.
struct Message {
    enum class Kind : uint8_t { none, send, write, read, atomic };

    uint64_t flow = 0;
    uint64_t number = 0; // in its flow, from 1
    uint32_t qpn = 0;
    Kind kind = Kind::none;

    bool operator==(const Message&) const = default;
};

// Where payload goes, as the program knows the place.
struct Target {
    uint32_t key = 0;
    uint32_t access = 0;
    uint64_t address = 0;

    bool relaxed() const { return (access & RDMA_RO_ACCESS_RELAXED) != 0; }
};

// A run of bytes that lands as one. It may be part of a TLP, or cover several.
struct Write {
    enum class Kind : uint8_t { payload, control, interrupt };

    uint64_t serial;  // rises in the order of issue
    uint64_t address; // for an interrupt, its vector
    uint32_t length;
    Kind kind;
    bool relaxed;
    Message message;
    Target target;
};

struct PacketSummary {
    uint8_t opcode;
    uint32_t qpn;
    uint32_t psn;
    uint32_t length;
};

// What the device does, for tracing and checking.
class Observer {
public:
    virtual ~Observer() = default;
    virtual void issued(const Write&) {}
    // Neither has reached memory yet.
    virtual void holding(const Write&, Bytes) {}
    virtual void landing(const Write&, Bytes, bool /*overtakes*/) {}
    virtual void landed(const Write&, bool /*overtook*/) {}
    virtual void lost(const Write&) {}
    virtual void flushing(const char* /*cause*/, size_t /*writes*/) {}
    virtual void sent(const PacketSummary&) {}
    virtual void received(const PacketSummary&) {}
    virtual void completed(uint32_t /*cq*/, const rdma_ro_cqe&) {}
    virtual void executed(const rdma_ro_command&, rdma_ro_result) {}
    // The guest did something that the interface does not define.
    virtual void guest_error(const char* /*what*/, uint64_t /*value*/) {}
};

class Host : public Bus, public Link, public Observer {};

} // namespace rdma_ro
