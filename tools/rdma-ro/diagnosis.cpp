// SPDX-License-Identifier: GPL-2.0-or-later
#include "diagnosis.h"

#include "verdict.h"

#include <fmt/core.h>

#include <algorithm>

namespace rdma_ro {
namespace {

constexpr const char* advice = "run it with --profile strict to see whether ordering matters";

// Empty if the job should be run again.
std::string reason_not_to_rerun(const Outcome& failure) {
    if (failure.counter("tx_roce_packets") + failure.counter("rx_roce_packets") == 0) {
        return "there was no RDMA traffic, so ordering is not the cause";
    }
    if (failure.timed_out) {
        return fmt::format("a run that timed out is not tried again; {}", advice);
    }
    return failure.read_input() ? fmt::format("its input is used up; {}", advice) : "";
}

// The cause without what differs between two runs: a kernel's timestamp, and the console's text.
std::string brief_cause(const Job& job, const Outcome& outcome) {
    return replaced(R"((?s)\[ *\d+\.\d+\] |[;\n].*)", cause_of_failure(job, outcome), "");
}

// One pass under strict proves little: a flaky test gives the same. So the failure must also
// repeat.
void compare_profiles(Diagnosis& diagnosis, const Request& request, const RunReport& report,
                      const Rerun& rerun) {
    const std::string& profile = request.machine.profile;
    const Outcome strict = rerun("strict");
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
    diagnosis.fails_again = status_of(rerun(profile)) != Status::success;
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

Diagnosis diagnose(const Request& request, const RunReport& report, const Rerun& rerun) {
    const SeedRun& failure = report.runs.back();
    if (request.machine.profile == "strict" ||
        std::ranges::none_of(failure.outcome.guests,
                             [](const GuestOutcome& guest) { return guest.device.has_value(); })) {
        return {};
    }
    Diagnosis diagnosis{reason_not_to_rerun(failure.outcome)};
    if (diagnosis.remark.empty()) {
        try {
            compare_profiles(diagnosis, request, report, rerun);
        } catch (const std::runtime_error& error) {
            diagnosis.remark = fmt::format("a rerun gave no answer ({}); {}", error.what(), advice);
        }
    }
    return diagnosis;
}

} // namespace rdma_ro
