// SPDX-License-Identifier: GPL-2.0-or-later
// Correct programs that load bytes which are still held. Each has a broken twin, which shows that
// the detector sees those loads.
#include "detector/stage.h"

namespace rdma_ro::sim {
namespace {

constexpr size_t size = Stage::size;
constexpr size_t line = 64;

struct Idioms : testing::TestWithParam<bool> {
    // The script is told whether to make its mistake.
    static void check(const std::string& if_broken,
                      const std::function<void(Stage&, bool broken)>& script) {
        for (uint64_t seed = 1; seed <= 20; ++seed) {
            Stage stage({GetParam(), seeded(seed)});
            script(stage, false);
            EXPECT_TRUE(stage.is_silent()) << "seed " << seed;
        }
        Stage stage({GetParam()});
        script(stage, true);
        EXPECT_EQ(stage.verdicts(), if_broken);
    }

    static bool has(Stage& stage, const Code& code, uint8_t fill, size_t offset = 0,
                    size_t length = size) {
        return stage.receiver.read(code, stage.relaxed, offset, length) == Data(length, fill);
    }
};

TEST_P(Idioms, PollingAFlagOfItsOwnForEachValue) {
    check("finding at second", [](Stage& stage, bool broken) {
        for (uint8_t n = 1; n <= 3; ++n) {
            stage.deliver({stage.write(stage.relaxed, 0, 8, n),
                           stage.write(stage.relaxed, Stage::flag, 8, n)});
            stage.receiver.poll("first", stage.relaxed, Stage::flag, word_of(n));
            stage.receiver.spin([&] { return has(stage, "second", n, 0, 8) || broken; });
        }
    });
}

TEST_P(Idioms, PollingAHeaderAndThenAFooter) {
    check("finding at read", [](Stage& stage, bool broken) {
        for (uint8_t n = 1; n <= 3; ++n) {
            stage.send(broken ? stage.relaxed : stage.strict, 0, size, n);
            stage.receiver.poll("header", stage.relaxed, 0, word_of(n));
            stage.receiver.poll("footer", stage.relaxed, size - 8, word_of(n));
            EXPECT_NE(has(stage, "read", n), broken);
        }
    });
}

TEST_P(Idioms, PollingEveryLine) {
    check("finding at read", [](Stage& stage, bool broken) {
        const size_t stride = broken ? 2 * line : line;
        for (uint8_t n = 1; n <= 3; ++n) {
            stage.send(stage.relaxed, 0, size, n);
            for (size_t at = 0; at < size; at += stride) {
                stage.receiver.poll("poll", stage.relaxed, at + stride - 8, word_of(n));
                EXPECT_NE(has(stage, "read", n, at, stride), broken);
            }
        }
    });
}

TEST_P(Idioms, OneLookAtEachConnectionInEachTurnOfAnEventLoop) {
    check("finding at read", [](Stage& stage, bool broken) {
        const std::array connections{&stage.client, &stage.connect(), &stage.connect()};
        for (uint8_t n = 1; n <= 3; ++n) {
            std::vector<size_t> awaited;
            for (const size_t peer : {2, 0, 1}) {
                const Region& key = broken ? stage.relaxed : stage.strict;
                stage.deliver(*connections[peer], {stage.write(key, peer * size, size, n)});
                awaited.insert(awaited.begin(), peer * size);
            }
            EXPECT_TRUE(stage.receiver.spin([&] {
                stage.guest.hear();
                stage.receiver.sleep(millisecond);
                std::erase_if(awaited, [&](size_t slot) {
                    const bool is_there = has(stage, "look", n, slot + size - 8, 8);
                    EXPECT_TRUE(!is_there || has(stage, "read", n, slot) != broken);
                    return is_there;
                });
                return awaited.empty();
            }));
        }
    });
}

TEST_P(Idioms, RetryingUntilAChecksumMatches) {
    check("finding at sum", [](Stage& stage, bool broken) {
        for (uint8_t n = 1; n <= 3; ++n) {
            stage.overtake(n);
            EXPECT_TRUE(stage.receiver.spin([&] { return has(stage, "sum", n) || broken; }));
        }
    });
}

TEST_P(Idioms, AFastPathThatValidatesOnceAndASlowPathThatRetries) {
    check("finding at fast", [](Stage& stage, bool broken) {
        for (uint8_t n = 1; n <= 3; ++n) {
            stage.overtake(n);
            EXPECT_FALSE(has(stage, "fast", n));
            EXPECT_TRUE(broken || stage.receiver.spin([&] { return has(stage, "slow", n); }));
        }
    });
}

// The twin is told of each version, and relies on it.
TEST_P(Idioms, ASamplerThatDropsTornData) {
    constexpr size_t start = page_size - size / 2; // so that each version is two writes
    for (const int versions_per_sample : {1, 2, 3}) {
        SCOPED_TRACE(versions_per_sample);
        check("finding at sample", [&](Stage& stage, bool broken) {
            for (uint8_t version = 1; version <= 12; ++version) {
                if (broken) {
                    stage.land_all();
                    stage.overtake(version, start + size);
                } else {
                    stage.send(stage.relaxed, start, size, version);
                }
                if (broken || version % versions_per_sample == 0) {
                    has(stage, "sample", version, start);
                }
            }
        });
    }
}

// The twin goes on into the next slot.
TEST_P(Idioms, StrlenOverASlotWhoseNeighbourIsInFlight) {
    check("finding at strlen from main", [](Stage& stage, bool broken) {
        for (const size_t slot : {40, 64, 200}) {
            const auto n = static_cast<uint8_t>(slot);
            stage.deliver({stage.write(stage.strict, 0, slot, n),
                           stage.write(stage.relaxed, slot, size, n),
                           stage.write(stage.relaxed, Stage::flag, 8, n)});
            stage.receiver.poll("end", stage.relaxed, slot - 8, word_of(n));
            stage.receiver.poll("other", stage.relaxed, Stage::flag, word_of(n));
            const size_t loaded = broken ? size : (slot + 127) / 128 * 128;
            stage.receiver.read({"strlen", "main"}, stage.relaxed, 0, loaded, 32);
            stage.land_all();
        }
    });
}

TEST_P(Idioms, StrlenWhileAnotherCpuSpins) {
    check("finding at strlen from main", [](Stage& stage, bool broken) {
        Cpu other(stage.guest, 1, 2);
        stage.deliver({stage.write(stage.strict, 0, 64, 1), stage.write(stage.relaxed, 64, size, 1),
                       stage.write(stage.relaxed, Stage::flag, 8, 1)});
        stage.receiver.poll("end", stage.relaxed, 56, word_of(1));
        stage.receiver.poll("other", stage.relaxed, Stage::flag, word_of(1));
        for (size_t offset = 0; offset < (broken ? size : 128); offset += 32) {
            stage.receiver.read({"strlen", "main"}, stage.relaxed, offset, 32, 32);
            other.load("spin", stage.relaxed, Stage::flag);
        }
        stage.land_all();
    });
}

// The instruction stores even when it fails.
TEST_P(Idioms, WaitingByCompareAndSwap) {
    check("finding at read", [](Stage& stage, bool broken) {
        for (uint8_t n = 1; n <= 3; ++n) {
            stage.deliver({stage.write(stage.relaxed, 0, size, n),
                           stage.write(broken ? stage.relaxed : stage.strict, Stage::flag, 8, 1)});
            EXPECT_TRUE(stage.receiver.spin([&] {
                const uint64_t old = stage.receiver.load("cmpxchg", stage.relaxed, Stage::flag);
                stage.relaxed.write(Stage::flag, bytes_of(old == word_of(1) ? 0 : old));
                return old == word_of(1);
            }));
            EXPECT_NE(has(stage, "read", n), broken);
        }
    });
}

TEST_P(Idioms, WaitingForACompletion) {
    check("untold at read", [](Stage& stage, bool broken) {
        stage.deliver({stage.write(stage.relaxed, 0, size, 1), stage.notice()});
        if (!broken) {
            stage.receiver.wait(stage.server.receives);
        }
        EXPECT_NE(has(stage, "read", 1), broken);
    });
}

// Here patience is what lands the data.
TEST_P(Idioms, SleepingASecondAndThenReading) {
    for (const Time sleep : {1000 * millisecond, 100 * millisecond}) {
        Stage stage({GetParam()});
        stage.overtake(1);
        stage.receiver.sleep(sleep);
        const bool is_right = has(stage, "read", 1);
        EXPECT_EQ(is_right, sleep == 1000 * millisecond);
        EXPECT_EQ(stage.verdicts(), is_right ? "" : "finding at read");
    }
}

INSTANTIATE_TEST_SUITE_P(, Idioms, testing::Bool(),
                         [](const auto& run) { return run.param ? "Loopback" : "TwoGuests"; });

} // namespace
} // namespace rdma_ro::sim
