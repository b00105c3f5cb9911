// SPDX-License-Identifier: GPL-2.0-or-later
#include "testbed.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace rdma_ro {
namespace {

using namespace std::chrono_literals;

constexpr Duration boot_limit = 180s;

// How long a command may go on once the job is decided, such as after its peer has failed.
constexpr Duration end_grace = 5s;

// How long a guest has to stop its command. One whose kernel hangs never does.
constexpr Duration stop_limit = 20s;

// For each node, its ends of the links. A link is a socket pair, so it joins exactly two.
std::vector<Qemu::Sockets> link_sockets(const Topology& topology) {
    std::vector<Qemu::Sockets> sockets(topology.nodes.size());
    for (const auto& [network, members] : topology.linked_networks()) {
        if (members.size() != 2) {
            throw std::invalid_argument("more than two guests are on the network " + network);
        }
        std::tie(sockets[members[0]].links[network], sockets[members[1]].links[network]) =
            socket_pair();
    }
    return sockets;
}

} // namespace

Testbed::Testbed(const Machine& machine, const Topology& topology, Output& output,
                 std::stop_token interruption)
    : output_(output), interruption_(std::move(interruption)) {
    std::vector<Qemu::Sockets> sockets = link_sockets(topology);
    for (size_t index = 0; index < sockets.size(); index++) {
        guests_.emplace_back(machine, topology, topology.nodes[index], std::move(sockets[index]),
                             output);
    }
    await_boot();
}

void Testbed::await_boot() {
    const auto settled = [this] {
        return std::ranges::all_of(guests_, &Guest::ready) ||
               std::ranges::any_of(guests_, &Guest::down) || cut_short();
    };
    wait_until(settled, boot_limit);
    auto unbooted = std::ranges::find_if(guests_, &Guest::down);
    if (unbooted == guests_.end()) {
        unbooted = std::ranges::find_if_not(guests_, &Guest::ready);
    }
    if (unbooted != guests_.end() && !cut_short()) {
        unbooted->throw_boot_failure();
    }
}

Outcome Testbed::run(const Job& job) {
    if (job.commands.size() != guests_.size()) {
        throw std::invalid_argument("a job needs one command for each guest");
    }
    timed_out_ = false;
    Watch timer = job.timeout ? Watch::every(*job.timeout, [this] { timed_out_ = true; }) : Watch();
    const bool has_clients = guests_.size() > 1;
    if (!cut_short()) {
        guests_.front().start(job.commands.front(), {.is_server = has_clients,
                                                     .listen_grace = job.listen_grace,
                                                     .input = job.input,
                                                     .repeats_input = job.repeats_input});
    }
    if (has_clients) {
        run_clients(job);
    } else {
        await([this] { return idle(); });
    }
    // The timeout may still expire during the grace period below, but that does not fail the job.
    const bool timed_out = timed_out_;
    await_remaining_commands();
    timer = {};
    stop_commands();

    Outcome outcome{.timed_out = timed_out,
                    .interrupted = interruption_.stop_requested(),
                    .fails_on_doubt = job.fails_on_doubt};
    for (Guest& guest : guests_) {
        outcome.guests.push_back(guest.take_outcome(job));
    }
    return outcome;
}

void Testbed::set_seed(uint64_t seed) {
    for (Guest& guest : guests_) {
        if (guest.node().has_device()) {
            guest.monitor().set_device_property("seed", seed);
        }
    }
}

// The firmware resets the machine once more, so that must be allowed until the guest is up.
void Testbed::reboot(std::string_view name) {
    monitor(name).execute("set-action", {{"reboot", "reset"}});
    guest_named(name).reset();
    await_boot();
    monitor(name).execute("set-action", {{"reboot", "shutdown"}});
}

Monitor& Testbed::monitor(std::string_view name) {
    return guest_named(name).monitor();
}

Guest& Testbed::guest_named(std::string_view name) {
    const auto guest =
        std::ranges::find_if(guests_, [&](const Guest& each) { return each.node().name == name; });
    if (guest == guests_.end()) {
        throw std::invalid_argument("no guest is named " + std::string(name));
    }
    return *guest;
}

void Testbed::run_clients(const Job& job) {
    Guest& server = guests_.front();
    const std::ranges::subrange clients(guests_.begin() + 1, guests_.end());
    const auto a_client_failed = [&] { return std::ranges::any_of(clients, &Guest::failed); };
    await([&] { return server.serving() || !server.running(); });
    if (server.failed() || cut_short()) {
        return;
    }
    for (size_t index = 1; index < guests_.size(); index++) {
        guests_[index].start(job.commands[index], {});
    }
    await([&] {
        return std::ranges::none_of(clients, &Guest::running) || a_client_failed() ||
               server.failed();
    });
    if (job.stops_server) {
        return;
    }
    Watch reminder = Watch::every(end_grace, [&] {
        output_.note("the client has ended; waiting for the server. If that is a daemon, add "
                     "--stop-server");
        reminder = {};
    });
    await([&] { return !server.running() || a_client_failed(); });
}

// Gives the commands end_grace to end by themselves. Time in which they are blocked by a slow
// reader of our output does not count.
void Testbed::await_remaining_commands() {
    constexpr Duration tick = 100ms;
    Duration used{};
    const Watch clock = Watch::every(tick, [&] { used += output_.has_backlog() ? 0ms : tick; });
    await([&] { return idle() || used >= end_grace; });
}

void Testbed::stop_commands() {
    set_paused(false);
    std::ranges::for_each(guests_, &Guest::stop);
    wait_until([this] { return idle(); }, interruption_.stop_requested() ? end_grace : stop_limit);
}

void Testbed::await(const std::function<bool()>& condition) {
    wait_until([&] {
        set_paused(output_.has_backlog());
        return condition() || cut_short();
    });
}

bool Testbed::idle() const {
    return std::ranges::none_of(guests_, &Guest::running);
}

void Testbed::set_paused(bool paused) {
    for (Guest& guest : guests_) {
        guest.set_paused(paused);
    }
}

} // namespace rdma_ro
