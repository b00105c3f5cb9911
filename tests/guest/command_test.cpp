// SPDX-License-Identifier: GPL-2.0-or-later
// rdma-ro's streams, statuses and records. Each test boots, so each checks several things.
// Those that are not about the device use Soft-RoCE, and still pass when the device is broken.
#include "harness/command.h"
#include "harness/demo_table.h"
#include "harness/text.h"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <random>

namespace rdma_ro::test {
namespace {

const std::string odd_name = "a b,c 'd' \"e\" <f> $g é";

std::string random_bytes(size_t count) {
    std::minstd_rand generator;
    std::string bytes(count, 0);
    for (char& byte : bytes) {
        byte = static_cast<char>(generator() >> 8);
    }
    return bytes;
}

TEST(Run, KeepsStreamsArgumentsAndStatusInAnOddFolder) {
    const CommandOptions options{.folder = new_folder(odd_name), .input = random_bytes(3 << 20)};
    const std::string script = R"(cat; printf '%s|' "$@" >&2; pwd >here; exit 7)";
    const auto run = run_command({"run", "--rxe", "all", "--", "sh", "-c", script, "sh", odd_name,
                                  "", "[x,y]", "--", "\xff"},
                                 options);

    EXPECT_EQ(run.status, 1);
    EXPECT_TRUE(run.output == options.input) << run.error;
    const std::string arguments = odd_name + "||[x,y]|--|\xff|";
    EXPECT_TRUE(contains(run.error, arguments + "\nrdma-ro: the command failed with status 7\n"));
    EXPECT_EQ(read_file(options.folder / "here"), options.folder.string() + "\n");

    EXPECT_TRUE(read_file(run.out / "guest.stdout") == options.input);
    EXPECT_EQ(read_file(run.out / "guest.stderr"), arguments);
    EXPECT_EQ(run.record.at("version"), 1);
    EXPECT_EQ(run.record.at("exit_status"), 1);
    EXPECT_EQ(run.record.at("machine").at("folder"), options.folder.string());
    EXPECT_EQ(run.record.at("guests").at("guest").at("exit_status"), 7);
}

// On a busy host the client may be started before the server listens.
const std::string reach_server = "until (: </dev/tcp/{server}/7) 2>/dev/null; do sleep .1; done";

TEST(Run, WaitsForAServerThatOutlivesItsClient) {
    const CommandOptions options;
    Command command({"run", "--rxe", "all", "--server",
                     "busybox nc -l -p 7 -e true; until test -e go; do sleep .1; done; exit 1",
                     "--client", reach_server},
                    options);
    command.await_error("waiting for the server");
    write_file(options.folder / "go", "");
    const auto run = command.finish();
    EXPECT_EQ(run.status, 1);
    EXPECT_TRUE(contains(read_file(run.out / "junit.xml"),
                         "<failure message=\"the server failed with status 1\""));
}

TEST(Run, MarksSidesAndStopsAServerThatIsADaemon) {
    const auto run = run_command({"run", "--rxe", "all", "--stop-server", "--server",
                                  "echo {server}; printf oops >&2; busybox nc -ll -p 7 -e true",
                                  "--client", reach_server + "; echo one; printf {server-oob}"});
    EXPECT_EQ(run.status, 0) << run.error;
    EXPECT_EQ(run.output, "[server] 192.0.2.1\n[client] one\n[client] 198.51.100.1\n");
    EXPECT_TRUE(contains(run.error, "[server] oops\n"));
    EXPECT_EQ(run.record.at("guests").at("server").at("ending"), "stopped");
    EXPECT_EQ(run.record.at("guests").at("client").at("ending"), "exited");
}

TEST(Run, SetsUpTheMachineAndReportsItsCounters) {
    const std::string script = "nproc; grep -o colour=red /proc/cmdline;"
                               "cat /sys/module/ib_core/parameters/recv_queue_size;"
                               "cat /sys/class/net/roce0/address; ls /sys/class/infiniband;"
                               "ib_write_bw -F -n 20 >/dev/null &"
                               "until ss -ltn | grep -q 18515; do sleep 0.1; done;"
                               "ib_write_bw -F -n 20 guest >/dev/null && wait $!";
    const auto run =
        run_command({"run", "--profile", "force-ro", "--seed", "18446744073709551615", "--set",
                     "mac=52:54:00:12:34:56", "--cpus", "2", "--append",
                     "colour=red ib-core.recv_queue_size=1024", "--", "bash", "-c", script});
    ASSERT_EQ(run.status, 0) << run.error;
    EXPECT_EQ(run.output, "2\ncolour=red\n1024\n52:54:00:12:34:56\nrdma_ro0\n");

    const auto& tally = run.record.at("guests").at("guest").at("tally");
    // Under KVM there is no detector.
    const std::string tested =
        tally.is_null()
            ? "the detector was off, so no reads were judged; [1-9]"
            : fmt::format("held {} of the program's messages and judged {} read",
                          tally.at("messages_held").dump(), tally.at("reads_judged").dump());
    const std::string last_line =
        "(?m)^rdma-ro: " + tested + R"(.* \(profile force-ro, seed 18446744073709551615\)\n\z)";
    EXPECT_TRUE(match(last_line.c_str(), run.error)) << run.error;
}

TEST(Run, GivesEachDeviceItsOwnAddressAndKeysAndRecordsWhatWasSet) {
    const CommandOptions options;
    std::filesystem::copy(guest_program("own-key"), options.folder);
    const std::string line = "cat /sys/class/net/roce0/address; ./own-key";
    const auto run =
        run_command({"run", "--set", "mac=52:54:00:12:34:0f", "--set", "detect=off", "--set",
                     "profile=strict", "--set", "seed=9", "--timeout", "2m", "--memory", "1.5G",
                     "--server", line, "--client", line + " {server-oob}"},
                    options);
    EXPECT_EQ(run.status, 0) << run.error;
    EXPECT_EQ(run.output, "[server] 52:54:00:12:34:0f\n[client] 52:54:00:12:34:10\n");
    const auto& machine = run.record.at("machine");
    EXPECT_EQ(machine.at("detect"), false);
    EXPECT_EQ(machine.at("profile"), "strict");
    EXPECT_EQ(machine.at("seed"), 9);
    EXPECT_EQ(machine.at("memory_mib"), 1536);
    EXPECT_EQ(run.record.at("timeout"), 120);
}

// Left to itself, Linux repeats its multicast reports within a second of the boot, and probes a
// neighbour 5 seconds after its first answer.
TEST(Run, SendsNoFramesOnATimer) {
    const std::string script = R"(
        for address in {server} 2001:db8::1 {server-oob}; do busybox ping -c1 $address; done
        frames() { cat /sys/class/net/{roce0,oob0}/statistics/[rt]x_packets; }
        frames >/tmp/before; sleep 7; frames | diff /tmp/before -)";
    const auto run = run_command({"run", "--server", "true", "--client", "set -e" + script});
    EXPECT_EQ(run.status, 0) << run.output << run.error;
}

TEST(Run, FailsWhenTheKernelKillsForMemoryUnlessThatIsSuppressed) {
    const CommandOptions options{.expect_kernel_warning = true};
    // Really running out of memory can make Linux reclaim for minutes.
    const std::string script = "(echo 1000 >/proc/self/oom_score_adj; echo f >/proc/sysrq-trigger;"
                               "while :; do :; done); true";
    const auto run = run_command({"run", "--rxe", "all", "--", "sh", "-c", script}, options);
    EXPECT_EQ(run.status, 1);
    EXPECT_EQ(run.record.at("guests").at("guest").at("exit_status"), 0);
    EXPECT_TRUE(contains(read_file(run.out / "junit.xml"), "Out of memory: Killed process"));

    write_file(options.folder / "known", "kernel:Killed process * (sh)\nkernel:never\n");
    const auto again = run_command({"replay", run.out, "--suppressions", "known"}, options);
    EXPECT_EQ(again.status, 0) << again.error;
    EXPECT_TRUE(contains(again.error, "kernel reports suppressed in the guest: 1"));
    EXPECT_TRUE(contains(again.error, "known:2: 'kernel:never' matched nothing"));
    EXPECT_TRUE(contains(again.error, "the recorded failure did not come back"));
}

TEST(Run, ReportsAKernelWarningAndShowsTheConsoleAfterAPanic) {
    const std::string script = "echo '<4>WARNING: made up' >/dev/kmsg; echo c >/proc/sysrq-trigger";
    const auto run = run_command({"run", "--rxe", "all", "--", "sh", "-c", script},
                                 {.expect_kernel_warning = true});
    EXPECT_EQ(run.status, 1);
    EXPECT_TRUE(contains(run.error, "sysrq_handle_crash"));
    EXPECT_TRUE(contains(run.error, "rdma-ro: the guest's kernel reported: "));
    EXPECT_TRUE(contains(read_file(run.out / "guest.console"), "Call Trace"));

    const auto& guest = run.record.at("guests").at("guest");
    EXPECT_EQ(guest.at("ending"), "guest-down");
    ASSERT_EQ(guest.at("kernel_warnings").size(), 2U);
    EXPECT_TRUE(contains(guest["kernel_warnings"][0].dump(), "WARNING: made up"));
    EXPECT_TRUE(contains(guest["kernel_warnings"][1].dump(), "Kernel panic"));
}

TEST(Run, WritesNoRecordThroughALinkInPlaceOfItsFolder) {
    const auto outside = new_folder();
    Command run({"run", "--rxe", "all", "--", "sh", "-c", "rm -r out && ln -s $0 out", outside},
                {.out = "out"});
    EXPECT_EQ(run.wait(), 125);
    EXPECT_TRUE(contains(run.error(), "/out now leads through a link"));
    EXPECT_TRUE(std::filesystem::is_empty(outside));
}

TEST(Run, ShowsTheConsoleOfAFailedBoot) {
    const auto run =
        run_command({"run", "--rxe", "all", "--append", "rdinit=/absent", "--", "true"});
    EXPECT_EQ(run.status, 125);
    EXPECT_TRUE(contains(run.error, "the guest did not boot"));
    EXPECT_TRUE(contains(run.error, "Unable to mount root fs"));
    EXPECT_EQ(run.record.at("exit_status"), 125);
}

// A read is stale only if the guest gets to it within the hold time. On a quiet host the default of
// 1 ms is enough for nearly all, but a busy one pauses the guest for longer. So the hold time is
// raised until enough reads are stale. The fixes must show none in any of the runs.
CommandResult run_demo_until(int stale_reads) {
    CommandResult run = run_command({"demo"});
    for (const char* hold : {"hold-us=10000", "hold-us=100000"}) {
        EXPECT_TRUE(shows_the_bug_and_its_fixes(run.output, 0));
        if (shows_the_bug_and_its_fixes(run.output, stale_reads)) {
            break;
        }
        run = run_command({"demo", "--set", hold});
    }
    return run;
}

// This one needs a quiet host, so only "make soak-litmus" runs it.
TEST(Demo, DISABLED_ShowsNearlyEveryReadStaleAtTheDefaultHoldTime) {
    EXPECT_TRUE(shows_the_bug_and_its_fixes(run_command({"demo"}).output, 950));
}

// The demo program's exit status is its verdict on the four cases.
TEST(Demo, ShowsTheServersTablePlainly) {
    const auto run = run_demo_until(950);
    ASSERT_EQ(run.status, 0) << run.output << run.error;
    EXPECT_TRUE(contains(run.output, "setpci"));
    EXPECT_TRUE(shows_the_bug_and_its_fixes(run.output, 950));
    EXPECT_EQ(run.output, read_file(run.out / "server.stdout"));
    EXPECT_EQ(run.record.at("machine").at("folder"), nullptr);
    const auto& server = run.record.at("guests").at("server");
    EXPECT_EQ(server.at("ending"), "exited");
    EXPECT_GT(server.at("counters").at("overtakes"), 0);
}

TEST(Shell, HasATerminalThatFollowsOurs) {
    Command shell({"shell", "--rxe", "all"}, {.on_terminal = true});
    shell.await_output("root@guest");
    shell.type("stty size\r");
    shell.await_output("24 80");

    const winsize larger{.ws_row = 50, .ws_col = 132};
    checked(ioctl(shell.terminal(), TIOCSWINSZ, &larger), "resizing");
    shell.type("until stty size | grep 132; do sleep 0.1; done\r");
    shell.await_output("50 132");

    // Ctrl-C reaches the guest's foreground job, and not rdma-ro. The job naps, since dash would
    // sit on a signal that came just before a blocking "read".
    shell.type("sh -c 'trap \"echo caught$((6 * 7)); exit\" INT; echo set$((6 * 7)); "
               "while :; do sleep 0.1; done'\r");
    shell.await_output("set42");
    shell.type("\x03");
    shell.await_output("caught42");
    shell.type("exit 0\r");
    EXPECT_EQ(shell.finish().status, 0);
}

TEST(QemuArgs, BootALinkedPair) {
    const auto folder = new_folder(odd_name);
    const auto boot = [&](const char* side) {
        return Program(qemu_from_arguments({"--rxe", "all", "--side", side, "--sockets", "."}),
                       folder);
    };
    Program client = boot("client");
    Program server = boot("server");
    server.await_output("root@server");
    client.await_output("root@client");
    client.type("ping -c 1 -w 60 server && ping -c 1 -w 60 server-oob && touch pinged; exit\n");
    EXPECT_EQ(client.wait(), 0);
    EXPECT_TRUE(std::filesystem::exists(folder / "pinged")) << client.output();
}

// That release passed the name of the side and the kind of its adapter, and no topology.
TEST(QemuArgs, SavedFromTheFirstReleaseStillBoot) {
    const auto folder = new_folder();
    Program print(
        command_line({"qemu-args", "--rxe", "server", "--side", "server", "--sockets", "."}),
        folder);
    ASSERT_EQ(print.wait(), 0) << print.error();
    const std::string saved = replaced("'name=opt/rdma-ro/topology,[^']*'", print.output(),
                                       "name=opt/rdma-ro/adapter,string=rxe");
    ASSERT_FALSE(contains(saved, "node=server"));

    Program guest({"sh", "-c", "exec " + saved}, folder);
    guest.await_output("root@server");
    guest.type("{ ls /sys/class/infiniband; hostname -i; grep oob /etc/hosts; } >seen; exit\n");
    EXPECT_EQ(guest.wait(), 0);
    EXPECT_EQ(read_file(folder / "seen"),
              "rxe0\n192.0.2.1\n198.51.100.1 server-oob\n198.51.100.2 client-oob\n");
}

} // namespace
} // namespace rdma_ro::test
