// SPDX-License-Identifier: GPL-2.0-or-later
// A finding as text, and a run as junit.xml and report.html.
#include "abi/queues.h"
#include "harness/text.h"
#include "report/run_report.h"
#include "report/text.h"
#include "samples.h"

namespace rdma_ro::test {
namespace {

// The attributes and text of a document, as a parser reads them. Throws if it is not well formed.
std::string text_in_xml(const std::string& document) {
    const GMarkupParser parser{
        .start_element =
            [](GMarkupParseContext*, const char*, const char**, const char** values, void* text,
               GError**) {
                for (; *values != nullptr; ++values) {
                    *static_cast<std::string*>(text) += std::string(*values) + "\n";
                }
            },
        .text = [](GMarkupParseContext*, const char* start, size_t size, void* text,
                   GError**) { static_cast<std::string*>(text)->append(start, size); }};
    std::string text;
    const Owned<GMarkupParseContext, g_markup_parse_context_free> context(
        g_markup_parse_context_new(&parser, GMarkupParseFlags{}, &text, nullptr));
    GError* error = nullptr;
    if (g_markup_parse_context_parse(context.get(), document.c_str(), -1, &error) != FALSE) {
        g_markup_parse_context_end_parse(context.get(), &error);
    }
    throw_if(error);
    return text;
}

// Seed 1 passed, and seed 2 ended so.
RunReport report_of(const GuestOutcome& guest, Status status) {
    return {.title = "./app",
            .repeat = "rdma-ro run --seed 2 -- ./app",
            .runs = {{1, {}, Duration(1500)}, {2, {{guest}}, Duration(20)}},
            .exit_status = static_cast<int>(status)};
}

TEST(TextReport, ShowsBothWritesTheRuleAndTheFix) {
    EXPECT_EQ(full_report(stale_read(), "server"), R"(STALE READ in the server, of 1 message
  A load at 0x1000 returned 00 in place of 01:
    #0 memcpy /usr/lib/libc.so.6+0x10
    #1 consume app.c:28
    #2 main app.c:57
  Not yet landed: RDMA WRITE, message 1 of queue pair 2, bytes 0x1000 to 0x13bf (960), relaxed
    key 0x202: REMOTE_WRITE | RELAXED_ORDERING
  Overtook it, and was read first: RDMA WRITE, message 1 of queue pair 2, bytes 0x13c0 to 0x13ff (64), relaxed
    key 0x202: REMOTE_WRITE | RELAXED_ORDERING
  Rules 1 and 8: the parts of a message with Relaxed Ordering may land in any order, so no
    byte of it proves that the rest has landed.
  Fix: Wait for a completion (SEND, or WRITE with immediate) before you read. Or poll a flag
    that is written after the data, through a key without IBV_ACCESS_RELAXED_ORDERING.
SUMMARY: stale read at app.c:28 in consume
)");
}

TEST(TextReport, NamesTheRuleThatAllowsEachKindOfFinding) {
    Finding overwritten = stale_read(), not_overtaken = stale_read();
    overwritten.kind = "overwritten";
    not_overtaken.overtaker = {};
    EXPECT_TRUE(contains(full_report(overwritten, "guest"), "Rule 2:"));
    EXPECT_TRUE(contains(full_report(overwritten, "guest"), "Landed last: the older"));
    EXPECT_TRUE(contains(full_report(not_overtaken, "guest"), "Rule 11:"));
    EXPECT_FALSE(contains(full_report(not_overtaken, "guest"), "Overtook it"));
}

// The program polled the first byte, and read the tail.
Finding first_byte_poll() {
    Finding finding = stale_read();
    std::swap(finding.write, finding.overtaker);
    return finding;
}

TEST(TextReport, GivesEachKindOfOvertakerItsOwnRuleAndFix) {
    Finding flag = stale_read(), first_byte = first_byte_poll(), completion = stale_read();
    flag.overtaker.message++;
    EXPECT_TRUE(contains(full_report(flag, "guest"), "Rule 1: a write with Relaxed Ordering"));

    EXPECT_TRUE(contains(full_report(first_byte, "guest"), "Rules 1 and 8:"));
    first_byte.write.relaxed = first_byte.overtaker.relaxed = false;
    for (const char* part : {"Came before it", "Rule 8:", "Fix: Poll the last byte"}) {
        EXPECT_TRUE(contains(full_report(first_byte, "guest"), part));
    }
    first_byte.write.message++;
    EXPECT_TRUE(contains(full_report(first_byte, "guest"), "Fix: Write the flag after the data"));

    completion.overtaker = {.operation = "control", .serial = 9, .length = 64};
    for (const char* part : {"control write\n  Rule 1 is broken", "The program is right",
                             "Fix: Clear Enable Relaxed Ordering"}) {
        EXPECT_TRUE(contains(full_report(completion, "guest"), part));
    }
}

TEST(TextReport, SaysHowTheProgramWasTold) {
    Finding finding = stale_read();
    finding.overtaker = {};
    for (const auto& [told_by, words] : {std::pair{"word", "through another NIC"},
                                         {"completion", "A completion or a strict write had told"},
                                         {"spinning", "still spinning"}}) {
        finding.told_by = told_by;
        EXPECT_TRUE(contains(full_report(finding, "guest"), words));
    }
}

TEST(TextReport, CallsItAHazardOnlyIfTheProgramIsRightWithTheKeysThatItAskedFor) {
    const auto is_hazard_if_forced = [](Finding finding) {
        finding.write.access = finding.overtaker.access = RDMA_RO_ACCESS_REMOTE_WRITE;
        return bool(contains(full_report(finding, "guest"), "This is a hazard, not a bug today"));
    };
    Finding acknowledged = stale_read();
    acknowledged.overtaker = {};
    EXPECT_TRUE(is_hazard_if_forced(stale_read()));
    EXPECT_FALSE(is_hazard_if_forced(first_byte_poll()));
    EXPECT_FALSE(is_hazard_if_forced(acknowledged));
}

TEST(TextReport, GivesEachDoubtItsReasonInWords) {
    Finding doubt = doubtful_read();
    for (const char* name :
         {"read-again", "few-bytes", "unchanged", "untold", "polls", "no-room", "saved"}) {
        doubt.doubt = name;
        EXPECT_NE(reason_for(doubt), name);
        EXPECT_TRUE(contains(full_report(doubt, "guest"), std::string(reason_for(doubt))));
    }
    doubt.load.expected = doubt.load.loaded;
    EXPECT_TRUE(contains(full_report(doubt, "guest"), "returned 00, the same as the new bytes:"));
}

TEST(TextReport, HasOneFindingForEachLine) {
    Finding same_process = stale_read(), other_process = stale_read(), other_line = stale_read();
    same_process.count = 3;
    other_process.load.address_space = 2;
    other_process.time++;
    other_line.frames[1].line++;
    other_line.time++;
    const auto merged = merged_by_site({other_line, stale_read(), same_process, other_process});
    ASSERT_EQ(merged.size(), 2U);
    EXPECT_EQ(merged[0].count, 4U) << "one process's loads are of the same messages";
    EXPECT_EQ(merged[1].site().line, 29);
}

TEST(Junit, HasACaseForEachSeedAndTheFindingInTheLast) {
    const std::string xml = junit_xml(report_of(with_finding(exited("guest")), Status::stale_read));
    EXPECT_TRUE(contains(xml, R"(tests="2" failures="1" errors="0")"));
    EXPECT_TRUE(contains(xml, "name=\"seed 1\" time=\"1.500\">\n    </testcase>"));
    EXPECT_TRUE(contains(xml, R"(<failure message="stale read at app.c:28 in consume">)"));
    EXPECT_TRUE(contains(text_in_xml(xml), full_report(stale_read(), "guest")));
    EXPECT_TRUE(contains(xml, "To repeat: rdma-ro run --seed 2 -- ./app"));
}

TEST(Junit, GivesTheFirstLineOfTheCauseAsTheMessage) {
    RunReport report = report_of(exited("guest", 1), Status::command_failed);
    report.cause = "the guest crashed\nits console";
    EXPECT_TRUE(contains(junit_xml(report), R"(<failure message="the guest crashed">)"));
}

TEST(Junit, KeepsTheRemarksOnARunThatPassed) {
    RunReport report = report_of(exited("guest"), Status::success);
    report.remarks = {"it did not come back"};
    EXPECT_TRUE(contains(junit_xml(report), R"(failures="0" errors="0")"));
    EXPECT_TRUE(contains(junit_xml(report), "<system-err>it did not come back</system-err>"));
}

TEST(Documents, ShowADoubtInFullAndFailOnItOnlyOnRequest) {
    RunReport report = report_of(with_finding(exited("guest"), doubtful_read()), Status::success);
    report.summary = "what was tested";
    EXPECT_TRUE(contains(junit_xml(report), R"(failures="0")"));
    EXPECT_TRUE(contains(junit_xml(report), "<system-out>DOUBTFUL READ"));
    EXPECT_TRUE(contains(text_in_xml(junit_xml(report)), "what was tested"));
    for (const char* part : {R"("good">No stale read found, but some reads are in doubt)",
                             "<h2>doubtful read at app.c:28", ">doubtful read</text>"}) {
        EXPECT_TRUE(contains(html_page(report), part));
    }

    report.runs.back().outcome.fails_on_doubt = true;
    report.exit_status = static_cast<int>(Status::stale_read);
    EXPECT_TRUE(contains(junit_xml(report),
                         R"(<failure message="doubtful read at app.c:28 in consume">DOUBTFUL)"));
    EXPECT_TRUE(contains(junit_xml(report), "<system-out>what was tested"));
    EXPECT_TRUE(contains(html_page(report), R"("bad">No stale read found, but)"));
}

TEST(Junit, HasAnErrorForAGuestThatDidNotBoot) {
    const std::string xml = junit_xml({.exit_status = 125, .error = "no boot"});
    EXPECT_TRUE(contains(xml, R"(tests="1" failures="0" errors="1")"));
    EXPECT_TRUE(contains(xml, R"(name="boot")"));
    EXPECT_TRUE(contains(xml, R"(<error message="no boot">)"));
}

TEST(Html, DrawsAFindingsTimeline) {
    const std::string page =
        html_page(report_of(with_finding(exited("guest")), Status::stale_read));
    for (const char* part :
         {R"(<h1 class="bad">Stale read found)", "<h2>stale read at app.c:28 in consume",
          R"(<g class="stale">)", R"(<g class="seen">)", ">stale read</text>", "Seeds run: 2."}) {
        EXPECT_TRUE(contains(page, part));
    }
}

TEST(Html, PlotsRatesOnlyAfterCongestion) {
    GuestOutcome guest = with_counter(exited("client"), "rp_cnp_handled", 9);
    const std::string calm = html_page(report_of(guest, Status::success));
    EXPECT_TRUE(contains(calm, R"(<h1 class="good">Nothing found)"));
    EXPECT_FALSE(contains(calm, "<svg"));

    guest.device->rates = {{2, 0, 1000}, {2, 500, 10}, {3, 100, 0}};
    const std::string page = html_page(report_of(guest, Status::success));
    for (const char* part : {"Congestion at the client", ">QP 2<", ">QP 3<", "received: 9."}) {
        EXPECT_TRUE(contains(page, part));
    }
    EXPECT_FALSE(match("nan|inf", page)) << page;
}

TEST(Documents, ShowAGuestsTextAndDoNotObeyIt) {
    const std::string text = "<i>é, \"x\"&\x01\xff";
    Finding finding = stale_read();
    finding.frames[1].function = text;
    RunReport report = report_of(with_finding(exited("guest"), finding), Status::stale_read);
    report.title = report.repeat = text;
    report.remarks = {text};
    EXPECT_TRUE(contains(text_in_xml(junit_xml(report)), "<i>é, \"x\"&\ufffd\ufffd"));
    EXPECT_TRUE(contains(html_page(report), "&lt;i&gt;é, &quot;x&quot;&amp;\ufffd\ufffd"));
    for (const std::string& document : {junit_xml(report), html_page(report)}) {
        EXPECT_FALSE(contains(document, "<i>"));
    }
}

} // namespace
} // namespace rdma_ro::test
