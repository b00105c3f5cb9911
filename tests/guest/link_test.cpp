// SPDX-License-Identifier: GPL-2.0-or-later
// Congestion, a dead link and the options for the link, between real guests.
#include "harness/command.h"
#include "harness/guests.h"
#include "harness/text.h"
#include "verdict.h"

#include <fmt/core.h>

namespace rdma_ro::test {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// The defaults of cc-min-mbps, cc-max-mbps and cc-period-us.
constexpr uint32_t lowest_mbps = 10, unlimited_mbps = 10'000, usual_period_us = 2000;

// What the client's adapter did over some steps, while a program ran in the background.
struct Sent {
    uint64_t packets = 0, bytes = 0, cnps = 0;
    std::optional<uint32_t> last_mbps; // empty if congestion control never set a rate
};

Sent watch_client_until(const std::function<bool(const Sent&)>& done) {
    const auto deadline = Clock::now() + 2min;
    Sent sent;
    while (!done(sent)) {
        if (Clock::now() > deadline) {
            throw std::runtime_error(fmt::format("gave up after {} packets, at {} Mb/s",
                                                 sent.packets, sent.last_mbps.value_or(0)));
        }
        const StepSide client = two_guests().run("true", "sleep .1").client;
        sent.packets += client.counter("tx_roce_packets");
        sent.bytes += client.counter("tx_roce_bytes");
        sent.cnps += client.counter("rp_cnp_handled");
        if (const auto& rates = client.device.value().rates; !rates.empty()) {
            sent.last_mbps = rates.back().mbps;
        }
    }
    return sent;
}

// At the lowest rate, so many packets would take longer than watch_client_until waits.
void expect_no_pacing() {
    const Sent sent =
        watch_client_until([](const Sent& so_far) { return so_far.packets >= 50'000; });
    EXPECT_EQ(sent.last_mbps, std::nullopt);
}

// A busy host can only make the client send less, so it cannot fail this check.
void expect_pacing_at_the_lowest_rate() {
    const auto start = Clock::now();
    two_guests().run("true", "true"); // takes the counts of what was sent before the start
    const Sent sent = watch_client_until([](const Sent& so_far) { return so_far.packets >= 100; });
    const auto microseconds = static_cast<uint64_t>((Clock::now() - start) / 1us);
    EXPECT_LT(8 * sent.bytes, microseconds * lowest_mbps * 2);
    EXPECT_GT(sent.cnps, 0U);
}

TEST(Congestion, MarksCutIbWriteBwAndItRecoversWhenTheyStop) {
    Guests& guests = two_guests();
    const auto start = [](const std::string& server) {
        return "ib_write_bw -F --run_infinitely " + server + " &>/dev/null & echo $! >/tmp/pid;";
    };
    ASSERT_TRUE(guests.run(start("") + "until ss -ltn | grep -q :18515; do sleep .1; done", "true")
                    .succeeded());
    ASSERT_TRUE(guests.run("true", start("{server-oob}")).succeeded());
    expect_no_pacing();

    // The rate rises in each period without a CNP, and a busy host delays CNPs by many periods.
    guests.set_property(client_node, "cc-period-us", 1'000'000);
    guests.set_property(client_node, "link-ecn", 1);
    watch_client_until([](const Sent& so_far) { return so_far.last_mbps == lowest_mbps; });
    expect_pacing_at_the_lowest_rate();

    guests.set_property(client_node, "link-ecn", 0);
    guests.set_property(client_node, "cc-period-us", usual_period_us);
    watch_client_until([](const Sent& so_far) { return so_far.last_mbps == unlimited_mbps; });
    expect_no_pacing();

    // Both must still be running. They are stopped first, since each exits when the other dies.
    for (const std::string line :
         {"kill -STOP $(</tmp/pid)", "kill -KILL $(</tmp/pid) && scripts/await-idle"}) {
        EXPECT_TRUE(guests.run(line, line).succeeded());
    }
}

TEST(DeadLink, EndsInRetryExceeded) {
    Guests& guests = two_guests();
    guests.set_property(client_node, "link-loss", 1);
    const Step step = guests.run_on_both("ibv_rc_pingpong -g 1");
    guests.set_property(client_node, "link-loss", 0);
    EXPECT_EQ(step.client.exit_status, 1);
    EXPECT_TRUE(contains(step.client.error, "transport retry counter exceeded"));
    EXPECT_EQ(step.server.ending, Ending::stopped);
    EXPECT_EQ(cause_of_failure({}, step.outcome), "the client failed with status 1");
}

TEST(LinkOptions, LoseMarkCaptureAndPlot) {
    const auto run =
        run_command({"run", "--loss", "1%", "--ecn", "0.02", "--pcap", "--server",
                     "ib_write_bw -F -n 100", "--client", "ib_write_bw -F -n 100 {server-oob}"});
    ASSERT_EQ(run.status, 0) << run.error;
    EXPECT_TRUE(contains(run.error, "packets on the link: link_lost "));
    EXPECT_TRUE(contains(read_file(run.out / "report.html"), "Congestion at the client"));
    EXPECT_FALSE(run.record["guests"]["client"]["rates"].empty());

    Program tshark(
        {"tshark", "-n", "-r", run.out / "server.pcap", "-Y", "infiniband.bth.opcode == 0x81"},
        run.out);
    ASSERT_EQ(tshark.wait(), 0) << tshark.error();
    EXPECT_NEAR(static_cast<double>(std::ranges::count(tshark.output(), '\n')),
                run.record["guests"]["server"]["counters"]["np_cnp_sent"].get<double>(),
                run.record["guests"]["server"]["counters"]["link_lost"].get<double>());
    EXPECT_TRUE(contains(tshark.output(), "192.0.2.1"));
    EXPECT_GT(std::filesystem::file_size(run.out / "client.pcap"), 100U * 65536);
}

} // namespace
} // namespace rdma_ro::test
