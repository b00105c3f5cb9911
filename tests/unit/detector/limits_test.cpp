// SPDX-License-Identifier: GPL-2.0-or-later
// The detector's tables are bounded. It says so when one is full, and they do not grow with a run.
#include <set>

#include "detector/program.h"

extern "C" size_t __sanitizer_get_current_allocated_bytes();

namespace rdma_ro::sim {
namespace {

// A new process sees the flag, and reads one word of the data.
void read_as(uint32_t process, Stage& stage, const Code& code) {
    Cpu cpu(stage.guest, process);
    cpu.load("poll", stage.relaxed, Stage::flag);
    cpu.load(code, stage.relaxed, process * 8 % page_size);
}

TEST(DetectorLimits, AReadThatMustMakeRoomBecomesADoubt) {
    Stage stage;
    stage.overtake(1, page_size);
    stage.receiver.load("first", stage.relaxed, 0);
    for (uint32_t site = 1; site <= 1024; ++site) {
        stage.receiver.load({std::to_string(site), "main"}, stage.relaxed, site * 8 % page_size);
    }
    EXPECT_TRUE(stage.verdicts().ends_with("from main; no-room at first"));
}

TEST(DetectorLimits, ItSaysSoWhenItHasNoRoomForAFinding) {
    Stage stage;
    stage.overtake(1, page_size);
    for (uint32_t process = 1; process <= 4097; ++process) {
        if (process == 300) {
            const Report report = stage.report();
            EXPECT_EQ(report.entries.size(), 299U);
            EXPECT_FALSE(report.overflowed);
        }
        read_as(process, stage, "read");
    }
    EXPECT_NE(stage.guest.report().find("\"overflowed\":true"), std::string::npos);
}

TEST(DetectorLimits, TheInstructionsOfOneCallShareAnExample) {
    Stage stage;
    stage.overtake(1, page_size);
    constexpr uint32_t processes = 125;
    for (uint32_t process = 1; process <= processes; ++process) {
        for (int instruction = 0; instruction < 8; ++instruction) {
            read_as(process, stage, {std::to_string(instruction), "main"});
        }
    }
    const Report report = stage.report();
    std::set<uint64_t> named;
    for (const Report::Entry& entry : report.entries) {
        named.insert(entry.process);
    }
    EXPECT_EQ(named.size(), processes);
    EXPECT_LT(report.entries.size(), 2 * processes);
}

TEST(DetectorLimits, ManyClearedSitesLeaveRoomForARealOne) {
    Stage stage;
    for (uint32_t process = 2; process < 5000;) {
        const auto fill = static_cast<uint8_t>(process / 100 + 1);
        stage.overtake(fill, page_size);
        for (const uint32_t end = process + 100; process < end; ++process) {
            read_as(process, stage, "retry");
        }
        stage.land_all();
        for (uint32_t again = process - 100; again < process; ++again) {
            read_as(again, stage, "retry");
        }
    }
    stage.overtake(0xff);
    stage.receiver.load("read", stage.relaxed, 0);
    EXPECT_EQ(stage.verdicts(), "finding at read");
    EXPECT_FALSE(stage.report().overflowed);
}

TEST(DetectorLimits, ASiteWithAFindingInEveryMessageHidesNoOther) {
    constexpr size_t messages = 4200;
    Stage stage({.room = messages * 128});
    stage.network.checks_invariants = false;
    for (size_t slot = 0; slot < stage.relaxed.size; slot += 128) {
        stage.send(stage.relaxed, slot, 128, 1);
        stage.receiver.poll("poll", stage.relaxed, slot + 120, word_of(1));
        stage.receiver.load("busy", stage.relaxed, slot);
        stage.land_all();
    }
    EXPECT_EQ(stage.report().only().count, messages);
    stage.overtake(2);
    stage.receiver.load("new", stage.relaxed, 0);
    EXPECT_EQ(stage.verdicts(), "finding at busy; finding at new");
}

TEST(DetectorLimits, SitesThatFillTheTableOfOpenReadsHideNoOther) {
    constexpr size_t length = 1024 * page_size;
    constexpr size_t sites = 33;
    Stage stage({.room = length + page_size});
    stage.network.checks_invariants = false;
    stage.overtake(1, length);
    for (size_t page = 0; page < length; page += page_size) {
        for (size_t site = 0; site < sites; ++site) {
            stage.receiver.load(std::to_string(site), stage.relaxed, page + 8 * site);
        }
    }
    stage.receiver.load("new", stage.relaxed, 0);
    const Report report = stage.report();
    EXPECT_EQ(report.entries.size(), sites + 1);
    EXPECT_TRUE(report.summary().ends_with("finding at new"));
    EXPECT_FALSE(report.overflowed);
}

TEST(DetectorLimits, ARetryThatOverflowsTheTableIsNoFinding) {
    constexpr size_t length = 1024 * page_size;
    constexpr size_t sites = 33;
    Stage stage({.room = length + page_size});
    stage.network.checks_invariants = false;
    stage.deliver({stage.write(stage.relaxed, 0, length / 2, 1),
                   stage.write(stage.relaxed, length / 2, length / 2, 1),
                   stage.write(stage.relaxed, length, 8, 1)});
    stage.receiver.poll("poll", stage.relaxed, length, word_of(1));
    for (int pass = 0; pass < 2; ++pass) {
        for (size_t page = 0; page < length; page += page_size) {
            for (size_t site = 0; site < sites; ++site) {
                stage.receiver.load(std::to_string(site), stage.relaxed, page + 8 * site);
            }
        }
        stage.land_all();
    }
    EXPECT_TRUE(stage.verdicts().starts_with("no-room at "));
    EXPECT_EQ(stage.verdicts().find("finding"), std::string::npos);
}

TEST(DetectorLimits, OneWriteThatStaysHeldDoesNotMakeLaterOnesPileUp) {
    Stage stage({.settings = {.patience_ms = 10000}});
    stage.network.checks_invariants = false;
    stage.send(stage.relaxed, Stage::flag, 8, 1);
    const auto allocated_after = [&](int messages) {
        for (int message = 0; message < messages; ++message) {
            stage.send(stage.relaxed, 0, 8, 1);
        }
        return __sanitizer_get_current_allocated_bytes();
    };
    const size_t early = allocated_after(500);
    EXPECT_LT(allocated_after(2000), early + 2000 * sizeof(Write));
    EXPECT_EQ(stage.bytes_arrived - stage.bytes_landed, 65 * 8U);
}

TEST(DetectorLimits, MemoryDoesNotGrowWithTheRun) {
    for (const bool fixed : {true, false}) {
        Program program(Bug::flag, fixed, 64, {});
        const auto allocated_after = [&](int messages) {
            for (int message = 0; message < messages; ++message) {
                program.pass();
                program.read();
                program.land_all();
                EXPECT_EQ(std::exchange(program.wrong, {}).empty(), fixed);
            }
            return __sanitizer_get_current_allocated_bytes();
        };
        const size_t early = allocated_after(400);
        EXPECT_LT(allocated_after(1600), early + 8192);
    }
}

TEST(DetectorLimits, APageIsLeftAloneOnceALongWriteHasLanded) {
    Stage stage;
    stage.send(stage.relaxed, 0, 3 * page_size, 1);
    EXPECT_EQ(stage.guest.watched_pages(), 3U);
    stage.land_all();
    EXPECT_EQ(stage.guest.watched_pages(), 0U);
}

TEST(DetectorLimits, AQuietPageIsLeftAloneOnceItsLoadsHaveCostEnough) {
    Stage stage;
    stage.send(stage.relaxed, 0, 8, 1);
    stage.land_all();
    EXPECT_EQ(stage.guest.watched_pages(), 1U);
    stage.receiver.read("read", stage.relaxed, 0, page_size);
    EXPECT_EQ(stage.guest.watched_pages(), 0U);
}

TEST(DetectorLimits, PagesThatNobodyReadsDoNotPileUp) {
    Stage stage({.room = 4200 * page_size});
    stage.network.checks_invariants = false;
    size_t most = 0;
    for (size_t page = 0; page < stage.relaxed.size; page += page_size) {
        stage.send(stage.relaxed, page, 8, 1);
        stage.land_all();
        most = std::max(most, stage.guest.watched_pages());
    }
    EXPECT_EQ(most, 4097U);
    EXPECT_LT(stage.guest.watched_pages(), 200U);
}

} // namespace
} // namespace rdma_ro::sim
