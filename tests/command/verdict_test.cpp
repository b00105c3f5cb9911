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

TEST(Verdict, NamesTheLinksCountersThatAreNotZero) {
    const Outcome outcome{{with_counter(exited("server"), "link_lost", 1),
                           with_counter(exited("client"), "link_lost", 3)}};
    EXPECT_EQ(remarks(job, outcome), Words{"packets on the link: link_lost 4"});
}

TEST(Doubts, GetALineEachAndDoNotFailTheRun) {
    Outcome outcome{{with_finding(exited("guest"), doubtful_read())}};
    EXPECT_EQ(status_of(outcome), Status::success);
    EXPECT_EQ(finding_reports(outcome), Words{});
    EXPECT_EQ(remarks(job, outcome),
              Words{"doubtful read at app.c:28 in consume (guest): it got old bytes, but other "
                    "code read them again after they had landed"});
    for (int line = 1; line < 8; line++) {
        outcome.guests[0] = with_finding(outcome.guests[0], doubtful_read(line));
    }
    EXPECT_EQ(remarks(job, outcome).size(), 6U);
    EXPECT_EQ(remarks(job, outcome).back(), "and 3 more doubtful reads");
}

TEST(Doubts, CountAsFindingsOnRequestUnlessTheyAreSuppressed) {
    Outcome outcome{.guests = {with_finding(exited("guest"), doubtful_read())},
                    .fails_on_doubt = true};
    EXPECT_EQ(status_of(outcome), Status::stale_read);
    EXPECT_TRUE(finding_reports(outcome).at(0).starts_with("DOUBTFUL READ in the guest"));
    EXPECT_EQ(remarks(job, outcome), Words{});

    outcome.guests[0].device->doubts[0].suppressed = true;
    EXPECT_EQ(status_of(outcome), Status::success);
    EXPECT_EQ(finding_reports(outcome), Words{});
    EXPECT_EQ(remarks(job, outcome), Words{"doubts suppressed in the guest: 1"});
}

TEST(Doubts, GiveWayToAFindingAtTheirSiteUnlessOnlyThatIsSuppressed) {
    std::vector doubts{doubtful_read(28), doubtful_read(29)};
    Finding known = stale_read();
    known.suppressed = true;
    drop_covered(doubts, {known});
    EXPECT_EQ(doubts.size(), 2U);
    drop_covered(doubts, {stale_read()});
    ASSERT_EQ(doubts.size(), 1U);
    EXPECT_EQ(doubts[0].site().line, 29);
}

TEST(Doubts, OfEarlierSeedsAreKeptOnceWithTheirSeed) {
    Outcome first{{exited("guest")}}, second{{with_finding(exited("guest"))}};
    first.guests[0].device->doubts = {doubtful_read(28), doubtful_read(29), doubtful_read(30)};
    DeviceState& device = *second.guests[0].device;
    device.seed = device.doubts.emplace_back(doubtful_read(30)).seed = 2;
    second.inherit_doubts(first);
    const Words lines = remarks(job, second);
    ASSERT_EQ(lines.size(), 2U);
    EXPECT_TRUE(contains(lines[0], "app.c:29 in consume (guest, seed 1):"));
    EXPECT_TRUE(contains(lines[1], "app.c:30 in consume (guest):"));
}

const GuestOutcome tested =
    with_tally(exited("server"), {.messages_held = 3, .relaxed_messages = 2, .reads_judged = 50});

TEST(Verdict, ReorderingWasTestedIfAWriteOvertookOrARelaxedMessageWasHeld) {
    const auto tests_reordering = [](const GuestOutcome& guest) {
        Totals totals;
        totals.add({{guest}});
        return totals.tested_reordering();
    };
    EXPECT_TRUE(tests_reordering(tested));
    EXPECT_TRUE(tests_reordering(with_counter(exited("guest"), "program_overtakes", 1)));
    EXPECT_FALSE(tests_reordering(with_tally(exited("guest"), {.messages_held = 3})));
    EXPECT_FALSE(tests_reordering(exited("guest")));
}

