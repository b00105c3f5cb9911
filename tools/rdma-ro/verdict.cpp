// SPDX-License-Identifier: GPL-2.0-or-later
#include "verdict.h"

#include "report/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace rdma_ro {
namespace {

std::string remark_on_ending(const Outcome& outcome, const GuestOutcome& guest) {
    const std::string_view name = guest.name;
    const std::string command =
        outcome.guests.size() == 1 ? "the command" : fmt::format("the {}", name);
    switch (guest.ending) {
    case Ending::not_started:
        return command + " was not started";
    case Ending::exited:
        return guest.exit_status == 0
                   ? ""
                   : fmt::format("{} failed with status {}", command, guest.exit_status.value());
    case Ending::stopped:
        return guest.command_failed() ? fmt::format("{} was stopped, and failed with status {}",
                                                    command, guest.exit_status.value())
                                      : command + " was still running, and was stopped";
    case Ending::hung:
        return fmt::format("{} could not be stopped; the console:\n{}", command, guest.log_tail);
    case Ending::guest_down:
        return fmt::format("the {} crashed or shut down; its console:\n{}", name, guest.log_tail);
    case Ending::qemu_ended:
        return fmt::format("the {}'s QEMU ended unexpectedly:\n{}", name, guest.log_tail);
    }
    return "";
}

std::string remark_on_being_cut_short(const Job& job, const Outcome& outcome) {
    if (outcome.interrupted) {
        return "interrupted";
    }
    return outcome.timed_out ? fmt::format("timed out after {} s; --timeout sets the limit",
                                           job.timeout.value() / std::chrono::seconds(1))
                             : "";
}

std::string remark_on_overflow(const Outcome& outcome) {
    return outcome.overflowed() ? "the detector had no room for all its sites, so stale reads may "
                                  "have gone unreported; split the work into several runs"
                                : "";
}

std::string kernel_headline(const GuestOutcome& guest, const KernelReport& report) {
    return printable(fmt::format(
        "the {}'s kernel reported: {}{}", guest.name, report.headline,
        report.is_timeout ? " (a busy host can cause this, so it does not fail the run)" : ""));
}

// The first few reports are shown in full, unless the console is shown anyway. The rest get only
// their headlines.
Words remarks_on_kernel(const GuestOutcome& guest) {
    constexpr size_t most_whole = 3, most = 100;
    Words messages;
    for (const KernelReport& report : guest.kernel_reports) {
        if (!report.suppressed && messages.size() < most) {
            const bool whole =
                messages.size() < most_whole && guest.log_tail.empty() && report.lines.size() > 1;
            messages.push_back(
                kernel_headline(guest, report) +
                (whole ? printable(fmt::format("\n    {}", fmt::join(report.lines, "\n    ")))
                       : ""));
        }
    }
    if (const auto count = std::ranges::count_if(guest.kernel_reports, &KernelReport::suppressed)) {
        messages.push_back(
            fmt::format("kernel reports suppressed in the {}: {}", guest.name, count));
    }
    return messages;
}

// The link's counters that are not zero, under the device's names for them.
std::string remark_on_link(const Outcome& outcome) {
    Words counts;
    for (const char* name : {"link_lost", "link_duplicated", "link_reordered", "link_corrupted",
                             "link_stalled", "link_marked", "link_queue_drops", "np_cnp_sent"}) {
        if (const uint64_t count = outcome.counter(name); count != 0) {
            counts.push_back(fmt::format("{} {}", name, count));
        }
    }
    return counts.empty() ? "" : fmt::format("packets on the link: {}", fmt::join(counts, ", "));
}

} // namespace

Status status_of(const Outcome& outcome) {
    if (std::ranges::count(outcome.guests, Ending::qemu_ended, &GuestOutcome::ending) != 0) {
        return Status::own_failure;
    }
    if (outcome.found_stale_read()) {
        return Status::stale_read;
    }
    if (!outcome.succeeded()) {
        return Status::command_failed;
    }
    return outcome.overflowed() ? Status::own_failure : Status::success;
}

// A command that we stopped is seldom the cause, so those come last.
std::string cause_of_failure(const Job& job, const Outcome& outcome) {
    Words causes{remark_on_being_cut_short(job, outcome)};
    for (const GuestOutcome& guest : outcome.guests) {
        if (const KernelReport* report = guest.kernel_fault()) {
            causes.push_back(kernel_headline(guest, *report));
        }
    }
    for (const bool stopped : {false, true}) {
        for (const GuestOutcome& guest : outcome.guests) {
            if ((guest.ending == Ending::stopped) == stopped &&
                (!stopped || guest.command_failed())) {
                causes.push_back(remark_on_ending(outcome, guest));
            }
        }
    }
    causes.push_back(remark_on_overflow(outcome));
    std::erase(causes, "");
    return causes.empty() ? "" : causes.front();
}

Words remarks(const Job& job, const Outcome& outcome) {
    Words messages{remark_on_being_cut_short(job, outcome)};
    for (const GuestOutcome& guest : outcome.guests) {
        if (guest.never_listened) {
            messages.emplace_back("the client was started although the server did not listen");
        }
        messages.push_back(remark_on_ending(outcome, guest));
        if (!guest.missing_library.empty()) {
            messages.push_back(fmt::format(
                "the {} has no {}. Name the Debian 13 package that holds it in --install, or put "
                "it in this folder and set LD_LIBRARY_PATH in the command",
                guest.name, printable(guest.missing_library)));
        }
        if (const auto count = std::ranges::count_if(guest.findings(), &Finding::suppressed)) {
            messages.push_back(fmt::format("sites suppressed in the {}: {}", guest.name, count));
        }
        std::ranges::copy(remarks_on_kernel(guest), std::back_inserter(messages));
    }
    messages.push_back(remark_on_overflow(outcome));
    messages.push_back(remark_on_link(outcome));
    std::erase(messages, "");
    return messages;
}

Words finding_reports(const Outcome& outcome) {
    Words reports;
    for (const GuestOutcome& guest : outcome.guests) {
        for (const Finding& finding : guest.findings()) {
            if (!finding.suppressed) {
                reports.push_back(full_report(finding, guest.name));
            }
        }
    }
    return reports;
}

std::string summary(const Outcome& outcome) {
    const auto guest = std::ranges::find_if(
        outcome.guests, [](const GuestOutcome& each) { return each.device.has_value(); });
    if (guest == outcome.guests.end()) {
        return "no reordering to report: no guest has a running rdma-ro device";
    }
    return fmt::format("{} writes landed ahead of an earlier one; {} were held; "
                       "{} relaxed and {} strict TLPs (profile {}, seed {})",
                       outcome.counter("program_overtakes"), outcome.counter("held_writes"),
                       outcome.counter("relaxed_tlps"), outcome.counter("strict_tlps"),
                       guest->device->profile, guest->device->seed);
}

} // namespace rdma_ro
