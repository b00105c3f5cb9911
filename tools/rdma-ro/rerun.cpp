// SPDX-License-Identifier: GPL-2.0-or-later
#include "rerun.h"

#include "folder_copy.h"
#include "testbed.h"
#include "verdict.h"

#include <fmt/core.h>

#include <algorithm>

namespace rdma_ro {
namespace {

class DiscardedOutput : public Output {
    void write(std::string_view, OutputStream, std::string_view) override {}
};

} // namespace

Reruns::Reruns(const Request& request, Duration spent, Output& output, std::stop_token interruption)
    : machine_(request.machine), topology_(request.topology), job_(request.job), output_(output),
      interruption_(std::move(interruption)) {
    machine_.captures = false;
    job_.input = Input::none;
    job_.lists_programs = false;
    spend(spent);
}

Outcome Reruns::run(const std::string& profile) {
    Machine machine = machine_;
    machine.profile = profile;
    std::optional<FolderCopy> copy;
    if (machine.folder) {
        machine.folder_copy = copy.emplace(*machine.folder).path();
    }
    output_.note(fmt::format("running it again under --profile {}, silently and on a copy of "
                             "the folder; --no-rerun skips this",
                             profile));
    DiscardedOutput discarded;
    Testbed testbed(machine, topology_, discarded, interruption_);
    const auto start = std::chrono::steady_clock::now();
    Outcome outcome = testbed.run(job_);
    spend(std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - start));
    if (outcome.timed_out || outcome.interrupted || status_of(outcome) == Status::own_failure) {
        throw std::runtime_error(outcome.timed_out
                                     ? "it did not end in what was left of the timeout"
                                     : "it was cut short");
    }
    return outcome;
}

void Reruns::spend(Duration time) {
    if (job_.timeout) {
        job_.timeout = std::max(*job_.timeout - time, Duration(1));
    }
}

} // namespace rdma_ro
