// SPDX-License-Identifier: GPL-2.0-or-later
#include "testbed.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace rdma_ro {
namespace {

using namespace std::chrono_literals;

constexpr Duration boot_limit = 180s;

// How long a side may go on when the other no longer needs it.
constexpr Duration end_grace = 5s;

// How long a guest has to stop its command. One whose kernel hangs never does.
constexpr Duration stop_limit = 20s;

} // namespace

Testbed::Testbed(const Machine& machine, size_t guest_count, Output& output,
                 std::stop_token interruption)
    : machine_(machine), output_(output), interruption_(std::move(interruption)) {
    if (guest_count == 1) {
        guests_.emplace_back(machine, lone_side, Qemu::Sockets{}, output);
    } else {
        Qemu::Sockets server, client;
        std::tie(server.rdma_link, client.rdma_link) = socket_pair();
        std::tie(server.oob_link, client.oob_link) = socket_pair();
        guests_.emplace_back(machine, server_side, std::move(server), output);
        guests_.emplace_back(machine, client_side, std::move(client), output);
    }
    await_boot();
}

void Testbed::await_boot() {
    const auto settled = [this] {
        return std::ranges::all_of(guests_, &Guest::ready) ||
               std::ranges::any_of(guests_, &Guest::down) || cut_short();
    };
    wait_until(settled, boot_limit);
    auto culprit = std::ranges::find_if(guests_, &Guest::down);
    if (culprit == guests_.end()) {
        culprit = std::ranges::find_if_not(guests_, &Guest::ready);
    }
    if (culprit != guests_.end() && !cut_short()) {
        culprit->throw_boot_failure();
    }
}

Outcome Testbed::run(const Job& job) {
    if (job.commands.size() != guests_.size()) {
        throw std::invalid_argument("a job needs one command for each guest");
    }
    timed_out_ = false;
    Watch timer = job.timeout ? Watch::every(*job.timeout, [this] { timed_out_ = true; }) : Watch();
    if (!cut_short()) {
        guests_.front().start(job.commands.front(), job.input, job.repeats_input);
    }
    if (guests_.size() == 1) {
        await([this] { return idle(); });
    } else {
        run_pair(job);
    }
    // The limit also ends the last side's grace, but that is no failure.
    const bool timed_out = timed_out_;
    await_last_side();
    timer = {};
    stop_commands();

    Outcome outcome{.timed_out = timed_out, .interrupted = interruption_.stop_requested()};
    for (Guest& guest : guests_) {
        outcome.guests.push_back(guest.take_outcome(job));
    }
    return outcome;
}

void Testbed::set_seed(uint64_t seed) {
    for (Guest& guest : guests_) {
        if (machine_.has_device(guest.side())) {
            guest.monitor().set_device_property("seed", seed);
        }
    }
}

// The firmware resets the machine once more, so that must be allowed until the guest is up.
void Testbed::reboot(const Side& side) {
    monitor(side).execute("set-action", {{"reboot", "reset"}});
    guest_on(side).reset();
    await_boot();
    monitor(side).execute("set-action", {{"reboot", "shutdown"}});
}

Monitor& Testbed::monitor(const Side& side) {
    return guest_on(side).monitor();
}

Guest& Testbed::guest_on(const Side& side) {
    const auto guest = std::ranges::find(guests_, side, &Guest::side);
    if (guest == guests_.end()) {
        throw std::invalid_argument("no guest is named " + std::string(side.name));
    }
    return *guest;
}

void Testbed::run_pair(const Job& job) {
    Guest& server = guests_.front();
    Guest& client = guests_.back();
    await([&] { return server.serving() || !server.running(); });
    if (server.failed() || cut_short()) {
        return;
    }
    client.start(job.commands.back(), Input::none);
    await([&] { return !client.running() || server.failed(); });
    if (job.stops_server) {
        return;
    }
    Watch patience = Watch::every(end_grace, [&] {
        output_.note("the client has ended; waiting for the server. If that is a daemon, add "
                     "--stop-server");
        patience = {};
    });
    await([&] { return !server.running() || client.failed(); });
}

// Time in which a slow reader of our output holds the command up is not taken from its grace.
void Testbed::await_last_side() {
    constexpr Duration tick = 100ms;
    Duration used{};
    const Watch clock = Watch::every(tick, [&] { used += output_.congested() ? 0ms : tick; });
    await([&] { return idle() || used >= end_grace; });
}

void Testbed::stop_commands() {
    set_paused(false);
    std::ranges::for_each(guests_, &Guest::stop);
    wait_until([this] { return idle(); }, interruption_.stop_requested() ? end_grace : stop_limit);
}

void Testbed::await(const std::function<bool()>& condition) {
    wait_until([&] {
        set_paused(output_.congested());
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
