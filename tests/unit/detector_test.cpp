// SPDX-License-Identifier: GPL-2.0-or-later
// The detector's rule, on scripted writes and loads.
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <sstream>

#include "detect/detector.h"

namespace rdma_ro::detect {
namespace {

constexpr uint64_t size = 1024;
constexpr uint64_t tail = size - 64;
constexpr uint64_t flag = 2 * page_size;
constexpr uint64_t poll_site = 0x100;
constexpr uint64_t read_site = 0x200;
constexpr uint64_t other_site = 0x300;
constexpr uint32_t qpn = 5;

struct Detection : testing::Test, PageWatch, Cpu {
    struct Held {
        Write write;
        std::vector<uint8_t> bytes;
    };

    ~Detection() override { detector.reset(); }

    void watch(uint64_t page) override { EXPECT_TRUE(watched.insert(page).second); }
    void unwatch(uint64_t page) override { EXPECT_EQ(watched.erase(page), 1U); }
    Site site() const override { return {process, pc, caller}; }
    Snapshot snapshot() const override { return {}; }
    Time now() const override { return 1; }

    // Each byte of a message is its number.
    Held issue(uint64_t address, uint32_t length) {
        const Write write{serial++, address,
                          length,   Write::Kind::payload,
                          true,     {0, message, qpn, Message::Kind::write}};
        detector->issued(write, address, now());
        return {write, std::vector<uint8_t>(length, static_cast<uint8_t>(message))};
    }

    void hold(uint64_t address, uint32_t length) {
        const Held& write = held.emplace_back(issue(address, length));
        detector->holding(write.write, address, write.bytes);
    }

    void land(const Held& write, bool overtakes) {
        detector->landing(write.write, write.write.address, write.bytes, overtakes, now());
        std::ranges::copy(write.bytes, &memory[write.write.address]);
    }

    void pass(uint64_t address, uint32_t length) { land(issue(address, length), !held.empty()); }

    void land_all() {
        for (const Held& write : std::exchange(held, {})) {
            land(write, false);
        }
    }

    void send_tail_first() {
        ++message;
        hold(0, tail);
        pass(tail, 64);
    }

    void read(uint64_t at_site, uint64_t from, uint64_t to) {
        pc = at_site;
        for (uint64_t address = from; address < to; address += 8) {
            if (watched.contains(address / page_size)) {
                const Bytes page = Bytes(memory).subspan(address - address % page_size, page_size);
                detector->loaded(
                    {address, address, Bytes(memory).subspan(address, 8), page, *this});
                ++loads_seen;
            }
        }
    }

    nlohmann::json findings() const {
        EXPECT_GT(loads_seen, 0U);
        std::istringstream lines(detector->report());
        nlohmann::json found = nlohmann::json::array();
        for (std::string line; std::getline(lines, line);) {
            found.push_back(nlohmann::json::parse(line));
        }
        found.erase(0);
        return found;
    }

    bool overflowed() const {
        const std::string report = detector->report();
        return nlohmann::json::parse(report.substr(0, report.find('\n'))).at("overflowed");
    }

    // On a page of its own, which is not written again.
    void read_stale_on_new_page(uint64_t at_site) {
        const uint64_t page = memory.size();
        memory.resize(page + page_size);
        message += message % 256 == 255 ? 2 : 1;
        hold(page, 8);
        pass(page + 8, 8);
        read(poll_site, page + 8, page + 16);
        read(at_site, page, page + 8);
    }

    std::vector<uint8_t> memory = std::vector<uint8_t>(3 * page_size);
    std::set<uint64_t> watched;
    std::vector<Held> held;
    uint64_t serial = 0, message = 0, process = 1, pc = 0, caller = 0, loads_seen = 0;
    std::optional<Detector> detector{std::in_place, *this};
};

TEST_F(Detection, ARingThatPollsItsTailIsReportedOnceWithACount) {
    for (int i = 0; i < 5; ++i) {
        send_tail_first();
        read(poll_site, size - 8, size);
        read(read_site, 0, 8);
        land_all();
    }
    const nlohmann::json found = findings();
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0]["load"]["pc"], read_site);
    EXPECT_EQ(found[0]["count"], 5);
    EXPECT_EQ(found[0]["overtaker"]["length"], 64);
}

TEST_F(Detection, WithNoOvertakerItTakesMoreThan64Bytes) {
    ++message;
    hold(0, size);
    read(read_site, 0, 64);
    EXPECT_TRUE(findings().empty());
    read(read_site, 64, 72);
    ASSERT_EQ(findings().size(), 1U);
    EXPECT_TRUE(findings()[0]["overtaker"].is_null());
}

TEST_F(Detection, WaitingOnAFlagIsNoFinding) {
    ++message;
    hold(flag, 8);
    pass(0, 8);
    read(other_site, 0, 8);
    read(poll_site, flag, flag + 8);
    EXPECT_EQ(findings().size(), 1U) << "one load does not yet show that the site polls";
    read(poll_site, flag, flag + 8);
    EXPECT_TRUE(findings().empty());
}

TEST_F(Detection, ReadingAgainAfterTheLandingClears) {
    send_tail_first();
    read(read_site, 0, size);
    land_all();
    EXPECT_EQ(findings().size(), 1U);
    read(other_site, 0, size);
    EXPECT_TRUE(findings().empty());
}

TEST_F(Detection, ASiteThatHasRetriedOnceIsTrustedWhenItMissesAVersion) {
    send_tail_first();
    read(read_site, 0, size);
    land_all();
    send_tail_first();
    read(read_site, 0, size);
    land_all();
    EXPECT_EQ(findings().size(), 1U);
    read(read_site, 0, size);
    EXPECT_TRUE(findings().empty());
}

