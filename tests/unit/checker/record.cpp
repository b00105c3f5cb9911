// SPDX-License-Identifier: GPL-2.0-or-later
#include "checker/record.h"

#include <array>

#include <fmt/core.h>

namespace rdma_ro::checker {
namespace {

std::string describe(const Write& write) {
    constexpr std::array kinds{"payload", "control", "interrupt"};
    return fmt::format("#{} {} {} {:#x}+{}", write.serial, write.relaxed ? "ro" : "strict",
                       kinds.at(static_cast<size_t>(write.kind)), write.address, write.length);
}

std::string describe(const Buffered& buffered) {
    return "buffered " + describe(buffered.write);
}

std::string describe(const Issued& issued) {
    return "issued " + describe(issued.write);
}

std::string describe(const Landed& landed) {
    return "landed " + describe(landed.write) + (landed.overtook ? " overtook" : "");
}

std::string describe(const Lost& lost) {
    return "lost " + describe(lost.write);
}

std::string describe(const Stored& stored) {
    return fmt::format("stored {:#x}+{} digest={:x}", stored.address, stored.length, stored.digest);
}

std::string describe(const Interrupted& interrupted) {
    return fmt::format("interrupted {}", interrupted.vector);
}

std::string describe(const Fetched& fetched) {
    return fmt::format("fetched {:#x}+{}", fetched.address, fetched.length);
}

std::string describe(const Configured& c) {
    return fmt::format(
        "configured hold={} granule={} max-payload={} relaxed-ordering={} "
        "bus-master={} may-reorder={} all-keys-relaxed={} relaxed-atomics={} dead={} "
        "on-demand={} patience={} loopback={}",
        c.hold_time, c.granule, c.max_payload, c.relaxed_ordering, c.bus_master, c.may_reorder,
        c.all_keys_relaxed, c.relaxed_atomics, c.dead, c.on_demand, c.patience, c.loopback);
}

std::string describe(const Target& target) {
    constexpr std::array uses{"data", "atomic", "atomic-write"};
    return fmt::format("target {} {} {:#x}+{}", target.relaxed_key ? "ro" : "strict",
                       uses.at(static_cast<size_t>(target.use)), target.address, target.length);
}

std::string describe(const Answered&) {
    return "answered";
}

std::string describe(const Stopped&) {
    return "stopped";
}

} // namespace

std::string to_text(const Event& event) {
    return fmt::format("{} {}", event.time,
                       std::visit([](const auto& fact) { return describe(fact); }, event.fact));
}

std::string to_text(const Record& record) {
    std::string text;
    for (const Event& event : record) {
        text += to_text(event) + '\n';
    }
    return text;
}

} // namespace rdma_ro::checker
