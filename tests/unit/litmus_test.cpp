// SPDX-License-Identifier: GPL-2.0-or-later
// The litmus table, and the settings that change it. `make soak-sim` tries the F cells for longer.
#include <gtest/gtest.h>

#include <set>

#include "litmus/run.h"

namespace rdma_ro::litmus {
namespace {

using Adjust = std::function<void(Setup&)>;

void expect_shown(const Cell& cell, const Adjust& adjust) {
    for (uint64_t seed = 1; seed <= 10; ++seed) {
        Setup setup = cell.setup(seed);
        adjust(setup);
        const Tally tally = try_until_seen(*cell.row, setup, 200);
        EXPECT_EQ(tally.seen, 1U) << cell.name() << ", seed " << seed;
        EXPECT_EQ(tally.ran, tally.tries) << cell.name() << ", seed " << seed;
    }
}

Tally expect_absent(const Cell& cell, const Adjust& adjust, uint64_t tries = 400) {
    const Tally tally = try_everywhere(cell, tries, adjust);
    EXPECT_EQ(tally.seen, 0U) << cell.name();
    EXPECT_EQ(tally.ran, tries) << cell.name();
    return tally;
}

void as_it_is(Setup&) {}

void strict_profile(Setup& setup) {
    setup.settings.profile = RDMA_RO_PROFILE_STRICT;
}

void force_ro(Setup& setup) {
    setup.settings.profile = RDMA_RO_PROFILE_FORCE_RO;
}

void finest_granule(Setup& setup) {
    setup.settings.granule = 4;
}

void relaxed_atomics(Setup& setup) {
    setup.settings.relaxed_atomics = true;
}

void flush_before_ack(Setup& setup) {
    setup.settings.flush_before_ack = true;
}

void broken_root_complex(Setup& setup) {
    setup.settings.broken_root_complex = true;
}

void broken_but_ro_disabled(Setup& setup) {
    broken_root_complex(setup);
    setup.bus.relaxed_ordering = false;
}

// But for row 32, which is about an emulated CPU.
TEST(Litmus, EveryRowIsThere) {
    std::set<int> numbers;
    for (const Row& row : rows()) {
        numbers.insert(row.number);
    }
    EXPECT_EQ(numbers.size(), 31U);
}

TEST(Litmus, EveryAllowedCellIsShown) {
    for (const Cell& allowed : cells('A')) {
        expect_shown(allowed, as_it_is);
    }
}

TEST(Litmus, NoForbiddenCellIsShown) {
    for (const Cell& forbidden : cells('F')) {
        EXPECT_GT(expect_absent(forbidden, as_it_is).held_writes, 0U) << forbidden.name();
    }
}

TEST(Litmus, TheStrictProfileShowsOnlyTheRowsThatItLists) {
    const std::set<int> listed{10, 19, 21, 25, 27, 30, 31};
    for (const Row& row : rows()) {
        if (!listed.contains(row.number) || row.verdicts[1] == 'F') {
            EXPECT_EQ(expect_absent({&row, Column::ro}, strict_profile, 50).held_writes, 0U);
        }
    }
}

TEST(Litmus, ForceRoTreatsStrictKeysAsRelaxed) {
    expect_shown(cell(1, Column::off), force_ro);
    expect_shown(cell(4, Column::off), force_ro);
    expect_absent(cell(8, Column::off), force_ro);
}

TEST(Litmus, TheFinestGranuleTearsAWordButNoAtomicWrite) {
    expect_shown(cell(3, Column::ro), finest_granule);
    expect_absent(cell(3, Column::off), finest_granule);
    expect_absent(cell(29, Column::ro), finest_granule);
}

TEST(Litmus, ARelaxedAtomicPassesDataOnlyThroughARelaxedKey) {
    expect_shown(cell(22, Column::ro), relaxed_atomics);
    expect_shown(cell(22, Column::s_ro), relaxed_atomics);
    expect_absent(cell(22, Column::ro_s), relaxed_atomics);
    expect_absent(cell(22, Column::off), relaxed_atomics);
}

TEST(Litmus, AFlushBeforeEachAckMakesItProof) {
    EXPECT_GT(expect_absent(cell(15, Column::ro), flush_before_ack).held_writes, 0U);
    EXPECT_GT(expect_absent(cell(15, Column::off), flush_before_ack).held_writes, 0U);
}

TEST(Litmus, ABrokenRootComplexShowsACompletionBeforeItsDataUnlessRoIsDisabled) {
    expect_shown(cell(8, Column::ro), broken_root_complex);
    EXPECT_GT(expect_absent(cell(8, Column::ro), broken_but_ro_disabled).held_writes, 0U);
}

} // namespace
} // namespace rdma_ro::litmus
