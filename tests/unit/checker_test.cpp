// SPDX-License-Identifier: GPL-2.0-or-later
// The checker itself, on records made by hand.
#include <gtest/gtest.h>

#include "checker/checker.h"

namespace rdma_ro::checker {
namespace {

using Rules = std::vector<int>;
using enum Write::Kind;

constexpr uint64_t relaxed_page = 0x1000;
constexpr uint64_t strict_page = 0x2000;
constexpr uint64_t atomic_word = 0x3000;
constexpr uint64_t atomic_write_word = 0x3008;
constexpr uint64_t ring = 0x4000;

constexpr Configured on_demand{.on_demand = true, .loopback = true};

struct Checker : testing::Test {
    Checker() {
        note(Target{relaxed_page, page_size, true});
        note(Target{strict_page, page_size, false});
        note(Target{atomic_word, 8, true, Target::Use::atomic});
        note(Target{atomic_write_word, 8, true, Target::Use::atomic_write});
    }

    void note(const Fact& fact) { record.push_back({now, fact}); }

    Write issue(uint64_t address, bool relaxed, uint32_t length = 64, Write::Kind kind = payload) {
        const Write write{serial++, address, length, kind, relaxed};
        note(Issued{write});
        return write;
    }
    Write buffer(uint64_t address, bool relaxed) {
        const Write write{serial++, address, 64, payload, relaxed};
        note(Buffered{write});
        return write;
    }
    void issue_and_land(const Write& buffered) {
        note(Issued{buffered});
        land(buffered);
    }
    Write relaxed_write() { return issue(relaxed_page, true); }
    Write strict_write() { return issue(strict_page, false); }

    void land(const Write& write, bool overtook = false) {
        note(Stored{write.address, write.length});
        note(Landed{write, overtook});
    }
    void land_reversed(const Write& first, bool second_relaxed) {
        land(second_relaxed ? relaxed_write() : strict_write(), true);
        land(first);
    }

    // Those that the record breaks so far.
    Rules broken() const {
        Rules rules;
        for (const Violation& violation : check(record)) {
            rules.push_back(violation.rule);
        }
        return rules;
    }