TEST(LastLine, SumsTheGuestsAndTheSeeds) {
    Outcome outcome{{tested, tested}};
    EXPECT_EQ(summary(outcome), "held 6 of the program's messages and judged 100 reads: none "
                                "stale, none in doubt (profile relaxed, seed 1)");
    Totals earlier;
    earlier.add(outcome);
    earlier.add(outcome);
    outcome.guests[0].device.reset();
    outcome.guests[1].device->seed = 9;
    EXPECT_EQ(summary(outcome, earlier),
              "held 15 of the program's messages and judged 250 reads: none stale, none in doubt "
              "(profile relaxed, seeds 7 to 9)");
}

TEST(LastLine, CountsTheVerdictsAndSaysWhatToDoAboutDoubts) {
    Outcome outcome{{with_finding(tested), with_finding(tested, doubtful_read())}};
    EXPECT_TRUE(contains(summary(outcome), "reads: stale at 1 place, in doubt at 1 place; "
                                           "--fail-on-doubt shows doubts in full, and fails"));
    outcome.fails_on_doubt = true;
    outcome.guests[0].device->findings[0].suppressed = true;
    EXPECT_TRUE(contains(summary(outcome),
                         "reads: suppressed at 1 place, no other stale, in doubt at 1 place ("));
    outcome.guests[0].device->overflowed = true;
    EXPECT_FALSE(contains(summary(outcome), "stale"));
}

TEST(LastLine, CountsTheDoubtsThatHadNoRoom) {
    Outcome outcome{{with_tally(exited("guest"), {.messages_held = 1, .unlisted_doubts = 2})}};
    EXPECT_TRUE(
        contains(summary(outcome), ": none stale, 2 doubtful reads that it had no room to list"));
    EXPECT_FALSE(outcome.overflowed());
    outcome.fails_on_doubt = true;
    EXPECT_TRUE(outcome.overflowed());
}

TEST(LastLine, SaysWhyHeldMessagesGaveNoReadToJudge) {
    const GuestOutcome patient =
        with_tally(exited("guest"), {.messages_held = 2, .relaxed_messages = 2});
    EXPECT_TRUE(
        contains(summary({{patient}}), "0 reads, since no read came before its data: none"));
    EXPECT_FALSE(contains(summary({{with_finding(patient)}}), "since"));
}

TEST(LastLine, DoesNotBlameTheKeysIfRelaxedOrderingWasSwitchedOff) {
    const Outcome outcome{
        {with_tally(exited("guest"), {.messages_held = 1, .relaxed_key_messages = 1})}};
    EXPECT_TRUE(contains(summary(outcome), "none of its messages was relaxed"));
    EXPECT_FALSE(contains(summary(outcome), "force-ro"));
}

TEST(LastLine, NamesForceRoIfNoKeyWasRelaxed) {
    Outcome outcome{{with_tally(exited("guest"), {.messages_held = 1})}};
    EXPECT_TRUE(contains(summary(outcome), "it used no relaxed key, so Relaxed Ordering was not "
                                           "tested: --profile force-ro"));
    outcome.guests[0].device->profile = "force-ro";
    EXPECT_TRUE(contains(summary(outcome), "none of its messages was relaxed"));
    EXPECT_FALSE(contains(summary(outcome), "--profile"));
}

TEST(LastLine, DoesNotBlameTheKeysIfNoDataCame) {
    Outcome outcome{{with_tally(exited("guest"), {})}};
    outcome.guests[0].device->counters["tx_roce_packets"] = 1;
    EXPECT_TRUE(summary(outcome).starts_with("none of the program's data came"));
    EXPECT_FALSE(contains(summary(outcome), "force-ro"));
}

TEST(LastLine, SaysWhyNothingWasJudged) {
    Outcome outcome{{exited("guest")}};
    std::optional<DeviceState>& device = outcome.guests[0].device;
    EXPECT_TRUE(summary(outcome).starts_with("there was no RDMA traffic"));
    device->counters["tx_roce_packets"] = 1;
    EXPECT_TRUE(contains(summary(outcome), "if it uses no relaxed key, --profile force-ro"));
    device->counters["program_overtakes"] = 5;
    EXPECT_EQ(summary(outcome),
              "the detector was off, so no reads were judged; 5 of the program's writes landed "
              "ahead of an earlier one (profile relaxed, seed 1)");
    device->profile = "strict";
    EXPECT_TRUE(summary(outcome).starts_with("the strict profile holds no message"));
    device.reset();
    EXPECT_TRUE(summary(outcome).starts_with("no reordering to report"));
}

} // namespace
} // namespace rdma_ro::test
