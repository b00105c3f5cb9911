// SPDX-License-Identifier: GPL-2.0-or-later
// The state that guests start in, and the rules by which a server and a client start and end.
#include "harness/guests.h"
#include "harness/text.h"

#include <csignal>

namespace rdma_ro::test {
namespace {

using namespace std::chrono_literals;

Guests& guests() {
    return two_guests({.rxe = "all"});
}

TEST(Guest, IsReadyToUse) {
    const Step step =
        guests().run("true", "set -e; id -u; ulimit -l; hostname -i; ls /dev/infiniband;"
                             "ls /sys/class/infiniband; ls /sys/kernel/config;"
                             "touch /tmp/a /dev/shm/a /usr/a; test -e /dev/pts/ptmx");
    ASSERT_TRUE(step.succeeded());
    EXPECT_EQ(step.client.output, "0\nunlimited\n192.0.2.2\nrdma_cm\nuverbs0\nrxe0\nrdma_cm\n");
}

// Only the guest's own tables are read: nothing is sent.
TEST(Guest, HasRoutesToItsPeerAlone) {
    const Step step =
        guests().run("ls /sys/class/net", "(ip -4 route; ip -6 route) | cut -d' ' -f1-3 | sort");
    ASSERT_TRUE(step.succeeded());
    EXPECT_EQ(step.server.output, "lo\noob0\nroce0\n");
    EXPECT_EQ(step.client.output,
              "192.0.2.0/24 dev roce0\n198.51.100.0/24 dev oob0\n"
              "2001:db8::/64 dev roce0\nfe80::/64 dev oob0\nfe80::/64 dev roce0\n");
}

TEST(Guest, SeesNothingAboveTheSharedFolder) {
    write_file(guests().folder() / "inside", "shared");
    write_file(guests().folder() / "../outside", "private");
    const Step step = guests().run("cat inside", "cat ../outside");
    EXPECT_EQ(step.server.output, "shared");
    EXPECT_TRUE(contains(step.client.error, "No such file"));
}

TEST(Guest, LeavesNothingPrivilegedInTheSharedFolder) {
    using std::filesystem::perms;
    const std::filesystem::path folder = guests().folder();
    write_file(folder / "was-setuid", "ours");
    std::filesystem::permissions(folder / "was-setuid", perms::owner_all | perms::set_uid);
    const Step step = guests().run("true", R"(set -e
        cp /bin/true changed; chmod 6755 changed
        perl -e 'sysopen F, "created", 65, 06755 or die'
        echo theirs >>was-setuid
        mkdir group; chmod 2755 group
        ! mknod device c 1 3)");
    ASSERT_TRUE(step.succeeded());
    for (const char* name : {"changed", "created", "was-setuid"}) {
        const perms mode = std::filesystem::status(folder / name).permissions();
        EXPECT_EQ(mode & (perms::set_uid | perms::set_gid | perms::owner_exec), perms::owner_exec)
            << name;
    }
    EXPECT_NE(std::filesystem::status(folder / "group").permissions() & perms::set_gid,
              perms::none);
    EXPECT_FALSE(std::filesystem::exists(folder / "device"));
}

TEST(Guest, FailsForAKernelReportEvenOnASilencedConsole) {
    const Step step = guests().expecting_kernel_reports().run(
        "true", "dmesg -n 1; echo '<3>BUG: KASAN: made up' >/dev/kmsg; dmesg -n 5;"
                "echo '<4>WARNING: on the console too' >/dev/kmsg");
    EXPECT_EQ(step.client.exit_status, 0);
    EXPECT_FALSE(step.succeeded());
    EXPECT_EQ(step.client.kernel_reports.size(), 2U) << step.transcript;
    EXPECT_TRUE(guests().run("true", "true").succeeded());
}

TEST(Pair, TheShellKeepsItsOwnVariableNamedServer) {
    const Step step = guests().run("true", "server=x; echo ${server} ${server-oob} {server}");
    EXPECT_EQ(step.client.output, "x x 192.0.2.1\n");
}

TEST(Pair, AServerThatFailsAsItIsStoppedFailsTheJob) {
    Job job = Job::pair("trap 'exit 1' TERM; busybox nc -l -p 7 & wait", "true");
    job.stops_server = true;
    const Step step = guests().run(job);
    EXPECT_FALSE(step.succeeded());
    EXPECT_TRUE(contains(step.transcript, "the server was stopped, and failed with status 1"));
}

// The sleep in this test and the next makes a client fail that starts too early.
TEST(Pair, ClientWaitsForATcpListener) {
    const Step step =
        guests().run("sleep 1; busybox nc -l -p 7 -e echo hello", "cat </dev/tcp/{server-oob}/7");
    ASSERT_TRUE(step.succeeded());
    EXPECT_EQ(step.client.output, "hello\n");
    EXPECT_FALSE(step.server.never_listened);
}

TEST(Pair, ClientWaitsForAnRdmaCmListener) {
    const Step step = guests().run("sleep 1; rping -s -C 1", "rping -c -C 1 -a {server}");
    ASSERT_TRUE(step.succeeded());
    EXPECT_FALSE(step.server.never_listened);
}

TEST(Pair, ClientStartsThoughTheServerNeverListens) {
    Job job = Job::pair("until test -e done; do sleep 0.5; done", "touch done");
    job.timeout = std::chrono::minutes(5);
    const Step step = guests().run(job);
    ASSERT_TRUE(step.succeeded());
    EXPECT_TRUE(step.server.never_listened);
}

TEST(Pair, ClientDoesNotStartAfterTheServerHasFailed) {
    const Step step = guests().run("kill -SEGV $$", "true");
    EXPECT_FALSE(step.succeeded());
    EXPECT_EQ(step.server.exit_status, 128 + SIGSEGV);
    EXPECT_EQ(step.client.ending, Ending::not_started);
}

TEST(Pair, AFailedClientStopsEvenAServerThatIgnoresSigterm) {
    const Step step = guests().run("trap '' TERM; busybox nc -l -p 7", "exit 3");
    EXPECT_FALSE(step.succeeded());
    EXPECT_EQ(step.client.exit_status, 3);
    EXPECT_EQ(step.server.ending, Ending::stopped);
    EXPECT_EQ(step.server.exit_status, 128 + SIGKILL);
}

TEST(Pair, AFailedServerStopsTheClient) {
    const Step step =
        guests().run("busybox nc -l -p 7 -e false", "cat </dev/tcp/{server}/7; sleep inf");
    EXPECT_FALSE(step.succeeded());
    EXPECT_EQ(step.server.exit_status, 1);
    EXPECT_EQ(step.client.ending, Ending::stopped);
}

TEST(Pair, ACommandEndsThoughItsChildHoldsItsOutput) {
    EXPECT_TRUE(guests().run("sleep inf & echo $! >sleeper", "true").succeeded());
    EXPECT_TRUE(guests().run("kill $(cat sleeper)", "true").succeeded());
}

TEST(Pair, AMissingProgramIsNamed) {
    const Step step =
        guests().run(Job{.commands = {{"true"}, {"no-such-program"}}, .timeout = 5min});
    EXPECT_EQ(step.client.exit_status, 127);
    EXPECT_TRUE(contains(step.client.error, "no-such-program"));
}

} // namespace
} // namespace rdma_ro::test
