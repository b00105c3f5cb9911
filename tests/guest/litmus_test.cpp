// SPDX-License-Identifier: GPL-2.0-or-later
// The litmus table between two real guests. "make soak-litmus" runs it at full length.
#include "../../userspace/litmus/table.h"
#include "harness/command.h"
#include "harness/guests.h"
#include "harness/text.h"

#include <fmt/core.h>

#include <regex>

namespace rdma_ro::test {
namespace {

using namespace litmus_table;

// Without the detector, writes land when the seed's delays are over.
Guests& default_guests() {
    return two_guests({.detect = false});
}

// To see an allowed cell, the server must look while a write is still held. In row 15 a whole TCP
// message must reach it first. A slow or busy host can take longer than the default hold time,
// 1 ms, on every try. With these guests, a late write is held for up to 200 ms.
Guests& long_hold_guests() {
    return two_guests({.properties = {"hold-us=20000"}, .detect = false});
}

// With it, they land on demand. The program reads stale data on purpose.
Guests& watched_guests() {
    return two_guests().expecting_stale_reads();
}

// Checks that the program ran these cells, and observed the allowed ones and no others.
void expect_verdicts(const Step& step, const std::vector<Cell>& cells) {
    for (const Cell& cell : cells) {
        const std::string line =
            fmt::format(R"(\b{} +{} +{} +\w+ +({}) )", cell.row->number, cell.row->name,
                        cell.column->name, cell.allowed() ? "Sometimes|Always" : "Never");
        EXPECT_TRUE(std::regex_search(step.server.output, std::regex(line)))
            << "no line matches " << line << "\n"
            << step.transcript;
    }
}

Step expect_all_cells(Guests& guests, Verdict verdict, const std::string& options) {
    std::vector<Cell> cells = all_cells();
    std::erase_if(cells, [&](const Cell& cell) { return cell.verdict != verdict; });
    Step step = guests.run_on_both("rdma-ro-litmus " + options);
    EXPECT_TRUE(step.succeeded());
    EXPECT_TRUE(contains(step.server.output,
                         fmt::format(" {} ok, 0 violated, 0 missed, 0 unsupported", cells.size())));
    expect_verdicts(step, cells);
    return step;
}

void expect_every_allowed_cell(Guests& guests) {
    expect_all_cells(guests, Verdict::allowed, "--only allowed --stop-at-first --require-allowed");
}

void expect_no_forbidden_cell(Guests& guests) {
    const Step step = expect_all_cells(guests, Verdict::forbidden, "--only forbidden --tries 25");
    EXPECT_GT(step.server.counter("overtakes"), 0U);
}

// The properties that are switches, which can all be changed while the guests run.
void expect_verdicts_of_switches(Guests& (*next_guests)()) {
    for (const PropertyRow& changed : property_rows) {
        if (changed.value != "on") {
            continue;
        }
        const std::string property(changed.property);
        const Row& row = *changed.row.get();
        SCOPED_TRACE(property);
        Guests& guests = next_guests();
        guests.set_property(server_node, property, true);
        const Step step =
            guests.run_on_both(fmt::format("rdma-ro-litmus --tries 25 --rows {}", row.number));
        guests.set_property(server_node, property, false);
        expect_verdicts(step, cells_of(changed));

        // The program judges by the default verdicts.
        const bool violates = std::ranges::any_of(cells_of(changed), [&](const Cell& cell) {
            return cell.allowed() && Verdict{row.verdicts[cell.column - columns]} != cell.verdict;
        });
        EXPECT_EQ(step.server.exit_status, violates ? 3 : 0) << step.transcript;
        EXPECT_EQ(bool(contains(step.server.output, "VIOLATED")), violates);
    }
}

TEST(Litmus, ShowsNoForbiddenCell) {
    expect_no_forbidden_cell(default_guests());
}

// This one needs a quiet host, so only "make soak-litmus" runs it.
TEST(Litmus, DISABLED_ShowsEveryAllowedCellAtTheDefaultHoldTime) {
    expect_every_allowed_cell(default_guests());
}

TEST(Litmus, ShowsEveryAllowedCell) {
    expect_every_allowed_cell(long_hold_guests());
}

TEST(Litmus, PropertiesChangeTheVerdictsAsListed) {
    expect_verdicts_of_switches(long_hold_guests);
}

TEST(LitmusOnDemand, ShowsNoForbiddenCell) {
    expect_no_forbidden_cell(watched_guests());
}

TEST(LitmusOnDemand, ShowsEveryAllowedCell) {
    expect_every_allowed_cell(watched_guests());
}

TEST(LitmusOnDemand, PropertiesChangeTheVerdictsAsListed) {
    expect_verdicts_of_switches(watched_guests);
}

TEST(Litmus, RunsOnSoftRoceThroughTheCommandAndReplays) {
    const auto run = run_command({"litmus", "--rxe", "all", "--rows", "1,4", "--tries", "10"});
    EXPECT_EQ(run.status, 0) << run.error;
    EXPECT_TRUE(contains(run.output, "Cells: 3 ok, 0 violated, 3 missed"));

    const auto again = run_command({"replay", run.out});
    EXPECT_EQ(again.status, 0) << again.error;
    EXPECT_EQ(again.record["action"], "litmus");
    EXPECT_TRUE(contains(again.output, "\nCells: 3 ok, 0 violated, 3 missed"));
}

} // namespace
} // namespace rdma_ro::test
