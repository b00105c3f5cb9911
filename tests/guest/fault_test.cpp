// SPDX-License-Identifier: GPL-2.0-or-later
// Fault injection: an adapter is reset, unplugged and so on while it carries traffic. It must work
// again afterwards, and its driver must have leaked nothing. "make soak-faults" does each 50 times.
#include "harness/command.h"
#include "harness/storage.h"

#include <fmt/core.h>

#include <sstream>

namespace rdma_ro::test {
namespace {

// Recording the stack of each allocation (U) is slow, so only the kmalloc caches do that.
const Machine machine{.memory_mib = 1024, .kernel_arguments = "slub_debug=FZP;FZPU,kmalloc-*"};

Guests& guests() {
    return two_guests(machine);
}

Step without_dma_faults(Step step) {
    EXPECT_EQ(step.outcome.counter("dma_faults"), 0U) << step.transcript;
    return step;
}

// These throw if the line fails.
Step on_client(const std::string& line) {
    return without_dma_faults(Pair(machine).on_host("set -e; " + line));
}

Step on_server(const std::string& line) {
    return without_dma_faults(Pair(machine).on_target("set -e; " + line));
}

// A program and the kernel both use the client's adapter.
void connect() {
    guests().share(guest_program("traffic"));
    on_server("[ -e /dev/ram0 ] || scripts/nvme-target start; scripts/flow listen");
    on_client("scripts/flow start {server-oob}; scripts/nvme-host connect {server}");
}

// Returns when the program has checked some data, and dd has read a megabyte.
void start_traffic() {
    connect();
    const Step step = on_client(
        "(while dd if=/dev/remote of=/dev/null bs=64k iflag=direct; do :; done) &>/dev/null &"
        "until grep -Eqs '^pos:\\s+[0-9]{7}' /proc/$(pgrep -nx dd)/fdinfo/0; do sleep .1; done;"
        "scripts/flow advance");
    EXPECT_GT(step.client.counter("overtakes"), 0U);
}

// What scripts/count-allocations prints: a count for each allocation site.
using Allocations = std::map<std::string, long>;

Allocations count_allocations() {
    std::istringstream lines(
        on_client("scripts/await-idle; scripts/count-allocations").client.output);
    Allocations counts;
    long count = 0;
    for (std::string site; lines >> count >> std::ws && std::getline(lines, site);) {
        counts[site] = count;
    }
    return counts;
}

// The sites whose counts have risen, and by how much.
Allocations growth(Allocations before, const Allocations& after) {
    Allocations grown;
    for (const auto& [site, count] : after) {
        if (count > before[site]) {
            grown[site] = count - before[site];
        }
    }
    return grown;
}

// Finds leaks in the client's kernel. One object in each round is enough: there is no slack.
class LeakCheck {
public:
    // Runs the action, and returns what it leaks each time.
    //
    // If its first run changes any count, that run was only a warm-up. For example, the first NVMe
    // connection makes a pool of completion queues, which would look like a leak, and a reset frees
    // that pool, which would hide one. A count that rises in each of the next runs too is a leak.
    Allocations leaked_by(const std::function<void()>& action) {
        constexpr int runs_after_warm_up = 3;
        const auto run = [&] {
            action();
            return std::exchange(latest_, count_allocations());
        };
        if (const Allocations before = run(); before == latest_) {
            return {};
        }
        const auto grown_in_run = [&] {
            const Allocations before = run();
            return growth(before, latest_);
        };
        Allocations grown = grown_in_run();
        for (int runs = 1; runs < runs_after_warm_up && !grown.empty(); ++runs) {
            const Allocations again = grown_in_run();
            std::erase_if(grown, [&](const auto& site) { return !again.contains(site.first); });
        }
        return grown;
    }

    // Growth that happens only once must be small, and no page may stay pinned.
    void expect_little_left_over() const {
        constexpr long most_new_objects = 40;
        const long before = kmalloc_objects(first_), after = kmalloc_objects(latest_);
        EXPECT_GT(before, 0);
        EXPECT_LE(after, before + most_new_objects);
        EXPECT_EQ(latest_.at("pinned pages"), 0);
        fmt::print("kmalloc objects: {} before, {} after\n", before, after);
    }

private:
    static long kmalloc_objects(const Allocations& counts) {
        long sum = 0;
        for (const auto& [site, count] : counts) {
            sum += site.starts_with("kmalloc") ? count : 0;
        }
        return sum;
    }

