// SPDX-License-Identifier: GPL-2.0-or-later
#include "rerun.h"

#include "folder_copy.h"
#include "testbed.h"
#include "verdict.h"

#include <fmt/core.h>

#include <algorithm>

namespace rdma_ro {
namespace {

constexpr const char* advice = "run it with --profile strict to see whether ordering matters";

class Silence : public Output {
    void write(std::string_view, OutputStream, std::string_view) override {}
};

class Reruns {
public:
    Reruns(const Request& request, Duration spent, Output& output, std::stop_token interruption)
        : machine_(request.machine), topology_(request.topology), job_(request.job),
          output_(output), interruption_(std::move(interruption)) {
        machine_.captures = false;
        job_.input = Input::none;
        job_.lists_programs = false;
        spend(spent);
    }

    // Throws if the run says nothing about the failure.
    Outcome run(const std::string& profile) {
        Machine machine = machine_;
        machine.profile = profile;
        std::optional<FolderCopy> copy;
        if (machine.folder) {
            machine.folder_copy = copy.emplace(*machine.folder).path();
        }
        output_.note(fmt::format("running it again under --profile {}, silently and on a copy of "
                                 "the folder; --no-rerun skips this",
                                 profile));
        Silence silence;
        Testbed testbed(machine, topology_, silence, interruption_);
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

private:
    void spend(Duration time) {
        if (job_.timeout) {
            job_.timeout = std::max(*job_.timeout - time, Duration(1));
        }
    }

    Machine machine_;
    Topology topology_;
    Job job_;
    Output& output_;
    std::stop_token interruption_;
};

// Empty if there is none.
std::string reason_not_to_rerun(const Outcome& failure) {
    if (failure.counter("tx_roce_packets") + failure.counter("rx_roce_packets") == 0) {
        return "there was no RDMA traffic, so ordering is not the cause";
    }
    if (failure.timed_out) {
        return fmt::format("a run that timed out is not tried again; {}", advice);
    }
    return failure.read_input() ? fmt::format("its input is used up; {}", advice) : "";
}

// Without a kernel's timestamp, or the console that may follow.
std::string brief_cause(const Job& job, const Outcome& outcome) {
    return replaced(R"((?s)\[ *\d+\.\d+\] |[;\n].*)", cause_of_failure(job, outcome), "");
}

// One pass under strict proves little: a flaky test gives the same. So the failure must also
// repeat.
void compare_profiles(Diagnosis& diagnosis, const Request& request, const RunReport& report,
                      Reruns& reruns) {
    const std::string& profile = request.machine.profile;
    const Outcome strict = reruns.run("strict");
    diagnosis.passes_under_strict = status_of(strict) == Status::success;
    if (!*diagnosis.passes_under_strict) {
        const std::string cause = brief_cause(request.job, strict);
        diagnosis.remark =
            cause == brief_cause(request.job, report.runs.back().outcome)
                ? "it fails under strict too: " + cause
                : fmt::format("it fails in another way under strict ({}), so the cause is not "
                              "known. That run met what the first had left in the folder",
                              cause);
        return;
    }
    diagnosis.fails_again = status_of(reruns.run(profile)) != Status::success;
    if (!*diagnosis.fails_again) {
        diagnosis.remark = fmt::format(
            "it passes under strict, but now under {} too, so the cause is not known: it may be "
            "timing, or what {} left behind",
            profile, report.runs.size() > 1 ? "earlier seeds" : "the first run");
    } else if (report.runs.back().outcome.counter("program_overtakes") == 0) {
        diagnosis.remark = fmt::format(
            "it failed twice under {0} and passes under strict. None of its writes was reordered, "
            "but {0} also delays writes, fetches and completions",
            profile);
    } else {
        diagnosis.remark = fmt::format(
            "it failed twice under {} and it passes under strict, so ordering is the likely cause",
            profile);
    }
}

} // namespace

Diagnosis diagnose(const Request& request, const RunReport& report, Output& output,
                   std::stop_token interruption) {
    const SeedRun& failure = report.runs.back();
    if (request.machine.profile == "strict" ||
        std::ranges::none_of(failure.outcome.guests,
                             [](const GuestOutcome& guest) { return guest.device.has_value(); })) {
        return {};
    }
    Diagnosis diagnosis{reason_not_to_rerun(failure.outcome)};
    if (diagnosis.remark.empty()) {
        try {
            Reruns reruns(request, failure.time, output, std::move(interruption));
            compare_profiles(diagnosis, request, report, reruns);
        } catch (const std::runtime_error& error) {
            diagnosis.remark = fmt::format("a rerun gave no answer ({}); {}", error.what(), advice);
        }
    }
    return diagnosis;
}

} // namespace rdma_ro
