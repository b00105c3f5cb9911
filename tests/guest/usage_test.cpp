// SPDX-License-Identifier: GPL-2.0-or-later
// What the executable answers before any guest boots. These need the built runtime, and some start
// QEMU. The options themselves are tested in tests/command.
#include "harness/command.h"
#include "harness/text.h"

namespace rdma_ro::test {
namespace {

Words command_with(Words arguments) {
    arguments.insert(arguments.begin(), command_path());
    return arguments;
}

struct Mistake {
    Words arguments;
    std::string named; // in the message
};

void expect_refusals(const std::vector<Mistake>& mistakes) {
    for (const Mistake& mistake : mistakes) {
        SCOPED_TRACE(testing::PrintToString(mistake.arguments));
        Program program(command_with(mistake.arguments), new_folder());
        EXPECT_EQ(program.wait(), 2);
        EXPECT_TRUE(contains(program.error(), mistake.named));
        EXPECT_EQ(program.output(), "");
    }
}

TEST(Usage, RefusesOnStandardErrorWithStatus2) {
    expect_refusals({
        {{}, "qemu-args"},
        {{"demo", "--profile", "lax"}, "--profile"},
        {{"demo", "--out", "/dev/null/out"}, "--out"},
        {{"run", "--fail-on-doubt", "--no-detect", "--", "true"}, "needs the detector"},
        {{"run", "--suppressions", "nowhere", "--", "true"}, "nowhere"},
        {{"run", "--suppressions", "/etc/passwd", "--", "true"}, "/etc/passwd:1:"},
        {{"qemu-args", "--side", "server", "--sockets", new_folder(std::string(120, 'x'))},
         "too long"},
    });
}

TEST(Usage, PassesOnWhatQemuSaysOfAProperty) {
    expect_refusals({
        {{"shell", "--set", "colour=red"}, "colour' not found"},
        {{"demo", "--set", "granule=3"}, "granule"},
        // The comma stays in the value, and does not start another property.
        {{"shell", "--set", "hold-us=5,granule=64"}, "hold-us"},
    });
}

TEST(Usage, LeavesARecordOfARunThatQemuRefuses) {
    const auto run = run_command({"run", "--timeout", "1m30s", "--set", "granule=3", "--", "true"});
    EXPECT_EQ(run.record.at("exit_status"), 2);
    EXPECT_EQ(run.record.at("timeout"), 90);
}

TEST(Usage, HelpsOnStandardOutput) {
    Program program(command_with({"run", "--help"}), new_folder());
    EXPECT_EQ(program.wait(), 0);
    EXPECT_TRUE(contains(program.output(), "{server-oob}"));
}

TEST(Usage, NamesAMissingPartOfTheRuntime) {
    const auto copy = new_folder() / "rdma-ro";
    std::filesystem::copy(command_path(), copy);
    Program program({copy, "demo"}, new_folder());
    EXPECT_EQ(program.wait(), 125);
    EXPECT_TRUE(contains(program.error(), "runtime/qemu-system-x86_64 is missing"));
}

TEST(Usage, DoesNotShareAFolderThatWouldHideTheGuestsSystem) {
    for (const auto& [folder, shared] : {std::pair{"/", false}, {"/usr", false}, {"/tmp", true}}) {
        Program program(command_with({"qemu-args"}), folder);
        EXPECT_EQ(program.wait(), 0);
        EXPECT_EQ(bool(contains(program.output(), "-fsdev")), shared) << folder;
        EXPECT_NE(bool(contains(program.error(), "is not shared")), shared) << folder;
    }
}

} // namespace
} // namespace rdma_ro::test
