// SPDX-License-Identifier: GPL-2.0-or-later
// What rdma-ro does about a finding or a failure: reports, records, seeds and replay.
#include "harness/command.h"
#include "harness/text.h"

namespace rdma_ro::test {
namespace {

namespace fs = std::filesystem;

fs::path folder_with(const fs::path& program, const std::string& name) {
    const fs::path folder = new_folder("a b,'c\" <d> é");
    fs::copy(program, folder / name);
    return folder;
}

TEST(Reports, AFindingStopsTheSeedsIsRecordedAsTextReplaysAndCanBeSuppressed) {
    const std::string line = "'./<i>é, \"x\"&' vector";
    const fs::path folder = folder_with(guest_program("readers"), "<i>é, \"x\"&");
    const CommandResult first = run_command({"run", "--seed", "7", "--seeds", "5", "--server", line,
                                             "--client", line + " {server-oob}"},
                                            {.folder = folder});
    ASSERT_EQ(first.status, 3) << first.error;
    EXPECT_TRUE(contains(first.error, "seed 7 (1 of 5)"));
    EXPECT_TRUE(contains(first.error, "in load_a_vector\n"));
    const std::string kernel = kernel_tree().empty() ? "" : " --kernel=" + kernel_tree().string();
    EXPECT_TRUE(contains(first.error, "to repeat: rdma-ro run --profile relaxed --seed 7" + kernel +
                                          " --server"));
    EXPECT_EQ(first.record["seeds_run"], 1);
    EXPECT_EQ(first.record["guests"]["server"]["exit_status"], 0);
    const auto site = first.record["guests"]["server"]["findings"].at(0)["site"];
    EXPECT_EQ(site["object"], (folder / "<i>é, \"x\"&").string());

    const std::string junit = read_file(first.out / "junit.xml");
    EXPECT_TRUE(contains(junit, "&apos;./&lt;i&gt;é, &quot;x&quot;&amp;&apos; vector"));
    EXPECT_TRUE(contains(junit, "Rules 1 and 8:"));
    const std::string page = read_file(first.out / "report.html");

    EXPECT_TRUE(contains(page, ">stale read</text>"));

    const fs::path elsewhere = new_folder();
    write_file(elsewhere / "known", "\ufeff# Ours.\r\nfunction: load_a_*\r\n");
    const CommandResult again =
        run_command({"replay", first.out, "--suppressions", "known"}, {.folder = elsewhere});
    EXPECT_EQ(again.status, 0) << again.error;
    const auto finding = again.record["guests"]["server"]["findings"].at(0);
    EXPECT_EQ(finding["site"], site);
    EXPECT_EQ(finding["suppressed"], true);
}

TEST(Reports, ADoubtIsShownFailsTheRunOnlyOnRequestAndCanBeSuppressed) {
    const CommandOptions options{.folder = folder_with(guest_program("shapes"), "app")};
    const CommandResult first =
        run_command({"run", "--seeds", "2", "--server", "./app tcp tiny broken", "--client",
                     "./app tcp tiny broken {server-oob}"},
                    options);
    ASSERT_EQ(first.status, 0) << first.error;
    const auto& doubts = first.record.at("guests").at("server").at("doubts");
    ASSERT_EQ(doubts.size(), 1U) << first.error;
    EXPECT_EQ(doubts[0].at("doubt"), "few-bytes");
    const auto& site = doubts[0].at("site");
    const std::string place = site.at("file").get<std::string>() + ":" + site.at("line").dump();
    for (const std::string& text :
         {first.error, read_file(first.out / "junit.xml"), read_file(first.out / "report.html")}) {
        EXPECT_TRUE(contains(text, "doubtful read at " + place));
        EXPECT_TRUE(contains(text, "none stale, in doubt at 1 place; --fail-on-doubt"));
    }

    const CommandResult failed = run_command({"replay", first.out, "--fail-on-doubt"});
    EXPECT_EQ(failed.status, 3);
    EXPECT_TRUE(contains(failed.error, "SUMMARY: doubtful read at " + place));
    EXPECT_TRUE(contains(failed.error, " --fail-on-doubt --server"));

    write_file(options.folder / "known", "file:" + place);
    const CommandResult known =
        run_command({"replay", failed.out, "--suppressions", options.folder / "known"});
    EXPECT_EQ(known.status, 0) << known.error;
    EXPECT_EQ(known.record.at("fail_on_doubt"), true);
    EXPECT_TRUE(contains(known.error, "suppressed at 1 place, no other stale, none in doubt"));
}

TEST(Reports, AReplaySaysThatTheProgramHasChangedAndTheFindingIsGone) {
    const CommandOptions options{.folder = folder_with(example_program("last_byte"), "app")};
    write_file(options.folder / "script", "./app broken $1");
    const CommandResult first =
        run_command({"run", "--require-reordering", "--server", "sh script >log", "--client",
                     "sh script {server-oob}"},
                    options);
    ASSERT_EQ(first.status, 3) << first.error;
    EXPECT_EQ(first.record["programs"].size(), 2U) << "the script and the program, but not the log";

    write_file(options.folder / "script", "./app fixed $1");
    const CommandResult again = run_command({"replay", first.out});
    EXPECT_EQ(again.status, 0) << "the fix meets --require-reordering too\n" << again.error;
    EXPECT_TRUE(contains(again.error, "script has changed since the recorded run"));
    EXPECT_FALSE(contains(again.error, "app has changed"));
    EXPECT_TRUE(contains(again.error, "in the server did not come back"));
    EXPECT_TRUE(contains(read_file(again.out / "junit.xml"), "did not come back"));
}

// The guests of each run meet through the shared folder, as many programs do.
TEST(Reports, AFailureIsTriedUnderStrictOnACopyOfTheFolder) {
    const fs::path folder = folder_with(example_program("last_byte"), "app");
    const CommandResult result =
        run_command({"run", long_hold, "--no-detect", "--server",
                     "echo $RANDOM$RANDOM | tee -a runs >word; ./app broken", "--client",
                     "test $(<word) = $(tail -n1 runs) && ./app broken {server-oob}"},
                    {.folder = folder});
    EXPECT_EQ(result.status, 1);
    EXPECT_TRUE(contains(result.error, "it passes under strict, so ordering is the likely cause"));
    EXPECT_EQ(result.record["passes_under_strict"], true);
    EXPECT_EQ(result.record["fails_again"], true);
    EXPECT_EQ(std::ranges::count(read_file(folder / "runs"), '\n'), 1);
}

const std::string pingpong = "ibv_rc_pingpong -g 1 -n 5 >/dev/null &"
                             "until ss -ltn | grep -q 18515; do sleep .1; done;"
                             "ibv_rc_pingpong -g 1 -n 5 guest >/dev/null && wait $!";

TEST(Reports, AFailureThatStrictDoesNotCureIsNotBlamedOnOrderingOrWrittenThroughALink) {
    const fs::path outside = new_folder() / "file";
    const CommandResult result =
        run_command({"run", "--", "sh", "-c", pingpong + "; ln -sf $0 report.html; false", outside},
                    {.out = "."});
    EXPECT_EQ(result.status, 1);
    EXPECT_TRUE(contains(result.error, "it fails under strict too"));
    EXPECT_TRUE(contains(read_file(result.out / "rdma-ro.report.html"), "fails under strict too"));
    EXPECT_FALSE(fs::exists(outside));
}

TEST(Reports, AFailureStopsTheSeedsAndIsNotRunAgainOnRequest) {
    const CommandResult result = run_command(
        {"run", "--seeds", "3", "--no-rerun", "--", "sh", "-c", pingpong + " && mkdir /tmp/once"});
    EXPECT_EQ(result.status, 1);
    EXPECT_EQ(result.record["seeds_run"], 2);
    EXPECT_GT(result.record["guests"]["guest"]["counters"]["tx_roce_packets"], 0);
    EXPECT_FALSE(contains(result.error, "running it again"));
}

// rping's keys are strict, but the connection manager's are not.
TEST(Reports, SeedsShareABootAndAnInputAndReorderingCanBeRequired) {
    const std::string padding(200'000, '#');
    const CommandResult result =
        run_command({"run", "--seeds", "3", "--require-reordering", "--", "bash"},
                    {.input = "echo >>/tmp/runs\n" + padding +
                              "\nrping -s -C 3 2>/dev/null &\n"
                              "until rping -c -C 3 -a guest 2>/dev/null; do sleep .1; done\n"
                              "wait; wc -l </tmp/runs\n"});
    EXPECT_EQ(result.status, 4);
    EXPECT_EQ(result.output, "1\n2\n3\n");
    EXPECT_GT(result.record["guests"]["guest"]["counters"]["relaxed_tlps"], 0);
    EXPECT_TRUE(contains(result.error, "--profile force-ro treats every key as relaxed"));
    EXPECT_TRUE(contains(result.error, "(profile relaxed, seeds 1 to 3)"));
    EXPECT_TRUE(contains(read_file(result.out / "junit.xml"), "nothing was reordered"));

    const CommandResult again = run_command({"replay", result.out});
    EXPECT_EQ(again.status, 2);
    EXPECT_TRUE(contains(again.error, "the recorded run read its standard input"));
}

TEST(Reports, ARecordOfVersion1ReplaysAndIsReplaced) {
    const fs::path stored = new_folder();
    write_file(stored / "junit.xml", "the user's");
    fs::copy(source_path("tests/guest/data/record-1.json"), stored / "record.json");
    const CommandResult result = run_command({"replay", stored}, {.out = stored});
    EXPECT_EQ(result.status, 0) << result.error;
    EXPECT_EQ(result.output, "colour=red\n");
    EXPECT_TRUE(contains(result.error, "(profile force-ro, seed 5)"));
    EXPECT_EQ(result.record["timeout"], 300);
    EXPECT_TRUE(result.record.contains("programs"));
    EXPECT_EQ(read_file(stored / "junit.xml"), "the user's");
}

// For "make soak-detector".
TEST(Reports, DISABLED_ReplayGivesTheSameFindingIn19Of20Tries) {
    const fs::path folder = folder_with(example_program("flag_after_data"), "app");
    const CommandResult first =
        run_command({"run", "--server", "./app broken", "--client", "./app broken {server-oob}"},
                    {.folder = folder});
    const auto site_of = [](CommandResult result) {
        return result.record["guests"]["server"]["findings"][0]["site"];
    };
    ASSERT_EQ(first.status, 3) << first.error;
    int same = 0;
    for (int tries = 0; tries < 20; tries++) {
        same += site_of(run_command({"replay", first.out})) == site_of(first) ? 1 : 0;
    }
    std::cout << "The same finding in " << same << " of 20 tries\n";
    EXPECT_GE(same, 19);
}

TEST(Reports, AMissingLibraryIsNamedAndCanBeInstalled) {
    const std::string line = "echo 'int main() {}' | gcc -x c - -o /tmp/app && "
                             "sed -i s/libc.so.6/libQ.so.6/ /tmp/app && hello && /tmp/app";
    const CommandResult result =
        run_command({"run", "--install", " hello, hello ", "--", "sh", "-c", line});
    EXPECT_EQ(result.status, 1);
    EXPECT_EQ(result.output, "Hello, world!\n");
    EXPECT_TRUE(contains(result.error, "the guest has no libQ.so.6"));
    EXPECT_TRUE(contains(result.error, "ordering is not the cause"));
}

} // namespace
} // namespace rdma_ro::test
