// SPDX-License-Identifier: GPL-2.0-or-later
// The adapter's limits and events, changes of its port, and reloads and resets of its driver.
#include "harness/command.h"
#include "harness/guests.h"
#include "harness/text.h"

#include <fmt/core.h>

namespace rdma_ro::test {
namespace {

Step run_on_client(const std::string& program) {
    two_guests().share(guest_program(program));
    return two_guests().run("true", "./" + program);
}

// rping checks the data of a READ and a WRITE, over a connection that the kernel makes.
void expect_traffic(const std::string& server_address = "{server}") {
    const std::string options = " -V -C 10 -S 10000 -a " + server_address;
    const Step step = two_guests().run("rping -s" + options, "rping -c" + options);
    ASSERT_TRUE(step.succeeded());
    EXPECT_GE(step.client.counter("rx_read_requests"), 10U);
    EXPECT_GE(step.client.counter("rx_write_requests"), 10U);
    EXPECT_EQ(step.outcome.counter("guest_errors"), 0U);
}

const std::string list_gids = "ibv_devinfo -v | grep GID";

// The line must leave the client's port as it was, and working.
void expect_recovery(const std::string& line) {
    const Step before = two_guests().run("true", list_gids);
    ASSERT_TRUE(two_guests().run("true", "set -e; " + line).succeeded());
    const Step after = two_guests().run("true", list_gids);
    ASSERT_TRUE(after.succeeded());
    EXPECT_EQ(after.client.output, before.client.output);
    expect_traffic();
    expect_traffic("2001:db8::1");
}

TEST(Adapter, MeetsItsLimits) {
    const Step step = run_on_client("limits-test");
    ASSERT_TRUE(step.succeeded());
    EXPECT_GE(step.client.counter("rx_write_requests"), 16384U + 65536U);
    EXPECT_GE(step.client.counter("rx_roce_bytes"), 1U << 30);
    EXPECT_EQ(step.client.counter("dma_faults"), 0U);
}

TEST(Adapter, IsolatesAnUnprivilegedProcess) {
    two_guests().share(guest_program("isolation-test"));
    const Step step = two_guests().run(
        "true",
        "export DMA_KEY=$(rdma resource show pd | grep -om1 'local_dma_lkey [^ ]*' | cut -c16-);"
        "cp isolation-test /tmp && setpriv --reuid nobody /tmp/isolation-test");
    EXPECT_TRUE(step.succeeded());
    EXPECT_EQ(step.client.counter("guest_errors"), 2U)
        << "one for each doorbell that was not its own";
}

TEST(Adapter, FreesTheSlotsOfDiscardedCompletionsForKernelUsers) {
    two_guests().share(test_module("completions.ko"));
    const Step step = two_guests().run(
        "true", "insmod completions.ko && cat /sys/module/completions/parameters/passed &&"
                "rmmod completions");
    EXPECT_TRUE(step.succeeded());
    EXPECT_EQ(step.client.output, "Y\n");
}

TEST(Adapter, ReadsACacheLineUntornWhileTheCpuKeepsWritingIt) {
    EXPECT_TRUE(two_guests().run_on_both(guest_program("busy-lines"), "").succeeded());
}

TEST(Adapter, RefusesAPathMtuAboveThePorts) {
    const auto pingpong = [](const std::string& mtu) {
        return two_guests().run_on_both("ibv_rc_pingpong -g 1 -n 5 -m " + mtu);
    };
    const auto set_port_mtu = [](const std::string& mtu) {
        return two_guests().run("ip link set roce0 mtu " + mtu, "true").succeeded();
    };
    ASSERT_TRUE(set_port_mtu("1500"));
    EXPECT_TRUE(contains(pingpong("2048").server.error, "Failed to modify QP to RTR"));
    EXPECT_TRUE(pingpong("1024").succeeded());
    EXPECT_TRUE(set_port_mtu("4200"));
}

TEST(Adapter, TimestampsCompletions) {
    EXPECT_TRUE(run_on_client("timestamps-test").succeeded());
}

TEST(Adapter, PromisesOrderExceptUnderForceRo) {
    for (const std::string profile : {"force-ro", "strict", "relaxed"}) {
        two_guests().set_property(client_node, "profile", profile);
        const Step step = run_on_client("data-in-order");
        EXPECT_TRUE(step.succeeded());
        // 3 is IBV_QUERY_QP_DATA_IN_ORDER_WHOLE_MSG with ..._ALIGNED_128_BYTES.
        const char* promise = profile == "force-ro" ? "0, capabilities 0" : "1, capabilities 3";
        EXPECT_TRUE(contains(
            step.client.output,
            fmt::format("WRITE: in order {0}\nSEND: in order {0}\nREAD: in order {0}\n", promise)));
    }
}

TEST(Adapter, ReportsEvents) {
    two_guests().share(guest_program("events-test"));
    expect_recovery("./events-test; scripts/port-up");
}

TEST(Adapter, FollowsItsLink) {
    for (const bool up : {false, true}) {
        two_guests().monitor(client_node).execute("set_link", {{"name", "rdma0"}, {"up", up}});
        EXPECT_TRUE(
            two_guests()
                .run(
                    "true",
                    fmt::format(
                        "until grep -q {} /sys/class/infiniband/*/ports/1/state; do sleep .1; done",
                        up ? "ACTIVE" : "DOWN"))
                .succeeded());
    }
    expect_traffic();
}

// The kernel adds the GID of each address in the background.
std::string join_vlan(int id, int host) {
    return fmt::format("ip link add link roce0 name vlan0 up type vlan id {0} &&"
                       "ip address add 203.0.113.{1}/24 dev vlan0 &&"
                       "ip address add 2001:db8:1::{1}/64 dev vlan0 nodad &&"
                       "until ibv_devinfo -v | grep :203.0.113.{1}, &&"
                       " ibv_devinfo -v | grep 2001:db8:1::{1},; do sleep .1; done",
                       id, host);
}

TEST(Adapter, CarriesTrafficOverAVlan) {
    ASSERT_TRUE(two_guests().run(join_vlan(100, 1), join_vlan(100, 2)).succeeded());
    expect_traffic("203.0.113.1");
    expect_traffic("2001:db8:1::1");
    EXPECT_TRUE(two_guests().run("ip link delete vlan0", "ip link delete vlan0").succeeded());
}

TEST(Adapter, WorksAfterItsDriverIsLoadedAgain) {
    expect_recovery("rmmod rdma_ro; test ! -e /sys/class/infiniband/rdma_ro0;"
                    "insmod /usr/lib/modules/$(uname -r)/extra/rdma_ro.ko; scripts/port-up");
}

// The port must keep its addresses and its link state, so this does not run scripts/port-up.
TEST(Adapter, WorksAfterAFunctionLevelReset) {
    expect_traffic();
    expect_recovery("before=$(rdma dev show); cd -P /sys/class/infiniband/rdma_ro0/device;"
                    "echo flr >reset_method; echo 1 >reset;"
                    "[[ $(rdma dev show) != \"$before\" ]] # it has a new index");
}

} // namespace
} // namespace rdma_ro::test
