// SPDX-License-Identifier: GPL-2.0-or-later
// Four bugs, each in the shapes that ordinary programs give it, between two guests and in loopback.
#include "detector/program.h"

namespace rdma_ro::sim {
namespace {

struct Shapes : testing::TestWithParam<std::tuple<Bug, bool>> {
    using Script = std::function<void(Program&)>;

    // Runs the script in its fixed form, which must be silent, and in its broken form. The verdict
    // must be there after the first round, and later ones must count each message that was wrong.
    void check(const std::string& expected, const Script& script) const {
        for (const bool fixed : {true, false}) {
            SCOPED_TRACE(fixed ? "fixed" : "broken");
            Program program(bug, fixed, bytes, {loopback, seeded(seed)});
            program.network.checks_invariants = bytes == Stage::size;
            for (int round = 1; round <= rounds; ++round) {
                SCOPED_TRACE("round " + std::to_string(round));
                script(program);
                if (fixed || !is_allowed()) {
                    expect_correct(program);
                } else {
                    EXPECT_FALSE(program.wrong.empty());
                    EXPECT_EQ(program.verdicts(), expected);
                    EXPECT_EQ(program.report().entries.at(0).count, program.wrong.size());
                }
            }
        }
    }

    // A granule lands as one. And in loopback the sender's completion is behind the data.
    bool is_allowed() const { return bug == Bug::tcp ? !loopback : bug == Bug::flag || bytes > 64; }

    void expect_correct(const Program& program) const {
        EXPECT_TRUE(program.wrong.empty());
        if (bug != Bug::tcp) {
            EXPECT_TRUE(program.is_silent());
            return;
        }
        // Nobody polls the data, so there may be no ask.
        EXPECT_EQ(program.verdicts(), "");
        EXPECT_GT(program.bytes_arrived, 0U);
        EXPECT_EQ(program.server_node.counters().flushes_by_timer, 0U);
    }

    static void one_message(Program& program) {
        program.pass();
        program.read();
    }

    const Bug bug = std::get<0>(GetParam());
    const bool loopback = std::get<1>(GetParam());
    size_t bytes = Stage::size;
    int rounds = 5;
    uint64_t seed = default_settings.seed;
};

TEST_P(Shapes, OneMessageUnderEverySeed) {
    rounds = 1;
    for (seed = 1; seed <= 20; ++seed) {
        SCOPED_TRACE(seed);
        check("finding at read", one_message);
    }
}

TEST_P(Shapes, EightBytes) {
    bytes = 8;
    check(bug == Bug::tcp ? "few-bytes at read" : "finding at read", one_message);
}

TEST_P(Shapes, FourMebibytes) {
    bytes = 4 << 20;
    rounds = 1;
    check("finding at read", one_message);
}

TEST_P(Shapes, ManyMessages) {
    rounds = 10;
    check("finding at read", one_message);
}

TEST_P(Shapes, WorkBeforeTheRead) {
    check("finding at read", [](Program& program) {
        program.pass();
        program.receiver.work(15 * millisecond);
        program.read();
    });
}

TEST_P(Shapes, SleepBeforeTheRead) {
    check("finding at read", [](Program& program) {
        program.pass();
        program.receiver.sleep(30 * millisecond);
        program.read();
    });
}

TEST_P(Shapes, NapsBetweenPolls) {
    check("finding at read", [](Program& program) {
        program.between_polls = [&] { program.receiver.sleep(20 * millisecond); };
        one_message(program);
    });
}

TEST_P(Shapes, TheSamePayloadInEveryMessage) {
    check("finding at read", [](Program& program) {
        program.pass(77);
        program.read();
    });
}

TEST_P(Shapes, AReplyPostedBeforeTheRead) {
    check("finding at read", [](Program& program) {
        program.pass();
        program.reply();
        program.receiver.work(millisecond);
        program.read();
        program.receiver.sleep(20 * millisecond);
    });
}

TEST_P(Shapes, AReceiveCompletionRightBehind) {
    check("finding at read", [](Program& program) {
        program.behind = {program.notice()};
        program.pass();
        program.await_completion();
        program.read();
        program.receiver.wait(program.server.receives);
    });
}

TEST_P(Shapes, ASenderThatPollsForACompletionRightBehind) {
    check("finding at read", [](Program& program) {
        program.behind = {signalled(program.write(program.relaxed, Stage::flag, 8, 1))};
        bool has_completed = false;
        program.between_polls = [&] {
            has_completed = has_completed || program.sender.poll(program.client.sends);
        };
        program.pass();
        program.between_polls();
        program.read();
        if (!has_completed) {
            program.sender.wait(program.client.sends);
        }
    });
}

TEST_P(Shapes, ASecondPassOverTheData) {
    check("finding at copy; finding at read", [](Program& program) {
        one_message(program);
        program.receiver.sleep(20 * millisecond);
        program.read("copy");
    });
}

TEST_P(Shapes, AnAbortWithACoreDump) {
    rounds = 1;
    check("finding at read", [](Program& program) {
        one_message(program);
        Cpu kernel = program.receiver.in(Cpu::Mode::kernel);
        kernel.read("dump_page", program.relaxed, 0, page_size);
        program.land_all();
        kernel.read("dump_page", program.relaxed, 0, page_size);
    });
}

TEST_P(Shapes, AReadByASystemCall) {
    check("finding at copy_from_user from write", [](Program& program) {
        program.pass();
        Cpu kernel = program.receiver.in(Cpu::Mode::system_call);
        program.read(kernel, {"copy_from_user", "write"});
    });
}

// As in Python, where every load from a buffer is the interpreter's.
TEST_P(Shapes, OneHelperForThePollAndTheRead) {
    check("finding at helper", [](Program& program) {
        program.poll_site = "helper";
        program.pass();
        program.read("helper");
    });
}

TEST_P(Shapes, TheFirstMistakeAfter2000CorrectMessages) {
    bytes = 128;
    rounds = 1;
    check("finding at read", [&](Program& program) {
        if (!std::exchange(program.fixed, true)) {
            for (int message = 0; message < 2000; ++message) {
                one_message(program);
            }
            expect_correct(program);
            program.fixed = false;
        }
        one_message(program);
    });
}

std::string name_of(const testing::TestParamInfo<Shapes::ParamType>& info) {
    constexpr std::array bugs{"Flag", "LastByte", "FirstByte", "Tcp"};
    const auto [bug, loopback] = info.param;
    return std::string(bugs.at(static_cast<size_t>(bug))) + (loopback ? "InLoopback" : "");
}

INSTANTIATE_TEST_SUITE_P(, Shapes,
                         testing::Combine(testing::Values(Bug::flag, Bug::last_byte,
                                                          Bug::first_byte, Bug::tcp),
                                          testing::Bool()),
                         name_of);

} // namespace
} // namespace rdma_ro::sim
