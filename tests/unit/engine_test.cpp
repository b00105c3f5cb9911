// SPDX-License-Identifier: GPL-2.0-or-later
// The PCIe engine: alone, and under random workloads before the checker.
#include <gtest/gtest.h>

#include "checker/checker.h"
#include "ordering/bare_engine.h"
#include "ordering/workload.h"

namespace rdma_ro::sim {
namespace {

using pcie::FlushCause;
using pcie::HeldWrites;

constexpr pcie::MessageTiming prompt;
constexpr pcie::MessageTiming late{.data_delay = millisecond};

TEST(Engine, ShowsExactlyTheOrdersThatRule1Allows) {
    for (size_t length = 1; length <= 5; ++length) {
        for (unsigned bits = 0; bits < 1U << length; ++bits) {
            std::string mix;
            while (mix.size() < length) {
                mix += "sr"[bits >> mix.size() & 1];
            }
            const Orders allowed = orders_that_rule_1_allows(mix);
            ASSERT_EQ(orders_shown(mix, allowed.size()), allowed) << mix;
        }
    }
    EXPECT_EQ(orders_that_rule_1_allows("rrrrr").size(), 120U);
    EXPECT_EQ(orders_that_rule_1_allows("rsr"), (Orders{{0, 1, 2}, {0, 2, 1}, {2, 0, 1}}));
}

TEST(Engine, TheTailLandsAtOnceAndTheBodyAfterTheHoldTime) {
    BareEngine bare;
    bare.write(0, 256, true, prompt);
    EXPECT_EQ(bare.stores, Order{192});
    bare.wait();
    EXPECT_EQ(bare.stores, (Order{192, 0}));
    EXPECT_EQ(bare.environment.now, millisecond);
    EXPECT_EQ(bare.counters().overtakes, 1U);
}

TEST(Engine, CountsTlpsByMaxPayloadSize) {
    BareEngine bare;
    bare.write(100, 300, true, prompt);
    bare.environment.bus.max_payload = 256;
    bare.write(100, 300, false, prompt);
    EXPECT_EQ(bare.counters().relaxed_tlps, 4U);
    EXPECT_EQ(bare.counters().strict_tlps, 2U);
}

TEST(Engine, HeldBytesAndHeldWritesAreBounded) {
    for (const size_t length : {size_t{8}, page_size}) {
        const size_t bound =
            std::min(HeldWrites::timed_limits.bytes, HeldWrites::timed_limits.writes * length);
        BareEngine bare;
        size_t most_held = 0;
        for (size_t issued = length; issued <= 3 * bound; issued += length) {
            bare.write(0, length, true, late);
            most_held = std::max(most_held, issued - bare.bytes_stored);
        }
        EXPECT_EQ(most_held, bound);
        EXPECT_EQ(bare.counters().flushes_by_capacity, 2U);
        bare.wait();
        EXPECT_EQ(bare.bytes_stored, 3 * bound);
    }
}

TEST(Engine, OnDemandOnlyTheLeastThatTheRulesAllowLands) {
    constexpr pcie::MessageTiming programs{.message = {.qpn = 2}};
    BareEngine bare;
    bare.environment.watched = true;
    bare.write(0, 256, true, programs);
    bare.write(256, 256, false, programs);
    bare.write(512, 256, true, programs);
    bare.ask(130);
    EXPECT_EQ(bare.stores, Order{128});
    EXPECT_EQ(bare.bytes_stored, 64U);
    EXPECT_EQ(bare.counters().program_overtakes, 1U);
    bare.ask(256 + 70);
    EXPECT_EQ(bare.stores, (Order{128, 0, 192, 256}));
    EXPECT_EQ(bare.bytes_stored, 256U + 128);
    bare.wait();
    EXPECT_EQ(bare.stores, (Order{128, 0, 192, 256, 384, 512}));
    EXPECT_EQ(bare.environment.now, bare.environment.patience());
}

TEST(Engine, OnDemandHeldBytesAreBoundedInAllAndInEachPage) {
    for (const auto& [stride, bound] : {std::pair{size_t{0}, HeldWrites::page_limits.bytes},
                                        {page_size, HeldWrites::on_demand_limits.bytes}}) {
        BareEngine bare;
        bare.environment.watched = true;
        const size_t writes = bound / page_size + 10;
        for (size_t n = 0; n < writes; ++n) {
            bare.write(n * stride, page_size, true, {.message = {.qpn = 2}});
        }
        EXPECT_EQ(bare.bytes_stored, 10 * page_size);
        EXPECT_EQ(bare.stores.back(), 9 * stride);
        bare.wait();
        EXPECT_EQ(bare.bytes_stored, writes * page_size);
    }
}

void expect_counted(uint64_t Counters::* counter, const std::function<void(BareEngine&)>& cause) {
    BareEngine bare;
    cause(bare);
    bare.write(0, 8, true, late);
    cause(bare);
    const Counters& c = bare.counters();
    EXPECT_FALSE(bare.engine.holding());
    EXPECT_EQ(c.*counter, 1U);
    EXPECT_EQ(c.flushes_by_strict_write + c.flushes_by_device_read + c.flushes_by_register_read +
                  c.flushes_by_config_access + c.flushes_by_timer + c.flushes_by_capacity +
                  c.flushes_by_stop,
              1U);
}

TEST(Engine, CountsEachFlushThatLandsSomethingUnderItsCause) {
    const auto flush = [](FlushCause cause) {
        return [=](BareEngine& bare) { bare.engine.flush(cause); };
    };
    expect_counted(&Counters::flushes_by_strict_write,
                   [](BareEngine& bare) { bare.engine.interrupt(0); });
    expect_counted(&Counters::flushes_by_device_read,
                   [](BareEngine& bare) { bare.engine.read(0, {}); });
    expect_counted(&Counters::flushes_by_timer, &BareEngine::wait);
    expect_counted(&Counters::flushes_by_register_read, flush(FlushCause::register_read));
    expect_counted(&Counters::flushes_by_config_access, flush(FlushCause::config_access));
    expect_counted(&Counters::flushes_by_stop, flush(FlushCause::stop));
}

// How often the records reach what a checker could otherwise pass by never meeting it.
struct Reach {
    void add(const checker::Record& record) {
        config = {};
        held.clear();
        buffered = 0;
        for (const checker::Event& event : record) {
            std::visit([&](const auto& fact) { add(fact, event.time); }, event.fact);
        }
    }

