// SPDX-License-Identifier: GPL-2.0-or-later
// All that the core needs from outside. QEMU implements it, and so does the tests' simulator.
#pragma once

#include "base/observer.h"

namespace rdma_ro {

// Guest memory and interrupts. Only pcie::Engine is given this. Addresses are bus addresses as the
// guest supplied them, so they may point anywhere.
class Bus {
public:
    virtual ~Bus() = default;
    // Reads each aligned 64-byte line as it was at one moment. False if the range is not all RAM.
    virtual bool read(uint64_t address, Buffer into) = 0;
    // Stores at rising addresses, and tears no aligned word. Every CPU can see the bytes on return.
    // False if the range is not all RAM. It must work while Bus Master Enable is clear, because
    // writes that were issued before still land (rule 9 of docs/ordering.md).
    virtual bool write(uint64_t address, Bytes bytes) = 0;
    // Raises an MSI-X vector. The host may send it after the call of Device has returned.
    virtual void interrupt(unsigned vector) = 0;
};

// The Ethernet link.
class Link {
public:
    virtual ~Link() = default;
    // Always takes the frame. False means that the link is full: the device then sends only a few
    // urgent frames, such as ACKs, until the host calls Device::link_drained().
    virtual bool send(Bytes frame) = 0;
};

// The core calls its host only from inside a call of Device, and on the same thread. The host
//
// - must not call Device from there. If a frame or an interrupt leads back to this device, the host
//   keeps it until the call has returned;
// - must not throw;
// - must copy what it wants to keep, since each span and reference ends with the call, unless
//   its own comment says otherwise.
class Host : public Bus, public Link, public Observer {};

} // namespace rdma_ro
