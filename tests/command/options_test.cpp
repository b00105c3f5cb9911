// SPDX-License-Identifier: GPL-2.0-or-later
// The command line: what it refuses, and the request that it gives.
#include "harness/text.h"
#include "replay.h"
#include "samples.h"

namespace rdma_ro::test {
namespace {

using namespace std::chrono_literals;

struct Mistake {
    Words arguments;
    std::string named; // in the message
};

void expect_refusals(const std::vector<Mistake>& mistakes) {
    for (const Mistake& mistake : mistakes) {
        EXPECT_TRUE(contains(refusal_of(mistake.arguments), mistake.named))
            << testing::PrintToString(mistake.arguments);
    }
}

TEST(Options, RefuseAMissingOrDoubledJob) {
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

TEST(Options, RefuseBadValuesByName) {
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
        {{"demo", "--cpus", "0"}, "--cpus"},
        {{"demo", "--memory", "1"}, "--memory"},
        {{"demo", "--accel", "fast"}, "--accel"},
        {{"demo", "--append", std::string(2000, 'x')}, "--append"},
        {{"demo", "--set", "granule"}, "PROPERTY=VALUE"},
        {{"demo", "--set", "netdev=other"}, "netdev"},
        {{"litmus", "--rows", "1,99"}, "--rows"},
        {{"litmus", "--tries", "1; reboot"}, "--tries"},
        {{"run", "--seeds", "0", "--", "true"}, "--seeds"},
        {{"run", "--install", "hello,-o", "--", "true"}, "'-o' is not the name"},
        {{"run", "--loss", "5", "--", "true"}, "'5' is not a chance"},
        {{"run", "--ecn", "0,5", "--", "true"}, "'0,5' is not a chance"},
        {{"replay", "nowhere"}, "nowhere/record.json"},
    });
}

TEST(Options, RefuseWhatDoesNotGoTogether) {
    expect_refusals({
        {{"run", "--stop-server", "--", "true"}, "--server"},
        {{"demo", "--rxe", "all", "--set", "granule=64"}, "--rxe all"},
        {{"shell", "--rxe", "client"}, "two guests"},
        {{"qemu-args", "--rxe", "server"}, "two guests"},
        {{"run", "--seeds", "2", "--set", "seed=4", "--", "true"}, "--set seed"},
        {{"run", "--seeds", "2", "--rxe", "all", "--", "true"}, "--seeds needs the device"},
        {{"run", "--fail-on-doubt", "--no-detect", "--", "true"}, "needs the detector"},
        {{"run", "--fail-on-doubt", "--set", "detect=off", "--", "true"}, "needs the detector"},
        {{"shell", "--fail-on-doubt", "--accel", "kvm"}, "--accel kvm"},
        {{"shell", "--fail-on-doubt", "--rxe", "all"}, "--rxe all"},
        {{"run", "--loss", "1%", "--", "true"}, "two guests"},
        {{"run", "--pcap", "--out", "x", "--", "true"}, "two guests"},
        {{"run", "--pcap", "--server", "true", "--client", "true"}, "--out"},
    });
}

TEST(Options, TakeMemoryAsPeopleTypeIt) {
    for (const char* size : {"4096", "4G", "4g", "4GB", "4 GiB", "4096M", " 4.0G "}) {
        EXPECT_EQ(parse({"demo", "--memory", size}).machine.memory_mib, 4096U) << size;
    }
}

TEST(Options, TakeTimesAsPeopleTypeThem) {
    for (const auto& [text, time] : {std::pair{"90", 90s},
                                     {"90s", 90s},
                                     {"1m30s", 90s},
                                     {"1.5 min", 90s},
                                     {"1H", 3600s},
                                     {"200ms", 1s}}) {
        EXPECT_EQ(parse({"demo", "--timeout", text}).job.timeout, time) << text;
    }
}

TEST(Options, GiveEverythingButAShellATimeout) {
    EXPECT_EQ(parse({"run", "--", "true"}).job.timeout, 600s);
    EXPECT_FALSE(parse({"run", "--timeout", "0", "--", "true"}).job.timeout);
    EXPECT_FALSE(parse({"shell"}).job.timeout);
}

TEST(Options, TakeListsAndChancesAsPeopleTypeThem) {
    const Machine machine = parse({"run", "--install", " a1, b2 c3", "--install", "d4", "--loss",
                                   "1%", "--ecn", ".5", "--server", "s", "--client", "c"})
                                .machine;
    EXPECT_EQ(machine.packages, (Words{"a1", "b2", "c3", "d4"}));
    EXPECT_EQ(machine.properties, (Words{"link-loss=0.01", "link-ecn=0.5"}));
}

TEST(Options, SetWinsOverTheOptionOfTheSameName) {
    const Machine machine =
        parse({"demo", "--set", "profile=strict", "--profile", "force-ro", "--set", "seed=0x10",
               "--seed", "2", "--set", "detect=off", "--set", "hold-us=5"})
            .machine;
    EXPECT_EQ(machine.profile, "strict");
    EXPECT_EQ(machine.seed, 16U);
    EXPECT_FALSE(machine.detect);
    EXPECT_EQ(machine.properties, Words{"hold-us=5"});
}

TEST(Options, LeaveTheWordsOfACommandAlone) {
    const Request request = parse({"run", "--", "app", "[x,y]", "", "--", "--seed", "{server}"});
    EXPECT_EQ(request.job.commands,
              (std::vector<Words>{{"app", "[x,y]", "", "--", "--seed", "{server}"}}));
    EXPECT_EQ(request.topology, Topology::one_guest());
}

TEST(Options, FillInTheServersAddresses) {
    const Request request =
        parse({"run", "--server", "a {server}", "--client", "b {server-oob} ${server}"});
    EXPECT_EQ(request.job.commands.at(0).back(), "a 192.0.2.1");
    EXPECT_EQ(request.job.commands.at(1).back(), "b 198.51.100.1 ${server}");
    EXPECT_EQ(request.topology, Topology::server_and_client());
}

TEST(Options, OfLitmusReachItsProgram) {
    const Request request = parse({"litmus", "--tries", "030", "--rows", "1,4", "--stop-at-first"});
    EXPECT_EQ(request.job.commands.at(0).back(),
              "rdma-ro-litmus --tries 30 --rows 1,4 --stop-at-first");
}

TEST(Options, SurviveBeingPrintedAsTheLineThatRepeatsARun) {
    const Request first = parse({"run",
                                 "--profile=force-ro",
                                 "--seed=7",
                                 "--set=hold-us=5",
                                 "--rxe=client",
                                 "--cpus=2",
                                 "--memory=1G",
                                 "--kernel=/linux",
                                 "--append=a b",
                                 "--install=hello",
                                 "--iommu",
                                 "--no-detect",
                                 "--timeout=0",
                                 "--suppressions=known",
                                 "--require-reordering",
                                 "--stop-server",
                                 "--no-rerun",
                                 "--server",
                                 "it's",
                                 "--client",
                                 "c {server}"});
    const Request again = parse(run_arguments(first));
    EXPECT_EQ(again.machine, first.machine);
    EXPECT_EQ(again.topology, first.topology);
    EXPECT_EQ(again.job.commands, first.job.commands);
    EXPECT_EQ(again.suppressions, "known");
    EXPECT_FALSE(again.job.timeout);
    EXPECT_TRUE(again.require_reordering && again.job.stops_server && !again.reruns);
    EXPECT_TRUE(
        parse(run_arguments(parse({"run", "--fail-on-doubt", "--", "true"}))).job.fails_on_doubt);
    EXPECT_EQ(shell_line({"--seed=7", "it's", ""}), R"(--seed=7 'it'\''s' '')");
}

} // namespace
} // namespace rdma_ro::test