    void add(const auto& /*fact*/, Time /*time*/) {}

    void add(const checker::Configured& changed, Time /*time*/) {
        config = changed;
        bus_master_clear += config.bus_master ? 0 : 1;
    }

    void add(const checker::Buffered& fact, Time time) {
        held[fact.write.serial] = {fact.write.length, time};
        ++buffered;
    }

    void add(const checker::Issued& fact, Time time) {
        buffered -= held.try_emplace(fact.write.serial, fact.write.length, time).second ? 0 : 1;
    }

    void add(const checker::Fetched& /*fact*/, Time /*time*/) {
        reads_past_buffer += buffered > 0 ? 1 : 0;
    }

    void add(const checker::Landed& fact, Time time) {
        const Write& write = fact.write;
        const auto [length, since] = held.at(write.serial);
        const Time longest = config.on_demand ? config.patience : 10 * config.hold_time;
        longest_holds += time - since == longest ? 1 : 0;
        ro_landed_after_disabling += write.relaxed && !config.relaxed_ordering ? 1 : 0;
        (write.relaxed ? relaxed_parts : strict_parts) += write.length < length ? 1 : 0;
        if (time > since && !write.relaxed) {
            strict_kinds_held.insert(write.kind);
        }
    }

    // Of the record that is being added.
    checker::Configured config;
    std::map<uint64_t, std::pair<uint32_t, Time>> held;
    unsigned buffered = 0;

