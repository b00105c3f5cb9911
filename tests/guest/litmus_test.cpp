// SPDX-License-Identifier: GPL-2.0-or-later
// The litmus table and the examples, live. "make soak-litmus" runs the table at full length.
#include "harness/command.h"
#include "harness/guests.h"
#include "harness/text.h"

namespace rdma_ro::test {
namespace {

// With a part of what each says of its damage.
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
        const Step step =
            two_guests().expecting_stale_reads().run_on_both(example_program(name), "broken");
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

// The program reads stale data on purpose.
Step run_litmus(const std::string& options) {
    return two_guests({.detect = false}).run_on_both("rdma-ro-litmus " + options);
}

TEST(Litmus, ShowsEveryAllowedCell) {
    const Step step = run_litmus("--only allowed --stop-at-first --require-allowed");
    EXPECT_TRUE(step.succeeded());
    EXPECT_TRUE(contains(step.server.output, " 0 violated, 0 missed, 0 unsupported"));
}

TEST(Litmus, ShowsNoForbiddenCell) {
    const Step step = run_litmus("--only forbidden --tries 25");
    EXPECT_TRUE(step.succeeded());
    EXPECT_TRUE(contains(step.server.output, " 0 violated, 0 missed, 0 unsupported"));
    EXPECT_GT(step.server.counter("overtakes"), 0U);
}

TEST(Litmus, SeesWhatTheNamedOptionsAllow) {
    Guests& guests = two_guests({.detect = false});
    for (const auto& [option, row] :
         {std::pair{"broken-root-complex", "8"}, {"relaxed-atomics", "22"}}) {
        guests.set_property(server_side, option, true);
        const Step step = run_litmus(std::string("--tries 50 --rows ") + row);
        guests.set_property(server_side, option, false);
        EXPECT_EQ(step.server.exit_status, 3) << step.transcript;
        EXPECT_TRUE(contains(step.server.output, "VIOLATED"));
    }
}

TEST(Iommu, Litmus) {
    for (const std::string cells :
         {"allowed --stop-at-first --require-allowed", "forbidden --tries 25"}) {
        Guests& guests = two_guests({.iommu = true}).expecting_stale_reads();
        const Step step = guests.run_on_both("rdma-ro-litmus --only " + cells);
        EXPECT_TRUE(step.succeeded());
        EXPECT_TRUE(contains(step.server.output, " 0 violated, 0 missed, 0 unsupported"));
        EXPECT_EQ(step.outcome.counter("dma_faults"), 0U);
    }
}

TEST(Litmus, RunsOnSoftRoceThroughTheCommand) {
    const auto run = run_command({"litmus", "--rxe", "all", "--rows", "1,4", "--tries", "10"});
    EXPECT_EQ(run.status, 0) << run.error;
    EXPECT_TRUE(contains(run.output, "Cells: 3 ok, 0 violated, 3 missed"));
}

} // namespace
} // namespace rdma_ro::test
