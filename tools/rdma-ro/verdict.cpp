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

std::string counted(uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

using List = std::span<const Finding> (GuestOutcome::*)() const;

Words reports_on(const Outcome& outcome, List list) {
    Words reports;
    for (const GuestOutcome& guest : outcome.guests) {
        for (const Finding& finding : (guest.*list)()) {
            if (!finding.suppressed) {
                reports.push_back(full_report(finding, guest.name));
            }
        }
    }
    return reports;
}

size_t count_sites(const Outcome& outcome, List list, bool suppressed) {
    size_t count = 0;
    for (const GuestOutcome& guest : outcome.guests) {
        count += std::ranges::count((guest.*list)(), suppressed, &Finding::suppressed);
    }
    return count;
}

// A line for each of the first few, unless all are reported in full.
Words remarks_on_doubts(const Outcome& outcome) {
    constexpr size_t most = 5;
    if (outcome.fails_on_doubt) {
        return {};
    }
    Words messages;
    for (const GuestOutcome& guest : outcome.guests) {
        for (const Finding& doubt : guest.doubts()) {
            if (!doubt.suppressed && messages.size() < most) {
                const bool is_inherited = doubt.seed != guest.device->seed;
                messages.push_back(fmt::format(
                    "{} ({}{}): {}", headline(doubt), guest.name,
                    is_inherited ? fmt::format(", seed {}", doubt.seed) : "", reason_for(doubt)));
            }
        }
    }
    if (const size_t count = count_sites(outcome, &GuestOutcome::doubts, false); count > most) {
        messages.push_back("and " + counted(count - most, "more doubtful read"));
    }
    return messages;
}

std::string verdicts_on_reads(const Outcome& outcome, const Tally& tally) {
    const size_t stale = count_sites(outcome, &GuestOutcome::findings, false);
    const size_t doubts = count_sites(outcome, &GuestOutcome::doubts, false);
    const size_t suppressed = count_sites(outcome, &GuestOutcome::findings, true) +
                              count_sites(outcome, &GuestOutcome::doubts, true);
    Words parts;
    if (suppressed != 0) {
        parts.push_back("suppressed at " + counted(suppressed, "place"));
    }
    if (stale != 0) {
        parts.push_back("stale at " + counted(stale, "place"));
    } else if (!outcome.overflowed()) {
        parts.emplace_back(suppressed != 0 ? "no other stale" : "none stale");
    }
    if (doubts != 0 || tally.unlisted_doubts == 0) {
        parts.push_back(doubts != 0 ? "in doubt at " + counted(doubts, "place") : "none in doubt");
    }
    if (tally.unlisted_doubts != 0) {
        parts.push_back(counted(tally.unlisted_doubts, "doubtful read") +
                        " that it had no room to list");
    }
    return fmt::format("{}{}", fmt::join(parts, ", "),
                       doubts != 0 && !outcome.fails_on_doubt
                           ? "; --fail-on-doubt shows doubts in full, and fails on them"
                           : "");
}

std::string what_was_tested(const Outcome& outcome, const Totals& totals,
                            std::string_view profile) {
    constexpr std::string_view force = "--profile force-ro treats every key as relaxed";
    const Tally tally = totals.tally.value_or(Tally{});
    // A reset of the device clears its counters, but not the tally.
    if (totals.packets + tally.messages_held == 0) {
        return "there was no RDMA traffic, so nothing was tested";
    }
    if (profile == "strict" && tally.messages_held == 0) {
        return "the strict profile holds no message, so ordering was not tested; --profile relaxed "
               "tests it";
    }
    if (!totals.tally) {
        return fmt::format("the detector was off, so no reads were judged; {} of the program's "
                           "writes landed ahead of an earlier one{}",
                           totals.overtakes,
                           totals.overtakes == 0 && profile == "relaxed"
                               ? fmt::format("; if it uses no relaxed key, {}", force)
                               : "");
    }
    if (tally.messages_held == 0) {
        return "none of the program's data came to an rdma-ro adapter, so nothing was tested";
    }
    const bool read_only_landed_data =
        tally.reads_judged == 0 &&
        std::ranges::all_of(outcome.guests, [](const GuestOutcome& guest) {
            return guest.findings().empty() && guest.doubts().empty();
        });
    std::string text =
        fmt::format("held {} of the program's messages and judged {}{}: {}", tally.messages_held,
                    counted(tally.reads_judged, "read"),
                    read_only_landed_data ? ", since no read came before its data" : "",
                    verdicts_on_reads(outcome, tally));
    if (tally.relaxed_messages == 0) {
        text +=
            profile == "force-ro" || tally.relaxed_key_messages != 0
                ? "; none of its messages was relaxed, so Relaxed Ordering was not tested"
                : fmt::format("; it used no relaxed key, so Relaxed Ordering was not tested: {}",
                              force);
    }
    return text;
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
    Words messages = remarks_on_doubts(outcome);
    messages.push_back(remark_on_being_cut_short(job, outcome));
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
        if (const auto count = std::ranges::count_if(guest.doubts(), &Finding::suppressed)) {
            messages.push_back(fmt::format("doubts suppressed in the {}: {}", guest.name, count));
        }
        std::ranges::copy(remarks_on_kernel(guest), std::back_inserter(messages));
    }
    messages.push_back(remark_on_overflow(outcome));
    messages.push_back(remark_on_link(outcome));
    std::erase(messages, "");
    return messages;
}

Words finding_reports(const Outcome& outcome) {
    Words reports = reports_on(outcome, &GuestOutcome::findings);
    if (outcome.fails_on_doubt) {
        std::ranges::copy(doubt_reports(outcome), std::back_inserter(reports));
    }
    return reports;
}

Words doubt_reports(const Outcome& outcome) {
    return reports_on(outcome, &GuestOutcome::doubts);
}

void Totals::add(const Outcome& outcome) {
    seeds++;
    packets += outcome.counter("tx_roce_packets") + outcome.counter("rx_roce_packets");
    overtakes += outcome.counter("program_overtakes");
    for (const GuestOutcome& guest : outcome.guests) {
        if (guest.device && guest.device->tally) {
            tally = tally.value_or(Tally{}) += *guest.device->tally;
        }
    }
}

// With the detector a write overtakes only if the program asks for it, which a correct one need
// never do. It had its chance if a relaxed message was held.
bool Totals::tested_reordering() const {
    return overtakes != 0 || (tally && tally->relaxed_messages != 0);
}

std::string summary(const Outcome& outcome, Totals earlier) {
    const auto guest = std::ranges::find_if(
        outcome.guests, [](const GuestOutcome& each) { return each.device.has_value(); });
    if (guest == outcome.guests.end()) {
        return "no reordering to report: no guest has a running rdma-ro device";
    }
    const DeviceState& device = *guest->device;
    const std::string seeds =
        earlier.seeds == 0
            ? fmt::format("seed {}", device.seed)
            : fmt::format("seeds {} to {}", device.seed - earlier.seeds, device.seed);
    earlier.add(outcome);
    return fmt::format("{} (profile {}, {})", what_was_tested(outcome, earlier, device.profile),
                       device.profile, seeds);
}

} // namespace rdma_ro