    Allocations first_ = count_allocations();
    Allocations latest_ = first_;
};

// The fault may end the program and the NVMe connection. Each round makes new ones, and so shows
// that the adapter has recovered from the round before.
void inject_under_traffic(const std::function<void()>& fault) {
    const auto rounds = [&](uint64_t count) {
        return [&fault, count] {
            for (uint64_t round = 0; round < count; ++round) {
                start_traffic();
                fault();
                on_client("scripts/flow abort; scripts/nvme-host disconnect");
                on_server("scripts/flow abort");
            }
        };
    };
    // What a module allocates as it loads would count, since its init code is then unloaded.
    on_client("modprobe nvme-rdma");
    LeakCheck check;
    EXPECT_EQ(check.leaked_by(rounds(1)), Allocations());
    if (const uint64_t wanted = from_environment("RDMA_RO_TEST_ROUNDS", 1); wanted > 1) {
        EXPECT_EQ(check.leaked_by(rounds(wanted - 1)), Allocations());
    }
    check.expect_little_left_over();
    EXPECT_TRUE(without_dma_faults(guests().run("rping -s -V -C 2", "rping -c -V -C 2 -a {server}"))
                    .succeeded());
}

// For faults that the program's connection must survive.
void expect_no_loss() {
    on_client("scripts/flow advance; scripts/flow finish");
    on_server("scripts/flow finish");
}

const std::string device_folder = "cd -P /sys/class/infiniband/rdma_ro0/device; ";

TEST(Faults, KillingTheProgram) {
    inject_under_traffic([] { on_client("scripts/flow abort"); });
}

// The test sets the bit again the first time. The second time it reads a counter instead: the
// driver needs DMA for that command, so it must set the bit itself.
TEST(Faults, ClearingBusMasterEnable) {
    inject_under_traffic([] {
        on_client(device_folder + "set_bit() { setpci -s ${PWD##*/} COMMAND=$1:4; };"
                                  "set_bit 0; set_bit 4; set_bit 0;"
                                  "read <infiniband/rdma_ro0/ports/1/hw_counters/overtakes");
        expect_no_loss();
    });
}

TEST(Faults, LinkFlaps) {
    inject_under_traffic([] {
        guests().monitor(client_node).execute("set_link", {{"name", device_id}, {"up", false}});
        on_client("until grep -q DOWN /sys/class/infiniband/*/ports/1/state; do :; done");
        guests().monitor(client_node).execute("set_link", {{"name", device_id}, {"up", true}});
        on_client("until grep -q ACTIVE /sys/class/infiniband/*/ports/1/state; do :; done");
        expect_no_loss();
    });
}

TEST(Faults, RebootingThePeer) {
    inject_under_traffic([] {
        guests().reboot(server_node);
        on_server("echo ended >/run/traffic.log"); // for scripts/flow, whose program is gone
        // This makes NVMe notice that the target is gone. A disconnect would wait a minute for it.
        on_client("! nvme id-ctrl /dev/remote");
    });
}

// These three free the pool of completion queues. Side by side, only the first needs a warm-up.
TEST(Faults, UnloadingTheDriver) {
    inject_under_traffic([] {
        on_client("rmmod rdma_ro; insmod /usr/lib/modules/$(uname -r)/extra/rdma_ro.ko;"
                  "scripts/port-up");
    });
}

TEST(Faults, FunctionLevelReset) {
    inject_under_traffic(
        [] { on_client(device_folder + "echo flr >reset_method; echo 1 >reset"); });
}

TEST(Faults, HotUnplugAndPlug) {
    inject_under_traffic([] {
        Monitor& monitor = guests().monitor(client_node);
        monitor.execute("device_del", {{"id", device_id}});
        monitor.await_event("DEVICE_DELETED");
        monitor.execute("device_add", {{"driver", "rdma-ro"},
                                       {"id", device_id},
                                       {"bus", "port0"},
                                       {"netdev", "roce"},
                                       {"mac", "52:54:00:00:00:02"}});
        on_client(
            "until [ -e /sys/class/infiniband/rdma_ro0 ]; do sleep .1; done; scripts/port-up");
    });
}

TEST(Faults, TheLeakCheckFindsOneObjectAndOneDmaPageInEachRound) {
    guests().share(test_module("ib_leak.ko"));
    on_client("insmod ib_leak.ko");
    const Allocations leaked = LeakCheck().leaked_by(
        [] { on_client("cd /sys/module/ib_leak/parameters; echo 1 >object; echo 1 >page"); });
    on_client("rmmod ib_leak");
    EXPECT_EQ(leaked, Allocations({{"kmalloc-64 objects from leak_object in leak_object", 1},
                                   {"bytes of coherent DMA memory", 4096}}));
}

TEST(Soak, CheckedTrafficOfAProgramAndOfTheKernel) {
    const std::chrono::seconds duration(from_environment("RDMA_RO_TEST_SECONDS", 1));
    connect();
    uint64_t bytes = 0, overtakes = 0;
    const auto end = std::chrono::steady_clock::now() + duration;
    for (unsigned pass = 1; pass == 1 || std::chrono::steady_clock::now() < end; ++pass) {
        const Step step = on_client(
            fmt::format("fio --randseed {} scripts/verify.fio; scripts/flow advance", pass));
        bytes += step.outcome.counter("rx_roce_bytes");
        overtakes += step.outcome.counter("overtakes");
    }
    expect_no_loss();
    on_client("scripts/nvme-host disconnect");
    EXPECT_GT(overtakes, 0U);
    fmt::print("{} MiB moved, {} writes reordered\n", bytes >> 20, overtakes);
}

} // namespace
} // namespace rdma_ro::test
