// SPDX-License-Identifier: GPL-2.0-or-later
// How the driver waits for its commands, and what it says when one fails.
#include "harness/guests.h"
#include "harness/text.h"

namespace rdma_ro::test {
namespace {

// Runs the line while the client's adapter is dead. Its output is followed by the kernel's log.
Step run_on_dead_adapter(const std::string& line) {
    Guests& guests = two_guests();
    EXPECT_TRUE(guests.run("true", "dmesg --clear").succeeded());
    guests.set_property(client_node, "dead", true);
    Step step = guests.run("true", "set -e; " + line + "; dmesg");
    EXPECT_TRUE(
        guests.run("true", "echo 1 >/sys/class/infiniband/rdma_ro0/device/reset && scripts/port-up")
            .succeeded());
    return step;
}

TEST(Driver, NamesARefusedCommandAndTheReason) {
    // The message has a rate limit, which earlier tests may have used up. Loading resets it.
    ASSERT_TRUE(two_guests()
                    .run("true", "set -e; rmmod rdma_ro; dmesg --clear;"
                                 "insmod /usr/lib/modules/$(uname -r)/extra/rdma_ro.ko;"
                                 "scripts/port-up")
                    .succeeded());
    // Only the device checks a queue pair's timeout, which has five bits.
    const Step step = two_guests().run("! ib_write_bw --qp-timeout 32",
                                       "! ib_write_bw --qp-timeout 32 {server-oob} && dmesg");
    ASSERT_TRUE(step.succeeded());
    EXPECT_TRUE(contains(step.client.output, "command MODIFY_QP failed for object"));
    EXPECT_TRUE(contains(step.client.output, "an argument is invalid"));
}

// The trigger records the stack of each task that gives up its CPU to sleep uninterruptibly.
TEST(Driver, SleepsWhileItWaitsForADeadAdapter) {
    const Step step = run_on_dead_adapter(
        "mountpoint --quiet /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing;"
        "cd /sys/kernel/tracing/events/sched/sched_switch;"
        "echo 'hist:keys=common_stacktrace if prev_state == 2' >trigger;"
        "cat /sys/class/infiniband/rdma_ro0/ports/1/hw_counters/overtakes || echo refused;"
        "cat hist; : >trigger");
    ASSERT_TRUE(step.succeeded());
    EXPECT_TRUE(contains(step.client.output, "refused\n"));
    EXPECT_TRUE(contains(step.client.output, "rdma_ro_run_command+"));
    EXPECT_TRUE(contains(step.client.output, "no reply to command QUERY_COUNTERS"));
}

// The network stack holds a spinlock over this call. Sleeping there would make the kernel warn.
TEST(Driver, GivesUpOnADeadAdapterWhereItCannotSleep) {
    const Step step =
        run_on_dead_adapter("ip link set roce0 promisc on; ip link set roce0 promisc off");
    ASSERT_TRUE(step.succeeded());
    EXPECT_TRUE(contains(step.client.output, "no reply to command SET_PORT"));
}

} // namespace
} // namespace rdma_ro::test
