// SPDX-License-Identifier: GPL-2.0-or-later
// What the command and the detector cost.
#include "harness/command.h"
#include "harness/guests.h"
#include "host.h"
#include "samples.h"

#include <fstream>

namespace rdma_ro::bench {
namespace {

using namespace test;

double seconds_to_run(const Words& argv) {
    return seconds_for([&] {
        Program program(argv, new_folder());
        program.close_input();
        EXPECT_EQ(program.wait(), 0) << program.error();
    });
}

// The same kernel and machine with no device of ours, and an init that does nothing but end.
Words bare_boot() {
    const Machine machine{.runtime = runtime_beside(command_path()),
                          .rxe = "all",
                          .kernel_arguments = "rdinit=/bin/busybox -- reboot -f"};
    const Topology topology = with_adapter_options(Topology::one_guest(), machine);
    return qemu_arguments(machine, topology, topology.nodes.front(), {.console = "null"});
}

TEST(Command, BootAndSeeds) {
    constexpr int more_seeds = 20;
    const Samples bare = Samples::of(5, [] { return seconds_to_run(bare_boot()); });
    const Samples once =
        Samples::of(5, [] { return seconds_to_run({command_path(), "run", "--", "true"}); });
    const Samples seed = Samples::of(3, [&] {
        return (seconds_to_run({command_path(), "run", "--seeds", std::to_string(1 + more_seeds),
                                "--", "true"}) -
                once.median()) /
               more_seeds;
    });
    bare.print("a bare boot", "s");
    once.print("rdma-ro run -- true", "s");
    print_ratio("against a bare boot", once, bare, Bound::at_most, 1.3);
    seed.print("each further seed", "s");
    print_ratio("against the first", seed, once, Bound::at_most, 1.0 / 3);
}

// One field of a file in /proc/PID, summed over our QEMUs. With no label, it is the first.
double sum_over_qemus(const char* file, const std::string& label = "") {
    double sum = 0;
    std::ifstream children(fmt::format("/proc/self/task/{}/children", getpid()));
    for (pid_t pid = 0; children >> pid;) {
        const std::string text = read_file(fmt::format("/proc/{}/{}", pid, file));
        sum += std::stod(text.substr(text.find(label) + label.size()));
    }
    return sum;
}

// The device runs on QEMU's main thread unless the guest calls it.
TEST(Idle, MainThread) {
    for (const char* rxe : {"", "all"}) {
        Guests& guests = two_guests({.rxe = rxe});
        ASSERT_TRUE(guests.run_on_both("ib_write_bw -n 20 -x 1").succeeded());
        Samples::of(3,
                    [&] {
                        const double before = sum_over_qemus("schedstat");
                        const double seconds = seconds_for([&] { guests.run("true", "sleep 3"); });
                        return (sum_over_qemus("schedstat") - before) / 1e6 / seconds;
                    })
            .print(*rxe == 0 ? "two guests with the device" : "two guests with Soft-RoCE",
                   "ms of CPU/s");
    }
}

void run_rstream(Guests& guests, int iterations) {
    const std::string line = fmt::format("rstream -T v -S 65536 -C 1 -I {}", iterations);
    ASSERT_TRUE(guests.run(line, line + " -s {server}").succeeded());
}

TEST(Detector, TimeOfRstream) {
    const auto measure = [](bool detect, const char* profile) {
        Guests& guests = two_guests({.profile = profile, .detect = detect});
        run_rstream(guests, 200);
        return Samples::of(3, [&] { return seconds_for([&] { run_rstream(guests, 1000); }); });
    };
    for (const char* profile : {"relaxed", "force-ro"}) {
        const Samples without = measure(false, profile), with = measure(true, profile);
        without.print(fmt::format("{}, without the detector", profile), "s");
        with.print("with it", "s");
        print_ratio("with against without", with, without, Bound::at_most, 2);
    }
}

// The guests are small, so that the first run touches most of what they ever will.
TEST(Detector, MemoryOverALongRun) {
    Guests& guests = two_guests({.profile = "force-ro", .memory_mib = 256});
    int done = 0;
    for (const int total : {1000, 2000, 4000, 8000}) {
        run_rstream(guests, total - std::exchange(done, total));
        Samples({sum_over_qemus("status", "RssAnon:") / 1024})
            .print(fmt::format("both QEMUs after {} messages", total), "MiB");
    }
}

} // namespace
} // namespace rdma_ro::bench
