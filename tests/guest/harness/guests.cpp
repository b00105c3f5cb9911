// SPDX-License-Identifier: GPL-2.0-or-later
#include "guests.h"

#include "environment.h"
#include "host.h"
#include "verdict.h"

#include <fmt/format.h>

namespace rdma_ro::test {
namespace {

constexpr Duration step_limit = std::chrono::minutes(5);

Guests& guests_for(Machine machine, size_t count) {
    static const std::filesystem::path folder = new_folder();
    static std::optional<Guests> guests;
    machine.runtime = runtime_beside(command_path());
    machine.accelerator = accelerator();
    machine.folder = machine.folder.value_or(folder);
    if (!guests || !guests->can_serve(machine, count)) {
        guests.emplace(machine, count);
    }
    return *guests;
}

} // namespace

Guests::Guests(const Machine& machine, size_t count)
    : machine_(machine), count_(count), testbed_(machine, count, *this) {}

bool Guests::can_serve(const Machine& machine, size_t count) const {
    return usable_ && machine == machine_ && count == count_;
}

Step Guests::run(const std::string& line) {
    return run(Job{.commands = {{"bash", "-c", "--", line}}, .timeout = step_limit});
}

Step Guests::run(const std::string& server_line, const std::string& client_line) {
    Job job = Job::pair(server_line, client_line);
    job.timeout = step_limit;
    job.server_gives_verdict = true;
    return run(job);
}

Step Guests::run(const Job& job) {
    usable_ = false;
    Step step{.outcome = testbed_.run(job)};
    usable_ = step.outcome.left_guests_usable();
    step.server = side_of(step.outcome.guests.front());
    step.client = side_of(step.outcome.guests.back());
    for (const auto& [source, bytes] : std::exchange(written_, {})) {
        if (!bytes.empty()) {
            step.transcript +=
                fmt::format("--- {}.{}\n{}\n", source.first, name_of(source.second), bytes);
        }
    }
    step.transcript +=
        fmt::format("--- rdma-ro\n{}\n{}\n", fmt::join(remarks(job, step.outcome), "\n"),
                    summary(step.outcome));
    if (!step.server.kernel_warnings.empty() || !step.client.kernel_warnings.empty()) {
        ADD_FAILURE() << "a guest's kernel warned\n" << step.transcript;
    }
    return step;
}

void Guests::write(const Side& side, Stream stream, std::string_view bytes) {
    written_[{side.name, stream}] += bytes;
}

StepSide Guests::side_of(const GuestOutcome& guest) {
    return {guest, written_[{guest.side.name, Stream::standard_output}],
            written_[{guest.side.name, Stream::standard_error}]};
}

Guests& one_guest(Machine machine) {
    return guests_for(std::move(machine), 1);
}

Guests& two_guests(Machine machine) {
    return guests_for(std::move(machine), 2);
}

} // namespace rdma_ro::test
