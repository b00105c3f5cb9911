// SPDX-License-Identifier: GPL-2.0-or-later
// Our own programs that check every byte and every status: programs/verbs and provider-test.
#include "harness/guests.h"
#include "harness/text.h"

namespace rdma_ro::test {
namespace {

void expect_every_operation(const StepSide& side) {
    for (const char* counter : {"rx_send_requests", "rx_write_requests", "rx_read_requests",
                                "rx_atomic_requests", "overtakes"}) {
        EXPECT_GT(side.counter(counter), 0U) << counter;
    }
    EXPECT_EQ(side.counter("rx_icrc_errors"), 0U);
}

TEST(Verbs, BetweenTwoGuests) {
    const Step step = two_guests().run_on_both(guest_program("verbs-test"), "");
    ASSERT_TRUE(step.succeeded());
    expect_every_operation(step.server);
    expect_every_operation(step.client);
}

TEST(Verbs, InLoopback) {
    two_guests().share(guest_program("verbs-test"));
    const Step step = two_guests().run("true", "./verbs-test --loopback");
    ASSERT_TRUE(step.succeeded());
    expect_every_operation(step.client);
    EXPECT_EQ(step.server.counter("rx_roce_packets"), 0U);
}

TEST(Verbs, TheProvidersOwnRules) {
    two_guests().share(guest_program("provider-test"));
    const Step step = two_guests().run("true", "./provider-test");
    ASSERT_TRUE(step.succeeded());
    EXPECT_TRUE(contains(step.client.output, "passed: no system call"));
}

// Each side of verbs-test takes both roles.
TEST(VerbsWithSoftRoce, InBothRoles) {
    const Step step = two_guests({.rxe = "server"}).run_on_both(guest_program("verbs-test"), "");
    ASSERT_TRUE(step.succeeded());
    expect_every_operation(step.client);
}

TEST(VerbsWithSoftRoce, OutsideProgramsInBothRoles) {
    const std::pair<std::string, std::string> lines[] = {
        {"rping -s -V -C 20 -S 1001", "rping -c -V -C 20 -S 1001 -a"},
        {"ibv_ud_pingpong -g 1 -n 50 -s 1023", "ibv_ud_pingpong -g 1 -n 50 -s 1023"},
        {"ib_atomic_bw -F -x 1 -n 50", "ib_atomic_bw -F -x 1 -n 50"},
    };
    for (const char* soft_side : {"server", "client"}) {
        for (const auto& [server, client] : lines) {
            const Step step = two_guests({.rxe = soft_side}).run(server, client + " {server}");
            EXPECT_TRUE(step.succeeded()) << soft_side;
            EXPECT_GE(step.outcome.counter("rx_roce_packets"), 20U) << server;
        }
    }
}

} // namespace
} // namespace rdma_ro::test
