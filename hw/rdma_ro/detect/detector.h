// SPDX-License-Identifier: GPL-2.0-or-later
// Finds stale reads: loads that returned old bytes, on which the program then relied. It also works
// out what the guest's CPUs wait for, so that the adapters can land that and no more.
// docs/detector.md states the rule.
//
// For example, a relaxed WRITE of 1,024 bytes arrives, and is held.
//   1. The program loads the last byte, and gets the old value. That is a look.
//   2. The same site loads it again. That is an ask, and the last 64 bytes land. They have
//      overtaken the others, and the program has now been "told" that the message is there.
//   3. Another site loads the first byte, and gets the old value. That opens a StaleRead.
//   4. If that site loads the byte again, it asks in turn, and was only polling. If it does so only
//      for the next message, or never, it has used the old value, and that is a finding.
//
// A guest has one detector, which sees the events of all its adapters and CPUs in one order. Like
// the rest of the core it does no I/O. All calls need the machine's lock.
#pragma once

#include "base/demand.h"
#include "detect/report.h"
#include "detect/stale_reads.h"

namespace rdma_ro::detect {

class Detector {
public:
    explicit Detector(Machine& machine) : machine_(machine), pages_(machine), sites_(machine) {}

    Machine& machine() const { return machine_; }

    // An adapter's events, as Observer describes them. `address` is the write's offset in RAM.
    // Neither a write nor a load may cross a page boundary.
    void holding(Writer& writer, const Write& write, uint64_t address, Bytes bytes, Time due);
    void landing(Writer& writer, const Write& write, bool early, Time now);
    void landed_before(Writer& writer, uint64_t serial);
    void lost_all(Writer& writer);
    // Its buffers may now be put to other uses, so a later load from them is no retry.
    void queue_pair_destroyed(const Writer& writer, uint32_t qpn);
    void unplugged(Writer& writer);

    // Judges a load, unless it returns a demand. Then the caller must pass that on to the adapters,
    // load the bytes anew, and call judge() with them.
    RdmaRoDemand loaded(const Load& load);
    void judge(const Load& load);

    // The guest is saved or loaded. It may repeat its open reads in another QEMU.
    void interrupt_reads();
    void forget();
    // As to_json() formats it. A report is made when the program has ended, so it judges the open
    // reads as if they will never be repeated.
    std::string report(const Writer& writer) const;

private:
    RdmaRoDemand examine(Page& page, const Load& load, bool may_demand);
    void compact(Writer& writer);
    void end_reads(const Writer& writer, std::optional<uint32_t> qpn);

    Machine& machine_;
    Pages pages_;
    Sites sites_;
    StaleReads reads_{sites_};
    size_t tracked_writes_ = 0;
    Tally tally_;
};

} // namespace rdma_ro::detect
