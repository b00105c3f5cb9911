// SPDX-License-Identifier: GPL-2.0-or-later
// The examples, with their mistakes and with their fixes.
#include "broken_examples.h"
#include "harness/text.h"

namespace rdma_ro::test {
namespace {

// Each example, and a part of the error that its broken version prints.
const std::map<std::string, std::string> examples{
    {"early_reuse", "stored after it was posted"},
    {"flag_after_data", "the flag had arrived, but"},
    {"last_byte", "the last byte had arrived, but"},
    {"overwrite", "still those of the first"},
    {"reply_first", "still owned the request's buffer"},
    {"sender_completion", "had completed at the sender, but"},
    {"unfenced_send", "from before the READ"},
};

TEST(Examples, EachMistakeDoesDamage) {
    for (const auto& [name, damage] : examples) {
        const Step step = run_until_damage(name);
        EXPECT_EQ(step.server.exit_status, 1) << name << step.transcript;
        EXPECT_TRUE(contains(step.server.error, damage));
    }
}

TEST(Examples, EachFixHolds) {
    for (const auto& [name, damage] : examples) {
        const Step step = two_guests().run_on_both(example_program(name), "fixed");
        EXPECT_TRUE(step.succeeded()) << name;
        EXPECT_TRUE(contains(step.server.output, "no damage in 300 messages"));
    }
}

} // namespace
} // namespace rdma_ro::test
