// SPDX-License-Identifier: GPL-2.0-or-later
#include "job.h"

#include "log.h"

#include <algorithm>

namespace rdma_ro {
namespace {

Words shell_command(const std::string& line) {
    GString* text = g_string_new(line.c_str());
    g_string_replace(text, "{server}", std::string(server_side.ipv4).c_str(), 0);
    g_string_replace(text, "{server-oob}", std::string(server_side.oob_ipv4).c_str(), 0);
    return {"bash", "-c", "--", take_string(g_string_free(text, FALSE))};
}

} // namespace

const char* name_of(Stream stream) {
    constexpr std::array names{"stdout", "stderr", "console", "qemu"};
    return names.at(static_cast<size_t>(stream));
}

Job Job::pair(const std::string& server_line, const std::string& client_line) {
    return {.commands = {shell_command(server_line), shell_command(client_line)}};
}

// A command is stopped only for a cause that counts by itself, or as a server no longer needed.
bool Outcome::succeeded() const {
    return !timed_out && !interrupted && std::ranges::all_of(guests, [](const GuestOutcome& guest) {
        return guest.ending == Ending::stopped ||
               (guest.ending == Ending::exited && guest.exit_status == 0);
    });
}

bool Outcome::found_stale_read() const {
    return std::ranges::any_of(guests, [](const GuestOutcome& guest) {
        return !std::ranges::all_of(guest.findings(), &Finding::suppressed);
    });
}

bool Outcome::left_guests_usable() const {
    return std::ranges::all_of(guests, [](const GuestOutcome& guest) {
        return guest.ending == Ending::not_started || guest.ending == Ending::exited ||
               guest.ending == Ending::stopped;
    });
}

void Outcome::keep_kernel_warnings_of(const Outcome& earlier) {
    for (size_t index = 0; index < earlier.guests.size(); index++) {
        const Words& older = earlier.guests[index].kernel_warnings;
        Words& all = guests.at(index).kernel_warnings;
        all.insert(all.begin(), older.begin(), older.end());
        all.resize(std::min(all.size(), max_kernel_warnings));
    }
}

uint64_t Outcome::counter(const std::string& name) const {
    uint64_t sum = 0;
    for (const GuestOutcome& guest : guests) {
        sum += guest.device ? guest.device->counters.at(name) : 0;
    }
    return sum;
}

} // namespace rdma_ro
