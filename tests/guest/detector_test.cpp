// SPDX-License-Identifier: GPL-2.0-or-later
// The detector on real programs. The harness fails every other test in which it finds anything.
#include "broken_examples.h"
#include "harness/command.h"
#include "harness/text.h"

#include <sstream>

namespace rdma_ro::test {
namespace {

namespace fs = std::filesystem;

std::string line_of(const fs::path& file, int number) {
    std::istringstream lines(read_file(file));
    std::string line;
    while (number-- > 0) {
        std::getline(lines, line);
    }
    return line;
}

// Whether the only finding is at a line of that file that holds the text.
testing::AssertionResult found_at(const StepSide& side, const fs::path& file,
                                  std::string_view text) {
    if (side.findings().size() != 1) {
        return testing::AssertionFailure() << side.findings().size() << " findings";
    }
    const StackFrame& site = side.findings().front().site();
    if (fs::path(site.file).filename() != file.filename()) {
        return testing::AssertionFailure() << "found at " << site.place();
    }
    return contains(line_of(file, site.line), text);
}

TEST(Detector, FindsEachExampleThatReadsStaleDataAtItsLine) {
    for (const std::string name :
         {"last_byte", "flag_after_data", "sender_completion", "overwrite"}) {
        const Step step = run_until_damage(name);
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
    EXPECT_TRUE(std::ranges::any_of(step.server.findings(), [](const Finding& finding) {
        return finding.site().object == "kernel" && finding.site().function.starts_with("copy_");
    })) << step.transcript;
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

TEST(Polling, IsNoFindingInAnyOfItsStyles) {
    for (const char* style : {"flag", "lines", "checksum"}) {
        const Step step = two_guests().run_on_both(guest_program("readers"), style);
        EXPECT_TRUE(step.succeeded());
        EXPECT_TRUE(step.server.output.starts_with("0 of ")) << step.transcript;
        EXPECT_GT(step.server.counter("overtakes"), 0U);
        EXPECT_FALSE(step.server.device.value().timeline.empty()) << "the detector ran";
    }
}

} // namespace
} // namespace rdma_ro::test
