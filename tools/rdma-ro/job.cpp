// SPDX-License-Identifier: GPL-2.0-or-later
#include "job.h"

#include "common/topology.h"

#include <algorithm>
#include <csignal>

namespace rdma_ro {
namespace {

// Fills in {server} and {server-oob}. ${server} is a shell variable, and is left alone.
Words shell_command(std::string line) {
    const Node server = Topology::server_and_client().node(server_node);
    line = replaced(R"((?<!\$)\{server\})", line, server.adapter_on(roce_network)->ipv4);
    line = replaced(R"((?<!\$)\{server-oob\})", line, server.adapter_on(oob_network)->ipv4);
    return {"bash", "-c", "--", line};
}

} // namespace

const char* name_of(OutputStream stream) {
    constexpr std::array names{"stdout", "stderr", "console", "qemu", "pcap"};
    return names.at(static_cast<size_t>(stream));
}

Job Job::pair(const std::string& server_line, const std::string& client_line) {
    return {.commands = {shell_command(server_line), shell_command(client_line)}};
}

bool GuestOutcome::command_failed() const {
    const bool ended_by_us =
        ending == Ending::stopped && (exit_status == 128 + SIGTERM || exit_status == 128 + SIGKILL);
    return exit_status != 0 && !ended_by_us;
}

const KernelReport* GuestOutcome::kernel_fault() const {
    const auto report = std::ranges::find_if(kernel_reports, [](const KernelReport& each) {
        return !each.suppressed && !each.is_timeout;
    });
    return report != kernel_reports.end() ? &*report : nullptr;
}

// Being stopped is not a failure in itself. Either the reason for it already fails the run, as a
// timeout does, or the command is a server under --stop-server.
bool Outcome::succeeded() const {
    return !timed_out && !interrupted && std::ranges::all_of(guests, [](const GuestOutcome& guest) {
        return (guest.ending == Ending::stopped || guest.ending == Ending::exited) &&
               !guest.command_failed() && guest.kernel_fault() == nullptr;
    });
}

bool Outcome::found_stale_read() const {
    return std::ranges::any_of(guests, [this](const GuestOutcome& guest) {
        return !std::ranges::all_of(guest.findings(), &Finding::suppressed) ||
               (fails_on_doubt && !std::ranges::all_of(guest.doubts(), &Finding::suppressed));
    });
}

bool Outcome::left_guests_usable() const {
    return std::ranges::all_of(guests, [](const GuestOutcome& guest) {
        return guest.ending == Ending::not_started || guest.ending == Ending::exited ||
               guest.ending == Ending::stopped;
    });
}

bool Outcome::overflowed() const {
    return std::ranges::any_of(guests, [&](const GuestOutcome& guest) {
        const std::optional<DeviceState>& device = guest.device;
        return device && (device->overflowed ||
                          (fails_on_doubt && device->tally && device->tally->unlisted_doubts != 0));
    });
}

bool Outcome::read_input() const {
    return std::ranges::any_of(guests, &GuestOutcome::read_input);
}

uint64_t Outcome::counter(const std::string& name) const {
    uint64_t sum = 0;
    for (const GuestOutcome& guest : guests) {
        sum += guest.device ? guest.device->counters.at(name) : 0;
    }
    return sum;
}

void Outcome::inherit_doubts(const Outcome& earlier) {
    for (size_t index = 0; index < std::min(guests.size(), earlier.guests.size()); index++) {
        if (std::optional<DeviceState>& device = guests[index].device) {
            const std::span inherited = earlier.guests[index].doubts();
            std::vector<Finding> doubts(inherited.begin(), inherited.end());
            drop_covered(doubts, device->findings);
            drop_covered(doubts, device->doubts);
            device->doubts.insert(device->doubts.begin(), doubts.begin(), doubts.end());
        }
    }
}

} // namespace rdma_ro
