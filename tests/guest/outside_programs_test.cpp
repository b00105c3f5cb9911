// SPDX-License-Identifier: GPL-2.0-or-later
// Debian's own RDMA programs, unmodified, between two guests.
//
// perftest measures the CPU's frequency, and without -F it fails if a busy host spoils that.
#include "harness/findings.h"
#include "harness/text.h"

namespace rdma_ro::test {
namespace {

// Runs the line on both sides. The server's counter must show at least that many requests.
void expect_requests(const std::string& line, const std::string& counter, uint64_t count) {
    SCOPED_TRACE(line);
    const Step step = two_guests().run_on_both(line);
    ASSERT_TRUE(step.succeeded());
    EXPECT_GE(step.server.counter(counter), count);
    EXPECT_GE(step.client.counter("tx_roce_packets"), count);
    EXPECT_EQ(step.outcome.counter("rx_icrc_errors"), 0U);
    EXPECT_EQ(step.outcome.counter("guest_errors"), 0U);
    expect_steady_pace(step, line);
}

TEST(OutsidePrograms, Ping) {
    for (const std::string address : {"{server}", "2001:db8::1", "fe80::5054:ff:fe00:1%roce0"}) {
        const Step step = two_guests().run("true", "ping -A -c 5 -w 60 -M do -s 4096 " + address);
        ASSERT_TRUE(step.succeeded());
        EXPECT_GE(step.server.counter("strict_tlps"), 5U);
    }
}

TEST(OutsidePrograms, IbvDevinfo) {
    const Step step = two_guests().run("ibv_devinfo -l", "ibv_devinfo -v");
    ASSERT_TRUE(step.succeeded());
    EXPECT_TRUE(contains(step.server.output, "1 HCA found:\n\trdma_ro0\n"));
    for (const char* fact : {"PORT_ACTIVE", "active_mtu:\t\t4096", "link_layer:\t\tEthernet",
                             "0]:\t\tfe80::5054:ff:fe00:2, RoCE v2",
                             "1]:\t\t::ffff:192.0.2.2, RoCE v2", "2]:\t\t2001:db8::2, RoCE v2"}) {
        EXPECT_TRUE(contains(step.client.output, fact));
    }
}

TEST(OutsidePrograms, IbvRcPingpongOnEveryGid) {
    for (const std::string gid : {"0", "1", "2"}) {
        expect_requests("ibv_rc_pingpong -n 100 -m 4096 -s 10000 -g " + gid, "rx_send_requests",
                        100);
    }
}

TEST(OutsidePrograms, IbvRcPingpongWithEvents) {
    expect_requests("ibv_rc_pingpong -n 100 -g 1 -e", "rx_send_requests", 100);
}

TEST(OutsidePrograms, IbWriteBw) {
    expect_requests("ib_write_bw -F -n 200", "rx_write_requests", 200);
}

TEST(OutsidePrograms, IbReadBw) {
    expect_requests("ib_read_bw -F -n 200", "rx_read_requests", 200);
}

TEST(OutsidePrograms, IbSendBw) {
    expect_requests("ib_send_bw -F -n 200", "rx_send_requests", 200);
}

TEST(OutsidePrograms, IbSendLat) {
    expect_requests("ib_send_lat -F -n 200", "rx_send_requests", 200);
}

TEST(OutsidePrograms, IbReadLat) {
    expect_requests("ib_read_lat -F -n 200", "rx_read_requests", 200);
}

// These programs fail if they get a completion event and then find the queue empty.
TEST(OutsidePrograms, PerftestLatencyWithEvents) {
    expect_requests("ib_send_lat -F -e -n 200", "rx_send_requests", 200);
    expect_requests("ib_read_lat -F -e -n 200", "rx_read_requests", 200);
}

// Each of these works on Soft-RoCE too.
TEST(OutsidePrograms, PerftestSwitches) {
    for (const std::string line :
         {"ib_send_bw -e", "ib_send_bw -b -e", "ib_send_bw -c UD -e", "ib_send_bw -c UC",
          "ib_send_bw --use-srq -q 4", "ib_send_lat -c UD -e",
          "ib_send_lat -I 128 --use_old_post_send", "ib_write_bw -l 4 -m 1024",
          "ib_write_bw --write_with_imm", "ib_write_lat -c UC", "ib_read_bw -e -o 1",
          "ib_read_bw -b -Q 1", "ib_atomic_bw -e -q 4", "ib_atomic_lat -e"}) {
        const Step step = two_guests().run_on_both(
            line + (line.starts_with("ib_atomic") ? " -F -n 100" : " -F -n 100 -s 100"));
        EXPECT_TRUE(step.succeeded()) << line;
        EXPECT_GE(step.server.counter("rx_roce_packets"), 100U) << line;
        expect_steady_pace(step, line);
    }
}

TEST(OutsidePrograms, IbWriteLat) {
    expect_requests("ib_write_lat -F -n 200", "rx_write_requests", 200);
}

TEST(OutsidePrograms, UcUdAndSrqPingpongs) {
    for (const std::string kind : {"uc", "ud", "srq"}) {
        expect_requests("ibv_" + kind + "_pingpong -n 100 -g 1", "rx_send_requests", 100);
    }
}

TEST(OutsidePrograms, PerftestAtomics) {
    expect_requests("ib_atomic_bw -F -n 200 -A FETCH_AND_ADD", "rx_atomic_requests", 200);
    expect_requests("ib_atomic_lat -F -n 200 -A CMP_AND_SWAP", "rx_atomic_requests", 200);
}

} // namespace
} // namespace rdma_ro::test
