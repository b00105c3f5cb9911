// SPDX-License-Identifier: GPL-2.0-or-later
// From what happened in the guests to the exit status and the messages.
#include "verdict.h"

#include "harness/text.h"
#include "samples.h"

#include <csignal>

namespace rdma_ro::test {
namespace {

const Job job{.timeout = std::chrono::seconds(8)};
constexpr int terminated = 128 + SIGTERM;

TEST(Verdict, ASuccessNeedsNoRemark) {
    const Outcome outcome{{exited("server"), exited("client")}};
    EXPECT_EQ(status_of(outcome), Status::success);
    EXPECT_EQ(remarks(job, outcome), Words{});
    EXPECT_EQ(cause_of_failure(job, outcome), "");
}

TEST(Verdict, NamesTheGuestThatFailedOnlyIfThereAreSeveral) {
    const Outcome alone{{exited("guest", 7)}}, pair{{exited("server"), exited("client", 2)}};
    EXPECT_EQ(status_of(alone), Status::command_failed);
    EXPECT_EQ(cause_of_failure(job, alone), "the command failed with status 7");
    EXPECT_EQ(status_of(pair), Status::command_failed);
    EXPECT_EQ(cause_of_failure(job, pair), "the client failed with status 2");
}

TEST(Verdict, AStaleReadCountsWhateverTheCommandsReturned) {
    for (const int status : {0, 1}) {
        const Outcome outcome{{exited("server"), with_finding(exited("client", status))}};
        EXPECT_EQ(status_of(outcome), Status::stale_read);
        EXPECT_TRUE(finding_reports(outcome).at(0).starts_with("STALE READ in the client"));
    }
}

TEST(Verdict, ASuppressedFindingIsOnlyCounted) {
    Finding known = stale_read();
    known.suppressed = true;
    const Outcome outcome{{with_finding(exited("guest"), known)}};
    EXPECT_EQ(status_of(outcome), Status::success);
    EXPECT_EQ(finding_reports(outcome), Words{});
    EXPECT_EQ(remarks(job, outcome), Words{"sites suppressed in the guest: 1"});
}

TEST(Verdict, AStoppedServerFailsOnlyWithAStatusOfItsOwn) {
    for (const int status : {0, terminated, 128 + SIGKILL}) {
        EXPECT_EQ(status_of({{stopped("server", status), exited("client")}}), Status::success);
    }
    const Outcome outcome{{stopped("server", 1), exited("client")}};
    EXPECT_EQ(status_of(outcome), Status::command_failed);
    EXPECT_EQ(cause_of_failure(job, outcome), "the server was stopped, and failed with status 1");
}

TEST(Verdict, BlamesTheGuestThatFailedAndNotTheOneThatWasStoppedForIt) {
    EXPECT_EQ(cause_of_failure(job, {{stopped("server", 1), exited("client", 3)}}),
              "the client failed with status 3");
}

TEST(Verdict, ATimeoutOrAnInterruptionIsTheFirstCause) {
    Outcome outcome{.guests = {stopped("guest", terminated)}, .timed_out = true};
    EXPECT_EQ(status_of(outcome), Status::command_failed);
    EXPECT_EQ(remarks(job, outcome), (Words{"timed out after 8 s; --timeout sets the limit",
                                            "the command was still running, and was stopped"}));
    outcome.interrupted = true;
    EXPECT_EQ(cause_of_failure(job, outcome), "interrupted");
}

TEST(Verdict, ACrashOfTheGuestIsTheUsersFailureAndOneOfQemuIsOurs) {
    Outcome outcome{{{.name = "guest", .ending = Ending::guest_down, .log_tail = "panic\n"}}};
    EXPECT_EQ(status_of(outcome), Status::command_failed);
    EXPECT_EQ(cause_of_failure(job, outcome),
              "the guest crashed or shut down; its console:\npanic\n");
    outcome.guests[0].ending = Ending::qemu_ended;
    EXPECT_EQ(status_of(outcome), Status::own_failure);
}

TEST(Verdict, AKernelReportFailsTheRunUnlessItIsSuppressedOrATimeout) {
    Outcome outcome{{exited("guest")}};
    std::vector<KernelReport>& reports = outcome.guests[0].kernel_reports;
    reports = {{.headline = "soft lockup", .is_timeout = true},
               {.headline = "known", .suppressed = true}};
    EXPECT_EQ(status_of(outcome), Status::success);
    EXPECT_TRUE(contains(remarks(job, outcome).at(0), "does not fail the run"));
    EXPECT_EQ(remarks(job, outcome).at(1), "kernel reports suppressed in the guest: 1");

    reports.push_back({.headline = "BUG: \x1b[2J"});
    EXPECT_EQ(status_of(outcome), Status::command_failed);
    EXPECT_EQ(cause_of_failure(job, outcome), "the guest's kernel reported: BUG: \ufffd[2J");
}

TEST(Verdict, AFullDetectorCannotPassARun) {
    Outcome outcome{{exited("guest")}};
    outcome.guests[0].device->overflowed = true;
    EXPECT_EQ(status_of(outcome), Status::own_failure);
    EXPECT_TRUE(contains(cause_of_failure(job, outcome), "may have gone unreported"));
    outcome.guests[0] = with_finding(outcome.guests[0]);
    EXPECT_EQ(status_of(outcome), Status::stale_read);
}

TEST(Verdict, SumsTheCountersOfTheGuestsThatHaveTheDevice) {
    Outcome outcome{
        {with_counter(exited("server"), "program_overtakes", 2),
         with_counter(with_counter(exited("client"), "program_overtakes", 3), "link_lost", 4)}};
    EXPECT_EQ(summary(outcome), "5 writes landed ahead of an earlier one; 0 were held; 0 relaxed "
                                "and 0 strict TLPs (profile relaxed, seed 1)");
    EXPECT_EQ(remarks(job, outcome), Words{"packets on the link: link_lost 4"});
    outcome.guests[0].device.reset();
    EXPECT_TRUE(summary(outcome).starts_with("3 writes"));
    outcome.guests[1].device.reset();
    EXPECT_TRUE(summary(outcome).starts_with("no reordering to report"));
}

} // namespace
} // namespace rdma_ro::test
