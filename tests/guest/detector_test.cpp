// SPDX-License-Identifier: GPL-2.0-or-later
// The detector on real programs. The harness fails every other test in which it finds anything.
#include "harness/command.h"
#include "harness/findings.h"
#include "harness/text.h"

namespace rdma_ro::test {
namespace {

TEST(Detector, FindsEachExampleThatReadsStaleDataAtItsLine) {
    for (const std::string name :
         {"last_byte", "flag_after_data", "sender_completion", "overwrite"}) {
        const Step step =
            two_guests().expecting_stale_reads().run_on_both(example_program(name), "broken");
        EXPECT_TRUE(found_at(step.server, source_path("userspace/examples/" + name + ".cpp"),
                             "= payload[i];"))
            << step.transcript;
    }
}

TEST(Detector, FindsProgramsThatIgnoreTheirPayloadAndSucceed) {
    for (const std::string style : {"memcpy", "vector", "locked"}) {
        const Step step =
            two_guests().expecting_stale_reads().run_on_both(guest_program("readers"), style);
        EXPECT_TRUE(step.succeeded());
        ASSERT_TRUE(found_at(step.server, source_path("tests/guest/programs/readers.cpp"),
                             "// stale: " + style))
            << step.transcript;
        const Finding& finding = step.server.findings().front();
        EXPECT_GT(finding.count, 1U) << "the one buffer is used for every message";
        EXPECT_EQ(std::ranges::count(finding.frames, "main", &StackFrame::function), 1);
    }
}

// To find the line, the host fetches the program's file from the guest. That shares the
// virtio-serial port with the output of whatever else still runs there.
TEST(Detector, FindsTheLineWhileAnotherProgramWrites) {
    Guests& guests = two_guests();
    guests.share(guest_program("readers"));
    const Step step = guests.expecting_stale_reads().run(
        "./readers vector; ping -i .02 localhost | tee /tmp/pings & echo $! >/tmp/pid;"
        "until grep -qs 'bytes from' /tmp/pings; do sleep .1; done",
        "./readers vector {server-oob}");
    EXPECT_TRUE(guests.run("kill $(</tmp/pid)", "true").succeeded());
    EXPECT_TRUE(contains(step.server.output, "bytes from"));
    EXPECT_TRUE(
        found_at(step.server, source_path("tests/guest/programs/readers.cpp"), "// stale: vector"));
}

TEST(Detector, FindsTheKernelsCopyOutOfAProgramsBuffer) {
    const Step step =
        two_guests().expecting_stale_reads().run_on_both(guest_program("readers"), "kernel");
    ASSERT_TRUE(
        found_at(step.server, source_path("tests/guest/programs/readers.cpp"), "// stale: kernel"))
        << step.transcript;
    EXPECT_EQ(step.server.findings().front().frames.front().object, "kernel");
}

TEST(Detector, FindsAKernelModuleAtItsLine) {
    Guests& guests = two_guests();
    guests.share(test_module("last_byte.ko"));
    const Step step = guests.expecting_stale_reads().run("insmod last_byte.ko", "true");
    EXPECT_TRUE(
        found_at(step.server, source_path("tests/guest/module/last_byte.c"), "stale: module"))
        << step.transcript;
    EXPECT_TRUE(guests.run("rmmod last_byte", "true").succeeded());
}

TEST(Detector, LetsTheCpuRestoreItsStateFromAWatchedPage) {
    const Step step = two_guests().run_on_both(guest_program("restore-state"), "");
    EXPECT_TRUE(step.succeeded());
    EXPECT_GT(step.server.counter("held_writes"), 0U);
}

class Idioms : public testing::TestWithParam<std::string> {
protected:
    static Guests& guests() {
        Guests& guests = two_guests();
        guests.share(guest_program("idioms"));
        // To read again at another site looks the same whether or not the first value was used.
        return GetParam() == "fast_path" ? guests.expecting_doubts() : guests;
    }

    static void expect_silence(const Step& step) {
        EXPECT_TRUE(step.succeeded());
        EXPECT_TRUE(was_put_to_the_test(step.server));
        for (const Finding& doubt : step.server.doubts()) {
            EXPECT_EQ(doubt.doubt, "read-again") << step.transcript;
        }
    }
};

TEST_P(Idioms, AreSilentBetweenGuests) {
    expect_silence(guests().run_on_both("./idioms " + GetParam()));
}

TEST_P(Idioms, AreSilentInLoopback) {
    expect_silence(guests().run("./idioms --loopback " + GetParam(), "true"));
}

INSTANTIATE_TEST_SUITE_P(, Idioms,
                         testing::Values("flag", "header_footer", "lines", "event_loop",
                                         "compare_and_swap", "sleep", "checksum", "fast_path",
                                         "sampler", "strlen", "fork", "sentinel"),
                         [](const auto& each) { return each.param; });

TEST(Detector, FindsASpinnerWhoseStopValueWasOverwritten) {
    const Step step = two_guests().expecting_stale_reads().run_on_both(guest_program("idioms"),
                                                                       "broken_sentinel");
    EXPECT_TRUE(step.succeeded());
    EXPECT_TRUE(contains(step.server.output, "the stop value was lost"));
    EXPECT_TRUE(found_at(step.server, source_path("tests/guest/programs/idioms/discarding.cpp"),
                         "// stale: sentinel"))
        << step.transcript;
}

} // namespace
} // namespace rdma_ro::test
