// SPDX-License-Identifier: GPL-2.0-or-later
// The examples, with their mistakes and with their fixes.
#include "harness/guests.h"
#include "harness/text.h"

namespace rdma_ro::test {
namespace {

struct Example {
    std::string name;
    std::string damage; // a part of the error that the broken version prints
    // The adapter does the damage, in a delay that a busy host can keep the guest from using.
    bool depends_on_timing = false;
};

const Example examples[]{
    {"early_reuse", "stored after it was posted", true},
    {"flag_after_data", "the flag had arrived, but"},
    {"last_byte", "the last byte had arrived, but"},
    {"overwrite", "still those of the first"},
    {"reply_first", "still owned the request's buffer", true},
    {"sender_completion", "had completed at the sender, but"},
    {"unfenced_send", "from before the READ", true},
};

Step run_broken(const Example& example) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(5);
    for (;;) {
        Step step = two_guests().expecting_stale_reads().run_on_both(example_program(example.name),
                                                                     "broken");
        if (!example.depends_on_timing || step.server.exit_status != 0 ||
            std::chrono::steady_clock::now() > deadline) {
            return step;
        }
    }
}

TEST(Examples, EachMistakeDoesDamage) {
    for (const Example& example : examples) {
        const Step step = run_broken(example);
        EXPECT_EQ(step.server.exit_status, 1) << example.name << step.transcript;
        EXPECT_TRUE(contains(step.server.error, example.damage));
    }
}

TEST(Examples, EachFixHolds) {
    for (const Example& example : examples) {
        const Step step = two_guests().run_on_both(example_program(example.name), "fixed");
        EXPECT_TRUE(step.succeeded()) << example.name;
        EXPECT_TRUE(contains(step.server.output, "no damage in 300 messages"));
    }
}

} // namespace
} // namespace rdma_ro::test