TEST_F(Detection, ARetryThatFindsTheNextVersionIsNoFindingUnlessItAlwaysDoes) {
    for (int round = 1; round <= 4; ++round) {
        send_tail_first();
        read(read_site, 0, size);
        land_all();
        send_tail_first();
        land_all();
        read(read_site, 0, size);
        EXPECT_EQ(findings().size(), round < 4 ? 0U : 1U);
    }
}

TEST_F(Detection, ANewWriteWhileThePreviousIsHeldClearsTheDoubt) {
    ++message;
    hold(0, size);
    read(read_site, 0, size);
    EXPECT_EQ(findings().size(), 1U);
    ++message;
    const Held next = issue(0, size);
    land_all();
    land(next, false);
    read(other_site, 0, size);
    EXPECT_TRUE(findings().empty());
}

TEST_F(Detection, AnOvertakerCountsOnlyForTheProcessThatReadIt) {
    send_tail_first();
    read(poll_site, size - 8, size);
    process = 2;
    read(other_site, 0, 8);
    EXPECT_TRUE(findings().empty());
    read(poll_site, size - 8, size);
    read(read_site, 0, 8);
    process = 1;
    read(read_site, 0, 8);
    EXPECT_EQ(findings().size(), 2U);
}

TEST_F(Detection, ManyClearedSitesLeaveRoomForARealOne) {
    for (process = 1; process < 200; ++process) {
        send_tail_first();
        read(read_site, 0, size);
        land_all();
        read(other_site, 0, size);
    }
    send_tail_first();
    read(read_site, 0, size);
    EXPECT_EQ(findings().size(), 1U);
}

TEST_F(Detection, SitesWithManyOpenDoubtsLeaveRoomForAnother) {
    constexpr uint64_t sites = 100;
    for (int page = 0; page < 700; ++page) {
        read_stale_on_new_page(page_size);
        for (uint64_t n = 1; n < sites; ++n) {
            read(page_size + n, memory.size() - page_size, memory.size() - page_size + 8);
        }
        land_all();
    }
    read_stale_on_new_page(read_site);
    const nlohmann::json found = findings();
    ASSERT_EQ(found.size(), sites + 1);
    EXPECT_EQ(found[0]["load"]["pc"], read_site);
    EXPECT_LT(found[1]["count"], 700) << "the table was full";
    EXPECT_FALSE(overflowed());
}

TEST_F(Detection, TheInstructionsOfOneCallShareAnExample) {
    caller = 0x9000;
    for (process = 1; process <= 600; ++process) {
        read_stale_on_new_page(read_site);
        for (uint64_t n = 1; n < 8; ++n) {
            read(read_site + n, memory.size() - page_size, memory.size() - page_size + 8);
        }
        land_all();
    }
    std::set<uint64_t> processes;
    for (const nlohmann::json& finding : findings()) {
        processes.insert(finding["load"]["address_space"].get<uint64_t>());
    }
    EXPECT_EQ(processes.size(), 600U);
    EXPECT_FALSE(overflowed());
}

TEST_F(Detection, ItSaysSoWhenItHasNoRoomForAFinding) {
    for (process = 1; process <= 4097; ++process) {
        if (process == 300) {
            EXPECT_EQ(findings().size(), 299U);
            EXPECT_FALSE(overflowed());
        }
        read_stale_on_new_page(read_site);
        land_all();
    }
    EXPECT_TRUE(overflowed());
}

TEST_F(Detection, SamplingABufferThatChangesFreelyIsNoFinding) {
    for (int version = 0; version < 9; ++version) {
        send_tail_first();
        if (version % 3 == 0) {
            read(read_site, 0, size);
        }
        land_all();
    }
    EXPECT_TRUE(findings().empty());
}

TEST_F(Detection, BytesThatWillNotChangeAreNotStale) {
    hold(0, size);
    read(read_site, 0, size);
    EXPECT_TRUE(findings().empty());
}

TEST_F(Detection, ReuseOfTheMemoryAfterItsQueuePairIsGoneClearsNothing) {
    send_tail_first();
    read(read_site, 0, size);
    land_all();
    detector->queue_pair_destroyed(qpn);
    read(other_site, 0, size);
    EXPECT_EQ(findings().size(), 1U);
}

TEST_F(Detection, AnOverwriteThatLeftTheOlderValueIsFoundWhenItIsRead) {
    ++message;
    hold(flag, 8);
    ++message;
    pass(flag, 8);
    read(poll_site, flag, flag + 8);
    land_all();
    EXPECT_TRUE(findings().empty());
    read(read_site, flag, flag + 8);
    ASSERT_EQ(findings().size(), 1U);
    EXPECT_EQ(findings()[0]["kind"], "overwritten");
    EXPECT_EQ(findings()[0]["load"]["expected"], "0202020202020202");
}

TEST_F(Detection, AnOverwriteIsNoFindingIfTheProgramHasStoredThereSince) {
    ++message;
    hold(flag, 16);
    ++message;
    pass(flag, 16);
    land_all();
    memory[flag + 15] = 0;
    read(read_site, flag, flag + 8);
    EXPECT_TRUE(findings().empty());
}

TEST_F(Detection, AQuietPageIsLeftAlone) {
    send_tail_first();
    land_all();
    EXPECT_EQ(watched.size(), 1U);
    read(read_site, 0, page_size);
    EXPECT_TRUE(watched.empty());
}

} // namespace
} // namespace rdma_ro::detect
