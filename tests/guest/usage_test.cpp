// SPDX-License-Identifier: GPL-2.0-or-later
// What rdma-ro answers before any guest boots.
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

TEST(Usage, RefusesAMissingOrDoubledJob) {
    expect_refusals({
        {{}, "qemu-args"},
        {{"walk"}, "walk"},
        {{"run"}, "COMMAND"},
        {{"run", "--"}, "COMMAND"},
        {{"run", "--server", "true"}, "--client"},
        {{"run", "--server", "", "--client", "true"}, "--server"},
        {{"run", "--server", "true", "--client", "true", "--", "true"}, "either"},
        {{"shell", "--", "true"}, "only 'rdma-ro run'"},
        {{"qemu-args", "--side", "server"}, "--sockets"},
    });
}

TEST(Usage, RefusesBadValuesByName) {
    expect_refusals({
        {{"demo", "--profile", "lax"}, "--profile"},
        {{"demo", "--seed", "-1"}, "--seed"},
        {{"demo", "--seed", "18446744073709551616"}, "--seed"},
        {{"demo", "--timeout", "soon"}, "--timeout"},
        {{"demo", "--timeout", "2 weeks"}, "'2 weeks' is not a time"},
        {{"demo", "--timeout", "1m30"}, "--timeout"},
        {{"demo", "--timeout", "-1"}, "--timeout"},
        {{"demo", "--memory", "1,5G"}, "'1,5G' is not a size"},
        {{"demo", "--install", " , "}, "no package"},
        {{"run", "--stop-server", "--", "true"}, "--server"},
        {{"demo", "--cpus", "0"}, "--cpus"},
        {{"demo", "--memory", "1"}, "--memory"},
        {{"demo", "--accel", "fast"}, "--accel"},
        {{"demo", "--append", std::string(2000, 'x')}, "--append"},
        {{"demo", "--set", "granule"}, "PROPERTY=VALUE"},
        {{"demo", "--set", "netdev=other"}, "netdev"},
        {{"demo", "--rxe", "all", "--set", "granule=64"}, "--rxe all"},
        {{"demo", "--out", "/dev/null/out"}, "--out"},
        {{"shell", "--rxe", "client"}, "two guests"},
        {{"run", "--seeds", "0", "--", "true"}, "--seeds"},
        {{"run", "--seeds", "2", "--set", "seed=4", "--", "true"}, "--set seed"},
        {{"run", "--install", "hello,-o", "--", "true"}, "'-o' is not the name"},
        {{"run", "--suppressions", "nowhere", "--", "true"}, "nowhere"},
        {{"run", "--suppressions", "/etc/passwd", "--", "true"}, "/etc/passwd:1:"},
        {{"run", "--loss", "5", "--", "true"}, "'5' is not a chance"},
        {{"run", "--ecn", "0,5", "--", "true"}, "'0,5' is not a chance"},
        {{"run", "--loss", "1%", "--", "true"}, "two guests"},
        {{"run", "--pcap", "--server", "true", "--client", "true"}, "--out"},
        {{"replay", "nowhere"}, "nowhere/record.json"},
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

TEST(Usage, TakesMemoryAsPeopleTypeIt) {
    for (const char* size : {"4096", "4G", "4g", "4GB", "4 GiB", "4096M", " 4.0G "}) {
        Program program(command_with({"qemu-args", "--memory", size}), new_folder());
        EXPECT_EQ(program.wait(), 0) << program.error();
        EXPECT_TRUE(contains(program.output(), "size=4096M"));
    }
}

// A run that QEMU refuses still leaves its record.
TEST(Usage, TakesTimesAsPeopleTypeThem) {
    for (const auto& [time, seconds] : {std::pair{"90", 90},
                                        {"90s", 90},
                                        {"1m30s", 90},
                                        {"1.5 min", 90},
                                        {"1H", 3600},
                                        {"200ms", 1}}) {
        const auto run =
            run_command({"run", "--timeout", time, "--set", "granule=3", "--", "true"});
        EXPECT_EQ(run.record.at("timeout"), seconds) << time;
    }
}

TEST(Usage, ReplacesItsRecordsThoughTheHiddenListIsLost) {
    const CommandOptions options;
    for (const char* seed : {"1", "2", "3"}) {
        const auto run =
            run_command({"run", "--seed", seed, "--set", "granule=3", "--", "true"}, options);
        EXPECT_EQ(run.record.at("machine").at("seed"), std::stoi(seed));
        EXPECT_FALSE(contains(run.error, "is not rdma-ro's"));
        EXPECT_TRUE(std::filesystem::remove(options.out / ".rdma-ro"));
    }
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
