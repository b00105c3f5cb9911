// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/fd_io.h"
#include "report/finding.h"

#include <nlohmann/json_fwd.hpp>

#include <map>
#include <optional>
#include <set>

namespace rdma_ro {

using CounterValues = std::map<std::string, uint64_t>;

struct RateSample {
    uint32_t qpn;
    uint64_t time; // nanoseconds
    uint32_t mbps;
};

struct DeviceState {
    std::string profile;
    uint64_t seed = 0;
    CounterValues counters;
    std::vector<Finding> findings, doubts;
    std::optional<Tally> tally;    // if the detector runs
    bool overflowed = false;       // the detector had no room for all its sites
    TimelineRecord timeline;       // the last writes, if the detector runs
    std::vector<RateSample> rates; // of congested queue pairs, grouped by queue pair
};

// A connection to QEMU's monitor, in the QEMU Machine Protocol (QMP).
class Monitor {
public:
    explicit Monitor(Fd socket);

    // Whether the guest has powered off, rebooted or panicked.
    bool guest_down() const { return events_.contains("SHUTDOWN"); }

    // Reads the device's state, and clears its findings and rates. Returns nothing if QEMU has
    // ended.
    std::optional<DeviceState> read_device();

    // Waits for an event that no earlier call has taken. Throws if it does not come.
    void await_event(const std::string& name);

    // Both throw if QEMU refuses, or has ended.
    nlohmann::json execute(const char* command, const nlohmann::json& arguments);
    void set_device_property(const std::string& name, const nlohmann::json& value);

private:
    void send(const char* command, const nlohmann::json& arguments);
    std::optional<Words> take_replies();
    void receive(std::string_view line);

    FdWriter writer_;
    LineSplitter lines_;
    FdReader reader_;
    Words replies_;
    size_t unanswered_ = 0;
    std::set<std::string> events_;
};

} // namespace rdma_ro
