// SPDX-License-Identifier: GPL-2.0-or-later
// The connection manager and the libraries above verbs, unmodified, between two guests.
#include "harness/findings.h"
#include "harness/text.h"

namespace rdma_ro::test {
namespace {

// The counter proves that the traffic went through the device, and not over TCP.
Step expect_traffic(const std::string& server_line, const std::string& client_line,
                    const std::string& counter, uint64_t count) {
    SCOPED_TRACE(client_line);
    const Step step = two_guests().run(server_line, client_line);
    EXPECT_TRUE(step.succeeded());
    EXPECT_GE(step.outcome.counter(counter), count) << step.transcript;
    EXPECT_EQ(step.outcome.counter("guest_errors"), 0U);
    expect_steady_pace(step, client_line);
    return step;
}

TEST(ConnectionManager, Rping) {
    expect_traffic("rping -s -V -C 50 -S 9999", "rping -c -V -C 50 -S 9999 -a {server}",
                   "rx_read_requests", 50);
}

TEST(ConnectionManager, Ucmatose) {
    expect_traffic("ucmatose -c 4", "ucmatose -c 4 -s {server}", "rx_send_requests", 80);
}

TEST(ConnectionManager, Udaddy) {
    expect_traffic("udaddy", "udaddy -s {server}", "rx_send_requests", 20);
}

// The client starts once the server listens on a port, which mckey never does. So nc listens in its
// place, as soon as mckey has joined the group.
TEST(ConnectionManager, Mckey) {
    const Step step =
        expect_traffic("stdbuf -oL mckey -m 239.1.2.3 -b {server} >/tmp/mckey & receiver=$!;"
                       "until grep -qs joined /tmp/mckey; do sleep .1; done;"
                       "ip maddr show roce0 | grep -q 239.1.2.3 || exit;"
                       "busybox nc -l -p 7 </dev/null & wait $receiver && kill $! && rm /tmp/mckey",
                       "mckey -m 239.1.2.3 -b $(hostname -i) -s", "rx_send_requests", 10);
    EXPECT_EQ(step.server.counter("rx_send_requests"), 10U);
}

TEST(ConnectionManager, Perftest) {
    expect_traffic("ib_write_bw -F -R -n 200", "ib_write_bw -F -R -n 200 {server}",
                   "rx_write_requests", 200);
}

const std::string stream_options = " -T v -S 65536 -C 1 -I 200";

void expect_stream(const std::string& program) {
    const Step step =
        expect_traffic(program + stream_options, program + stream_options + " -s {server}",
                       "rx_roce_bytes", 2 * 200 * 65536);
    // These programs exit with 0 even after their check has failed.
    EXPECT_FALSE(contains(step.server.output + step.client.output, "verification failed"));
}

TEST(Rsockets, BothStreamsPassUnderRelaxed) {
    expect_stream("rstream");
    expect_stream("riostream");
}

class ForceRo : public testing::Test {
    void SetUp() override { set_profile("force-ro"); }
    void TearDown() override { set_profile("relaxed"); }

    static void set_profile(const char* profile) {
        for (const std::string_view side : {server_node, client_node}) {
            two_guests().set_property(side, "profile", profile);
        }
    }
};

TEST_F(ForceRo, RstreamPasses) {
    expect_stream("rstream");
}

// Sends messages until one is read too early, however many that takes on a busy host. After that
// the two programs wait for each other for ever, so each side kills its own.
Step run_until_wrong_data(const std::string& program) {
    const auto line = [&](const std::string& arguments) {
        return "stdbuf -oL " + program + stream_options + " -I 1000000" + arguments +
               " >>log & failed() { grep 'data verification failed' log; };"
               "while ! failed && kill -0 $!; do sleep .2; done; kill $!; failed";
    };
    write_file(two_guests().folder() / "log", "");
    two_guests().set_property(client_node, "profile", "relaxed");
    return two_guests().expecting_stale_reads().run(line(""), line(" -s {server}"));
}

TEST_F(ForceRo, RiostreamFailsItsOwnCheckAndIsReportedAsAHazard) {
    const Step step = run_until_wrong_data("riostream");
    EXPECT_TRUE(step.succeeded());
    ASSERT_EQ(step.server.findings().size(), 1U) << step.transcript;
    EXPECT_EQ(step.server.findings().front().site().object, "/usr/bin/riostream");
    EXPECT_TRUE(contains(step.transcript, "a hazard, not a bug today"));
}

TEST_F(ForceRo, RiostreamWithLineNumbersIsReportedAtItsCheck) {
    two_guests().share(guest_program("riostream"));
    const Step step = run_until_wrong_data("./riostream");
    ASSERT_EQ(step.server.findings().size(), 1U) << step.transcript;
    const StackFrame& site = step.server.findings().front().site();
    EXPECT_EQ(site.function, "verify_buf");
    EXPECT_TRUE(site.file.ends_with("librdmacm/examples/common.c") && site.line > 0)
        << site.place();
}

// With "rdm", libfabric drops the completions of a peer that leaves between its looks at the CQ and
// at the connection. A busy host can pause a guest just there, so it looks at the connection
// seldom.
TEST(Libfabric, Pingpong) {
    for (const std::string endpoint : {"msg", "rdm"}) {
        const std::string line = "FI_OFI_RXM_CM_PROGRESS_INTERVAL=1000000 "
                                 "fi_pingpong -c -p verbs -I 20 -S 70001 -e " +
                                 endpoint;
        expect_traffic(line, line + " {server}", "rx_roce_bytes", 2 * 20 * 70001);
    }
}

// rc_v is UCX's name for rc_verbs, with ud_verbs to connect. -P 0 says that this is no MPI job.
TEST(Ucx, Perftest) {
    const auto expect = [](const std::string& options, const std::string& counter) {
        const std::string line = "UCX_TLS=rc_v ucx_perftest -P 0 -n 100 -w 10 " + options;
        expect_traffic(line, line + " {server-oob}", counter, 100);
    };
    expect("-t tag_bw -s 100000", "rx_send_requests");
    expect("-t ucp_get -s 100000", "rx_read_requests");
    expect("-t ucp_put_lat", "rx_write_requests");
    expect("-d rdma_ro0:1 -x rc_verbs -t am_lat", "rx_send_requests");
}

TEST(OpenMpi, CollectivesAndOneSidedCalls) {
    two_guests().share(guest_program("mpi-test"));
    const Step step = expect_traffic("scripts/mpi-job serve", "scripts/mpi-job run ./mpi-test",
                                     "rx_roce_bytes", 10 * 8 * 40'001);
    EXPECT_TRUE(contains(step.client.output, "rank 0 of 2 on client found every result right"));
    EXPECT_TRUE(contains(step.client.output, "rank 1 of 2 on server found every result right"));
}

} // namespace
} // namespace rdma_ro::test