    unsigned bus_master_clear = 0;
    unsigned longest_holds = 0;
    unsigned ro_landed_after_disabling = 0;
    unsigned relaxed_parts = 0;
    unsigned strict_parts = 0;
    unsigned reads_past_buffer = 0;
    std::set<Write::Kind> strict_kinds_held;
};

void expect_rare_branches_ran(const Counters& c, const Reach& reach) {
    const std::initializer_list<uint64_t> counts{c.overtakes,
                                                 c.flushes_by_strict_write,
                                                 c.flushes_by_device_read,
                                                 c.flushes_by_register_read,
                                                 c.flushes_by_config_access,
                                                 c.flushes_by_timer,
                                                 c.flushes_by_stop,
                                                 c.duplicate_request,
                                                 c.out_of_sequence,
                                                 c.local_ack_timeout_err,
                                                 c.rx_icrc_errors,
                                                 reach.bus_master_clear,
                                                 reach.longest_holds,
                                                 reach.ro_landed_after_disabling};
    EXPECT_GT(std::min(counts), 0U) << testing::PrintToString(std::vector(counts));
}

// The parameter says whether writes land on demand.
struct Workloads : testing::TestWithParam<bool> {};

INSTANTIATE_TEST_SUITE_P(Policy, Workloads, testing::Bool(),
                         [](const auto& test) { return test.param ? "OnDemand" : "Timed"; });

TEST_P(Workloads, KeepEveryRule) {
    Counters sums;
    Reach reach;
    std::set<uint8_t> opcodes;
    for (uint64_t seed = 1; seed <= 200; ++seed) {
        SCOPED_TRACE(testing::Message() << "seed " << seed);
        Aftermath aftermath;
        ASSERT_NO_THROW(aftermath = run_workload(random_plan(seed, GetParam())));
        for (const checker::Record& record : aftermath.records) {
            for (const checker::Violation& violation : checker::check(record)) {
                FAIL() << "rule " << violation.rule << ": " << violation.text;
            }
            reach.add(record);
        }
        add(sums, aftermath.counters);
        opcodes.merge(aftermath.completed_opcodes);
    }
    expect_rare_branches_ran(sums, reach);
    EXPECT_EQ(reach.strict_kinds_held.size(), 3U);
    for (const unsigned count :
         {reach.relaxed_parts, reach.strict_parts, reach.reads_past_buffer}) {
        EXPECT_EQ(count > 100, GetParam()) << count;
    }
    EXPECT_EQ(opcodes.size(), size_t{RDMA_RO_OP_BIND});
    EXPECT_EQ(sums.guest_errors, 0U);
}

std::set<int> rules_broken(const Aftermath& aftermath) {
    std::set<int> rules;
    for (const checker::Record& record : aftermath.records) {
        for (const checker::Violation& violation : checker::check(record)) {
            rules.insert(violation.rule);
        }
    }
    return rules;
}

TEST_P(Workloads, BreakRule1AloneOnABrokenRootComplexAndNothingWithRoDisabled) {
    Plan plan{.on_demand = GetParam()};
    plan.settings.broken_root_complex = true;
    for (plan.settings.seed = 1; plan.settings.seed <= 5; ++plan.settings.seed) {
        plan.loopback = plan.settings.seed == 5;
        plan.relaxed_ordering = true;
        EXPECT_EQ(rules_broken(run_workload(plan)), std::set{1});
        plan.relaxed_ordering = false;
        const Aftermath aftermath = run_workload(plan);
        EXPECT_EQ(rules_broken(aftermath), std::set<int>{});
        EXPECT_GT(aftermath.counters.held_writes, 0U);
    }
}

TEST_P(Workloads, TripNoRetryTimerAtAnyHoldTime) {
    Plan plan{.on_demand = GetParam(), .impatient = true};
    for (const uint32_t hold_us : {1, 1000, 20'000, 1000'000}) {
        plan.settings.hold_us = hold_us;
        for (plan.settings.seed = 1; plan.settings.seed <= 8; ++plan.settings.seed) {
            SCOPED_TRACE(testing::Message() << hold_us << " us, seed " << plan.settings.seed);
            plan.loopback = plan.settings.seed % 4 == 0;
            const Aftermath aftermath = run_workload(plan);
            EXPECT_EQ(aftermath.counters.local_ack_timeout_err, 0U);
            EXPECT_GT(aftermath.counters.held_writes, 0U);
            EXPECT_EQ(rules_broken(aftermath), std::set<int>{});
        }
    }
}

std::string text_of(uint64_t seed, bool on_demand) {
    Plan plan{.on_demand = on_demand, .lossy = true, .faults = true};
    plan.settings.seed = seed;
    const Aftermath aftermath = run_workload(plan);
    return to_text(aftermath.records.at(0)) + to_text(aftermath.records.at(1));
}

TEST_P(Workloads, TheSameSeedGivesTheSameRecord) {
    const std::string text = text_of(1, GetParam());
    EXPECT_NE(text.find(" overtook\n"), std::string::npos);
    EXPECT_TRUE(text == text_of(1, GetParam()));
    EXPECT_FALSE(text == text_of(2, GetParam()));
}

TEST(Engine, CountsAnOvertakeAsTheProgramsOnlyIfBothWritesAre) {
    constexpr uint32_t management = 1, program = 2;
    for (const auto& [first, second] : {std::pair{program, program},
                                        {management, management},
                                        {management, program},
                                        {program, management}}) {
        for (const Time second_delay : {Time{0}, microsecond}) {
            BareEngine bare;
            bare.write(0, 8, true, {.data_delay = millisecond, .message = {.qpn = first}});
            bare.write(64, 8, true, {.data_delay = second_delay, .message = {.qpn = second}});
            bare.wait();
            EXPECT_EQ(bare.counters().overtakes, 1U);
            EXPECT_EQ(bare.counters().program_overtakes, first == program && second == program);
        }
    }
    BareEngine bare;
    bare.write(0, 8, true, {.data_delay = millisecond, .message = {.qpn = program}});
    bare.engine.write_frame(64, Data(60));
    EXPECT_EQ(bare.counters().overtakes, 1U);
    EXPECT_EQ(bare.counters().program_overtakes, 0U);
}

} // namespace
} // namespace rdma_ro::sim
