// SPDX-License-Identifier: GPL-2.0-or-later
// rdma-core's own tests, unmodified. docs/limits.md gives the reason for each kind of skip.
#include "harness/guests.h"

namespace rdma_ro::test {
namespace {

int number_after(const std::string& text, const std::string& label) {
    const size_t place = text.rfind(label);
    return place == std::string::npos ? 0 : std::stoi(text.substr(place + label.size()));
}

TEST(RdmaCore, PythonTests) {
    const Step step = two_guests().run("true", "scripts/python-tests");
    ASSERT_TRUE(step.succeeded());
    const std::string& report = step.client.error;
    EXPECT_GE(number_after(report, "\nRan ") - number_after(report, "(skipped="), 110) << report;
    const Tally tally = step.client.device.value().tally.value();
    EXPECT_GT(tally.messages_held, 0U);
    EXPECT_GT(tally.asks, 0U);
}

} // namespace
} // namespace rdma_ro::test