    Record record;
    Time now = 0;
    uint64_t serial = 0;
};

TEST_F(Checker, OnlyARelaxedWriteMayOvertake) {
    land_reversed(relaxed_write(), true);
    land_reversed(strict_write(), true);
    EXPECT_EQ(broken(), Rules{});
    land_reversed(relaxed_write(), false);
    land_reversed(strict_write(), false);
    EXPECT_EQ(broken(), (Rules{1, 1}));
}

TEST_F(Checker, RoNeedsTheKeyAndTheEnableBitAtIssue) {
    const Write early = relaxed_write();
    note(Configured{.relaxed_ordering = false});
    land(early);
    note(Configured{.all_keys_relaxed = true});
    land(issue(strict_page, true));
    EXPECT_EQ(broken(), Rules{});
    note(Configured{});
    land(issue(strict_page, true));
    note(Configured{.relaxed_ordering = false, .all_keys_relaxed = true});
    land(relaxed_write());
    land(issue(ring, false));
    EXPECT_EQ(broken(), (Rules{3, 3, 3}));
}

TEST_F(Checker, ControlWritesAreStrict) {
    land(issue(ring, false, 64, control));
    land(issue(atomic_write_word, false, 8, control));
    EXPECT_EQ(broken(), Rules{});
    land(issue(ring, true, 64, control));
    land(issue(atomic_write_word, true, 8));
    const Write message = issue(1, true, 0, interrupt);
    note(Interrupted{1});
    note(Landed{message, false});
    EXPECT_EQ(broken(), (Rules{5, 5, 5}));
}

TEST_F(Checker, NoReadPassesAWrite) {
    const Write write = relaxed_write();
    note(Fetched{ring, 64});
    note(Fetched{atomic_word, 8});
    note(Answered{});
    land(write);
    note(Fetched{ring, 64});
    note(Answered{});
    EXPECT_EQ(broken(), (Rules{6, 6, 6}));
}

TEST_F(Checker, WritesAreCutOnlyWhereTheyMayBe) {
    land(issue(strict_page + 128, false, 64));
    land(issue(strict_page + 192, false, 64));
    note(Configured{.granule = 4});
    land(issue(relaxed_page + 4, true, 4));
    EXPECT_EQ(broken(), Rules{});
    land(issue(atomic_word, false, 4));
    note(Configured{});
    land(issue(relaxed_page + 32, true, 32));
    land(issue(relaxed_page, true, page_size + 64));
    land(issue(strict_page, false, 4));
    land(issue(strict_page + 64, false, 64));
    EXPECT_EQ(broken(), (Rules{8, 8, 8, 8, 8}));
}

TEST_F(Checker, OnlyADeadAdapterDropsAWrite) {
    const Write doomed = relaxed_write();
    note(Configured{.dead = true});
    note(Lost{doomed});
    note(Configured{});
    EXPECT_EQ(broken(), Rules{});
    note(Lost{relaxed_write()});
    const Write late = relaxed_write();
    note(Stopped{});
    note(Configured{.bus_master = false});
    land(late);
    relaxed_write();
    EXPECT_EQ(broken(), (Rules{9, 9, 9, 9}));
}

TEST_F(Checker, AHoldEndsAfterTenHoldTimes) {
    const Write first = relaxed_write();
    const Write second = relaxed_write();
    now = 10 * millisecond;
    land(first);
    ++now;
    land(second);
    EXPECT_EQ(broken(), Rules{10});
}

TEST_F(Checker, NothingPassesAnAtomicUnlessItIsRelaxed) {
    note(Configured{.relaxed_atomics = true});
    const Write passed = strict_write();
    note(Fetched{atomic_word, 8});
    land(issue(atomic_word, true, 8), true);
    land(passed);
    note(Configured{});
    EXPECT_EQ(broken(), Rules{});
    land_reversed(issue(atomic_word, false, 8), true);
    land(issue(atomic_word, true, 8));
    EXPECT_EQ(broken(), (Rules{12, 12}));
}

TEST_F(Checker, TheStrictProfileNeitherReordersNorDelays) {
    note(Configured{.may_reorder = false});
    land_reversed(relaxed_write(), true);
    const Write write = strict_write();
    ++now;
    land(write);
    EXPECT_EQ(broken(), (Rules{strict_profile, strict_profile}));
}

TEST_F(Checker, TheDevicesAccountMustMatchTheBus) {
    const Write in_steps = strict_write();
    note(Stored{strict_page, 32});
    note(Stored{strict_page + 32, 32});
    note(Landed{in_steps, false});
    EXPECT_EQ(broken(), Rules{});

    const Write falling = strict_write();
    note(Stored{strict_page + 32, 32});
    note(Stored{strict_page, 32});
    note(Landed{falling, false});
    note(Landed{relaxed_write(), false}); // never stored
    note(Answered{});
    note(Stored{ring, 8}); // never issued
    land(relaxed_write(), true);
    land(in_steps); // twice
    EXPECT_EQ(broken(), Rules(5, false_report));
}

TEST_F(Checker, OnDemandEachPartOfAWriteLandsOnce) {
    note(on_demand);
    const Write write = issue(relaxed_page, true, 192);
    land(write.part(128, 64), true);
    land(write.part(0, 64));
    EXPECT_EQ(broken(), Rules{9});
    land(write.part(64, 64));
    EXPECT_EQ(broken(), Rules{});

    const Write other = issue(relaxed_page, true, 192);
    land(other.part(64, 64));         // it overtook
    land(other.part(0, 128));         // in part twice
    land(other.part(128, 128), true); // beyond its end
    note(Configured{});
    land(other.part(0, 64)); // under the timed policy
    EXPECT_EQ(broken(), (Rules{false_report, false_report, false_report, false_report, 9}));
}

TEST_F(Checker, ThePartThatIsLeftOfAWriteIsStillHeld) {
    note(on_demand);
    const Write write = issue(relaxed_page, true, 128);
    land(write.part(0, 64));
    land(strict_write(), true);
    note(Fetched{ring, 64});
    land(write.part(64, 64));
    EXPECT_EQ(broken(), (Rules{1, 6}));
}

TEST_F(Checker, PartsAreCutOnlyWhereTheyMayBe) {
    const auto land_in_two = [&](const Write& write, size_t cut) {
        land(write.part(0, cut));
        land(write.part(cut, write.length - cut));
    };
    note(on_demand);
    land_in_two(strict_write(), 8);
    land_in_two(issue(relaxed_page, true, 128), 64);
    EXPECT_EQ(broken(), Rules{});
    land_in_two(relaxed_write(), 32);
    EXPECT_EQ(broken(), Rules(2, 8));

    note(Configured{.granule = 4, .relaxed_atomics = true, .on_demand = true});
    land_in_two(relaxed_write(), 4);
    land_in_two(strict_write(), 4);
    land_in_two(issue(atomic_word, true, 8), 4);
    const Write falling = strict_write();
    land(falling.part(32, 32), true);
    land(falling.part(0, 32));
    EXPECT_EQ(broken(), Rules(7, 8));
}

TEST_F(Checker, OnDemandAHoldEndsWithThePatienceWhichTheBufferCountsTowards) {
    note(on_demand);
    const Write first = buffer(relaxed_page, true);
    const Write second = buffer(relaxed_page, true);
    now = on_demand.patience;
    issue_and_land(first);
    EXPECT_EQ(broken(), Rules{9});
    ++now;
    issue_and_land(second);
    EXPECT_EQ(broken(), Rules{10});
}

TEST_F(Checker, ABufferedWriteKeepsItsPlace) {
    note(on_demand);
    const Write write = buffer(strict_page, false);
    note(Fetched{ring, 64});
    EXPECT_EQ(broken(), Rules{9});
    note(Fetched{atomic_word, 8});
    note(Answered{});
    land(write); // not issued
    land(relaxed_write());
    EXPECT_EQ(broken(), (Rules{12, 6, false_report, 7, 9}));
}

TEST_F(Checker, OnlyLoopbackOnDemandIsBuffered) {
    for (const Configured& config : {Configured{.on_demand = true}, Configured{.loopback = true}}) {
        note(config);
        issue_and_land(buffer(strict_page, false));
    }
    EXPECT_EQ(broken(), Rules(2, false_report));
}

TEST_F(Checker, AViolationNamesItsEvent) {
    now = 7;
    land_reversed(relaxed_write(), false);
    EXPECT_EQ(check(record).at(0).text, "7 landed #1 strict payload 0x2000+64 overtook: "
                                        "a strict write passed an earlier write");
}

} // namespace
} // namespace rdma_ro::checker
