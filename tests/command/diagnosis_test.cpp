// SPDX-License-Identifier: GPL-2.0-or-later
// Which failures are run again, and what is concluded from the reruns.
#include "diagnosis.h"

#include "harness/text.h"
#include "samples.h"

namespace rdma_ro::test {
namespace {

// It starts as a failure with RDMA traffic, in which writes were reordered.
struct Diagnose : testing::Test {
    // Each rerun ends with the next of these statuses.
    Diagnosis with_reruns(const std::vector<int>& statuses) {
        RunReport report{.runs = std::vector<SeedRun>(seeds, {.outcome = failure})};
        return diagnose(request, report, [&](const std::string& profile) {
            profiles_run.push_back(profile);
            return Outcome{{exited("guest", statuses.at(profiles_run.size() - 1))}};
        });
    }

    void set_counter(const std::string& name, uint64_t value) {
        failure.guests[0] = with_counter(failure.guests[0], name, value);
    }

    void SetUp() override {
        set_counter("tx_roce_packets", 10);
        set_counter("program_overtakes", 1);
    }

    Request request = parse({"run", "--", "app"});
    Outcome failure{{exited("guest", 1)}};
    size_t seeds = 1;
    Words profiles_run;
};

TEST_F(Diagnose, BlamesOrderingIfStrictPassesAndTheFailureRepeats) {
    request.machine.profile = "force-ro";
    const Diagnosis diagnosis = with_reruns({0, 1});
    EXPECT_EQ(profiles_run, (Words{"strict", "force-ro"}));
    EXPECT_EQ(diagnosis.passes_under_strict, true);
    EXPECT_EQ(diagnosis.fails_again, true);
    EXPECT_TRUE(contains(diagnosis.remark, "ordering is the likely cause"));
}

TEST_F(Diagnose, DoesNotBlameOrderingIfNothingWasReordered) {
    set_counter("program_overtakes", 0);
    const std::string remark = with_reruns({0, 1}).remark;
    EXPECT_TRUE(contains(remark, "None of its writes was reordered"));
    EXPECT_FALSE(contains(remark, "likely cause"));
}

TEST_F(Diagnose, DoesNotBlameOrderingIfTheFailureDoesNotRepeat) {
    const Diagnosis diagnosis = with_reruns({0, 0});
    EXPECT_EQ(diagnosis.fails_again, false);
    EXPECT_TRUE(contains(diagnosis.remark, "what the first run left behind"));
    EXPECT_FALSE(contains(diagnosis.remark, "likely cause"));
}

TEST_F(Diagnose, SuspectsEarlierSeedsIfThereWereAny) {
    seeds = 2;
    EXPECT_TRUE(contains(with_reruns({0, 0}).remark, "what earlier seeds left behind"));
}

TEST_F(Diagnose, StopsIfStrictFailsToo) {
    const Diagnosis diagnosis = with_reruns({1});
    EXPECT_EQ(diagnosis.remark, "it fails under strict too: the command failed with status 1");
    EXPECT_EQ(diagnosis.passes_under_strict, false);
    EXPECT_FALSE(diagnosis.fails_again.has_value());
}

TEST_F(Diagnose, ConcludesNothingFromAnotherFailureUnderStrict) {
    EXPECT_TRUE(contains(with_reruns({2}).remark, "fails in another way under strict"));
}

TEST_F(Diagnose, SaysWhyARerunGaveNoAnswer) {
    const Diagnosis diagnosis =
        diagnose(request, {.runs = {{.outcome = failure}}},
                 [](const std::string&) -> Outcome { throw std::runtime_error("too large"); });
    EXPECT_TRUE(contains(diagnosis.remark, "a rerun gave no answer (too large)"));
    EXPECT_FALSE(diagnosis.passes_under_strict.has_value());
}

TEST_F(Diagnose, RunsNothingAgainAfterATimeoutOrUsedInputOrWithoutTraffic) {
    failure.guests[0].read_input = true;
    EXPECT_TRUE(contains(with_reruns({}).remark, "its input is used up"));
    failure.timed_out = true;
    EXPECT_TRUE(contains(with_reruns({}).remark, "a run that timed out is not tried again"));
    set_counter("tx_roce_packets", 0);
    EXPECT_TRUE(contains(with_reruns({}).remark, "there was no RDMA traffic"));
    EXPECT_EQ(profiles_run, Words{});
}

TEST_F(Diagnose, HasNothingToSayUnderStrictOrWithoutTheDevice) {
    request.machine.profile = "strict";
    EXPECT_EQ(with_reruns({}).remark, "");
    request.machine.profile = "relaxed";
    failure.guests[0].device.reset();
    EXPECT_EQ(with_reruns({}).remark, "");
}

} // namespace
} // namespace rdma_ro::test
