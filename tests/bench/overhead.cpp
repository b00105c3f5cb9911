// SPDX-License-Identifier: GPL-2.0-or-later
// What the command and the detector cost.
#include "detector_cost.h"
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
        ASSERT_TRUE(guests.run_on_both("ib_write_bw -F -n 20 -x 1").succeeded());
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

void compare_times(const Machine& machine, double target, auto seconds_in) {
    print_cost_of_detector(machine, Topology::server_and_client(), "s", Bound::at_most, target,
                           seconds_in);
}

TEST(Detector, TimeOfRstream) {
    for (const char* profile : {"relaxed", "force-ro"}) {
        fmt::print("  under {}:\n", profile);
        compare_times({.profile = profile}, 1.3, [](Guests& guests) {
            return seconds_for([&] { run_rstream(guests, 1000); });
        });
    }
}

TEST(Detector, TimeOfMpi) {
    compare_times({}, 1.3, [](Guests& guests) {
        guests.share(guest_program("mpi-test"));
        return seconds_for([&] {
            EXPECT_TRUE(
                guests.run("scripts/mpi-job serve", "scripts/mpi-job run ./mpi-test").succeeded());
        });
    });
}

TEST(Detector, TimeToReadWhatHasLanded) {
    compare_times({}, 1.2, [](Guests& guests) {
        const Step step = guests.run_on_both(guest_program("landed-reads"), "");
        EXPECT_TRUE(step.succeeded());
        return std::stod(step.server.output);
    });
}

// The guests are small, so that the first run touches most of what they ever will.
void print_growth(const char* profile, int first_messages, auto send) {
    Guests& guests = two_guests({.profile = profile, .memory_mib = 256});
    std::vector<Samples> sizes;
    for (int done = 0, total = first_messages; sizes.size() < 4; total *= 2) {
        send(guests, total - std::exchange(done, total));
        sizes.emplace_back(std::vector{sum_over_qemus("status", "RssAnon:") / 1024})
            .print(fmt::format("both QEMUs after {} messages", total), "MiB");
    }
    print_ratio("the last against the second", sizes.back(), sizes[1], Bound::at_most, 1.05);
}

TEST(Detector, MemoryOverALongRun) {
    print_growth("force-ro", 1000, run_rstream);
}

// Nothing asks for these writes.
TEST(Detector, MemoryWhenNothingIsRead) {
    print_growth("relaxed", 10'000, [](Guests& guests, int messages) {
        EXPECT_TRUE(
            guests.run_on_both(fmt::format("ib_write_bw -F -x 1 -n {}", messages)).succeeded());
    });
}

} // namespace
} // namespace rdma_ro::bench
