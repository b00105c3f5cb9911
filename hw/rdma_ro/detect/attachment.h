// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "detect/detector.h"

namespace rdma_ro::detect {

// Passes one adapter's events to its guest's detector. All calls take the machine's lock.
class Attachment : public Observer {
public:
    // From a bus address to an offset in RAM. Empty if it leads to no RAM.
    using Translate = std::function<std::optional<uint64_t>(uint64_t)>;

    // The demands that are meant for this adapter name its `owner`.
    Attachment(Detector& detector, Translate translate, void* owner)
        : detector_(detector), machine_(detector.machine()), translate_(std::move(translate)),
          writer_{.owner = owner} {}
    Attachment(const Attachment&) = delete;
    ~Attachment() override;

    void time_is(Time now) override { now_ = now; }
    void steal_time_is(Time total) override;
    // Some causes come with no time.
    void flushing(const char* /*cause*/, size_t /*writes*/) override { now_ = machine_.now(); }
    void issued(const Write& write) override;
    void holding(const Write& write, Bytes bytes, Time due) override;
    void landing(const Write& write, Bytes bytes, bool early) override;
    void landed(const Write& write, bool overtook) override;
    void landed_before(uint64_t serial) override;
    void lost(const Write& write) override;
    void executed(const rdma_ro_command& command, rdma_ro_result result) override;

    // Another NIC of the guest has received a frame, which may say that our writes are there.
    void note_word();
    // As those of Detector. The verdicts are the whole guest's, and the timeline is this adapter's.
    std::string report();
    void interrupt_reads();
    void forget();

private:
    Detector& detector_;
    Machine& machine_;
    Translate translate_;
    Writer writer_;
    Time now_ = 0;                      // to read the clock for each write would cost too much
    std::optional<uint64_t> last_held_; // its serial
};

} // namespace rdma_ro::detect
