// SPDX-License-Identifier: GPL-2.0-or-later
// The litmus table on simulated adapters. `make soak-sim` tries the forbidden cells for longer.
#include <gtest/gtest.h>

#include <map>

#include "litmus/run.h"

namespace rdma_ro::litmus {
namespace {

using namespace litmus_table;

using Adjust = std::function<void(Setup&)>;

void expect_shown(const Case& test, const Adjust& adjust) {
    for (uint64_t seed = 1; seed <= 10; ++seed) {
        for (Setup& setup : test.setups(seed)) {
            SCOPED_TRACE(testing::Message() << test.name() << ", seed " << seed
                                            << (setup.loopback ? ", in loopback" : ""));
            adjust(setup);
            const Tally tally = try_until_seen(*test.scenario, setup, tries_to_show(setup));
            EXPECT_EQ(tally.seen, 1U);
            EXPECT_EQ(tally.ran, tally.tries);
        }
    }
}

// Returns how many writes were held.
uint64_t expect_absent(const Case& test, const Adjust& adjust, uint64_t tries = 400) {
    const Tally tally = try_everywhere(test, tries, adjust);
    EXPECT_EQ(tally.seen, 0U) << test.name();
    EXPECT_EQ(tally.ran, tries) << test.name();
    return tally.held_writes;
}

void expect_verdict(const Case& test, const Adjust& adjust) {
    if (test.cell.allowed()) {
        expect_shown(test, adjust);
    } else {
        EXPECT_GT(expect_absent(test, adjust), 0U) << test.name();
    }
}

void defaults(Setup&) {}

void strict_profile(Setup& setup) {
    setup.settings.profile = RDMA_RO_PROFILE_STRICT;
}

const std::map<std::string, Adjust> properties{
    {"profile=force-ro", [](Setup& s) { s.settings.profile = RDMA_RO_PROFILE_FORCE_RO; }},
    {"granule=4", [](Setup& s) { s.settings.granule = 4; }},
    {"relaxed-atomics=on", [](Setup& s) { s.settings.relaxed_atomics = true; }},
    {"flush-before-ack=on", [](Setup& s) { s.settings.flush_before_ack = true; }},
    {"broken-root-complex=on", [](Setup& s) { s.settings.broken_root_complex = true; }},
};

// The simulator has no CPU, so only the guest tests have locked-instruction.
TEST(Litmus, EveryRowHasAScenario) {
    for (const Row& row : rows) {
        EXPECT_EQ(cases_of(cells_of(row)).empty(), row.name == "locked-instruction") << row.name;
    }
}

TEST(Litmus, EveryAllowedCellIsShown) {
    for (const Case& test : cases_that_are(Verdict::allowed)) {
        expect_verdict(test, defaults);
    }
}

TEST(Litmus, NoForbiddenCellIsShown) {
    for (const Case& test : cases_that_are(Verdict::forbidden)) {
        expect_verdict(test, defaults);
    }
}

// Otherwise the cells would show only what happens when patience runs out.
TEST(Litmus, OnDemandThePollsAreAnswered) {
    for (const RowName row :
         {RowName("data-flag"), RowName("acked-loopback"), RowName("read-landing")}) {
        for (const Case& test : cases_of(cells_of(*row.get()))) {
            EXPECT_EQ(try_everywhere(test, 50).asks_answered > 0, test.on_demand) << test.name();
        }
    }
}

TEST(Litmus, TheStrictProfileShowsOnlyTheRowsThatItAllows) {
    for (const Case& test : cases_of(all_cells())) {
        if (test.cell.column->name == "ro" &&
            test.cell.row->strict_profile == StrictProfile::forbids) {
            EXPECT_EQ(expect_absent(test, strict_profile, 50), 0U) << test.name();
        }
    }
}

TEST(Litmus, PropertiesChangeTheVerdictsAsListed) {
    for (const PropertyRow& changed : property_rows) {
        const std::string setting =
            std::string(changed.property) + "=" + std::string(changed.value);
        SCOPED_TRACE(setting);
        const std::vector<Case> cases = cases_of(cells_of(changed));
        EXPECT_FALSE(cases.empty());
        for (const Case& test : cases) {
            expect_verdict(test, properties.at(setting));
        }
    }
}

TEST(Litmus, ClearingEnableRelaxedOrderingCuresABrokenRootComplex) {
    for (const Case& test : cases_of(cells_of(*RowName("data-completion").get()))) {
        expect_verdict(test, [](litmus::Setup& setup) {
            setup.settings.broken_root_complex = true;
            setup.bus.relaxed_ordering = false;
        });
    }
}

} // namespace
} // namespace rdma_ro::litmus
