// SPDX-License-Identifier: GPL-2.0-or-later
// Many steps in one boot, each with a verdict and counters of its own:
//
//     TEST(Perftest, Writes) {
//         const Step step = two_guests().run("ib_write_bw -F", "ib_write_bw -F {server}");
//         ASSERT_TRUE(step.succeeded());
//         EXPECT_GT(step.server.counter("rx_write_requests"), 0U);
//     }
//
// Consecutive tests that ask for the same machine get the same guests, so leave them as you
// found them. A guest kernel warning, or a finding or doubt of the detector, fails the test in
// which it appears. Each test starts from seed 1, or from seed N in round N of --gtest_repeat.
#pragma once

#include "environment.h"
#include "testbed.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace rdma_ro::test {

struct StepSide : GuestOutcome {
    std::string output, error;

    // What the device counted during the step. Throws on a Soft-RoCE side.
    uint64_t counter(const std::string& key) const { return device.value().counters.at(key); }
};

struct Step {
    Outcome outcome;
    StepSide server, client; // a guest that is alone is both
    std::string transcript;  // all the output, and what rdma-ro would have said

    // As exit status 0 of rdma-ro. Prints the transcript if it is not what the test expects.
    testing::AssertionResult succeeded() const {
        return testing::AssertionResult(outcome.succeeded()) << "\n" << transcript;
    }
};

class Guests : Output {
public:
    Guests(const Machine& machine, const Topology& topology);

    // A shell line, for a guest that is alone.
    Step run(const std::string& line);

    // Two shell lines, as --server and --client. Both must end by themselves.
    Step run(const std::string& server_line, const std::string& client_line);

    Step run(Job job);

    // The same line on both sides. The client's also names the server, on the ordinary NIC, so
    // that only RDMA traffic crosses the device.
    Step run_on_both(const std::string& line) { return run(line, line + " {server-oob}"); }

    // Shares the program, and does the same with it.
    Step run_on_both(const std::filesystem::path& program, const std::string& arguments);

    // For the next step alone.
    Guests& expecting_stale_reads(); // and doubts
    Guests& expecting_doubts();
    Guests& expecting_kernel_reports();

    // The next test gets new guests.
    void discard() { usable_ = false; }

    void set_seed(uint64_t seed) { testbed_.set_seed(seed); }

    // Through QMP, as in set_property(client_node, "profile", "strict"). It holds until it is set
    // back. A guest that is alone is lone_node.
    void set_property(std::string_view guest, const std::string& name, const nlohmann::json& value);

    Monitor& monitor(std::string_view guest) { return testbed_.monitor(guest); }
    void reboot(std::string_view guest) { testbed_.reboot(guest); }

    // Shared with the guests, and their current folder. It holds tests/guest/scripts.
    const std::filesystem::path& folder() const { return *machine_.folder; }

    // Copies a file or a folder there, under its own name.
    void share(const std::filesystem::path& path) const;

    bool can_serve(const Machine& machine, const Topology& topology) const;

private:
    void write(std::string_view guest, OutputStream stream, std::string_view bytes) override;
    StepSide side_of(const GuestOutcome& guest);

    Machine machine_;
    Topology topology_;
    bool usable_ = true;
    bool expects_stale_reads_ = false;
    bool expects_doubts_ = false;
    bool expects_kernel_reports_ = false;
    std::map<std::pair<std::string, OutputStream>, std::string> written_;
    Testbed testbed_;
};

// Set only what the test is about, as in two_guests({.profile = "strict", .rxe = "client"}).
// The reference holds until the next call of either.
Guests& one_guest(Machine machine = {});
Guests& two_guests(Machine machine = {});

// New guests that run beside those, and end with their owner.
Guests separate_guests(Machine machine, const Topology& preset);

} // namespace rdma_ro::test
