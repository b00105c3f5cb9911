// SPDX-License-Identifier: GPL-2.0-or-later
// Whatever shape a program gives a bug, the detector finds it on the first seed, and lets its fix
// pass. The programs are programs/shapes and scripts/shapes.py.
#include "harness/findings.h"

#include <fmt/format.h>

#include <csignal>
#include <thread>

namespace rdma_ro::test {
namespace {

struct Place {
    const char* name;
    std::string_view option; // that puts both sides in one guest
};

constexpr Place places[]{{"guests", ""}, {"processes", "--processes"}, {"thread", "--loopback"}};
constexpr std::string_view bugs[]{"flag", "last_byte", "first_byte", "tcp"};
constexpr std::string_view shapes[]{"single", "tiny",         "huge",  "work",        "sleep",
                                    "naps",   "same_payload", "reply", "completions", "two_passes",
                                    "abort",  "write",        "late",  "python"};

// All the cases take minutes, so "make guest-test" runs samples, and "make soak-detector" the rest.
enum class Sample {
    small, // each shape once
    large, // those, and so many more that each shape meets each bug and each place
    all,
};

struct Case {
    std::string_view bug, shape;
    Place place;
    Sample smallest_sample;

    friend void PrintTo(const Case& each, std::ostream* out) {
        *out << each.bug << '_' << each.shape << '_' << each.place.name;
    }
};

std::vector<Case> all_cases() {
    std::vector<Case> cases;
    for (size_t bug = 0; bug < std::size(bugs); ++bug) {
        // On one adapter the sender's completion lands the data, so there "tcp" is no bug.
        const size_t possible_places = bugs[bug] == "tcp" ? 1 : std::size(places);
        for (size_t shape = 0; shape < std::size(shapes); ++shape) {
            for (size_t place = 0; place < possible_places; ++place) {
                const Sample sample = place != (bug + shape) % possible_places ? Sample::all
                                      : bug != shape % std::size(bugs)         ? Sample::large
                                                                               : Sample::small;
                cases.push_back({bugs[bug], shapes[shape], places[place], sample});
            }
        }
    }
    return cases;
}

auto cases_where(auto is_wanted) {
    std::vector<Case> cases = all_cases();
    std::erase_if(cases, [&](const Case& each) { return !is_wanted(each.smallest_sample); });
    return testing::ValuesIn(cases);
}

auto cases_in(Sample sample) {
    return cases_where([=](Sample smallest) { return smallest <= sample; });
}

auto cases_outside(Sample sample) {
    return cases_where([=](Sample smallest) { return smallest > sample; });
}

Step run_case(Guests& guests, const Case& each, const std::string& form) {
    guests.share(guest_program("shapes"));
    // The shared folder is not cached, so a start from there takes longer than most cases do.
    const std::string line =
        each.shape == "python"
            ? fmt::format("scripts/shapes.py {} {}", each.bug, form)
            : fmt::format("[ -e /tmp/shapes ] || cp shapes /tmp; cd /tmp; ulimit -c {}; "
                          "./shapes {} {} {}",
                          each.shape == "abort" ? "unlimited" : "0", each.bug, each.shape, form);
    return each.place.option.empty()
               ? guests.run_on_both(line)
               : guests.run(fmt::format("{} {}", line, each.place.option), "true");
}

void expect_core_dump(Guests& guests, const Step& step) {
    EXPECT_EQ(step.server.exit_status, 128 + SIGABRT) << step.transcript;
    EXPECT_TRUE(guests.run("rm /tmp/core*", "true").succeeded());
}

// In Python one line serves the poll and the read, so only the address tells them apart.
testing::AssertionResult is_reported_at_the_data(const Case& each, const StepSide& receiver) {
    constexpr uint64_t size = 1024;
    const uint64_t data = std::stoull(receiver.output.substr(receiver.output.rfind(' ')));
    const uint64_t first = data + (each.bug == "first_byte" ? 1 : 0);
    const uint64_t end = data + size - (each.bug == "last_byte" ? 1 : 0);
    return testing::AssertionResult(
        !receiver.findings().empty() &&
        std::ranges::all_of(receiver.findings(), [&](const Finding& finding) {
            return finding.load.address >= first && finding.load.address < end;
        }));
}

testing::AssertionResult is_reported(const Case& each, const StepSide& receiver) {
    const auto source = source_path("tests/guest/programs/shapes/receiver.cpp");
    if (each.shape == "python") {
        return is_reported_at_the_data(each, receiver);
    }
    if (each.shape == "two_passes") {
        const auto count_at = [&](const char* text) {
            return std::ranges::count_if(receiver.findings(), [&](const Finding& finding) {
                return is_at(finding, source, text);
            });
        };
        const auto first = count_at("// stale: checksum"), second = count_at("// stale: copy");
        return testing::AssertionResult(first == 1 &&
                                        first + second == std::ssize(receiver.findings()));
    }
    // A few bytes, with word from another NIC, might be a poll.
    if (each.bug == "tcp" && each.shape == "tiny" && receiver.findings().empty()) {
        return testing::AssertionResult(receiver.doubts().size() == 1 &&
                                        is_at(receiver.doubts().front(), source, "// stale: copy"));
    }
    return found_at(receiver, source, each.shape == "write" ? "// stale: write" : "// stale: copy");
}

void expect_found(Guests& guests, const Case& each) {
    const Step step = run_case(guests.expecting_stale_reads(), each, "broken");
    EXPECT_TRUE(is_reported(each, step.server)) << step.transcript;
    if (each.shape == "abort") {
        expect_core_dump(guests, step);
    } else {
        EXPECT_TRUE(step.succeeded());
    }
    if (each.shape == "late" && !step.server.findings().empty()) {
        EXPECT_EQ(step.server.findings().front().count, 1U) << "the other messages are correct";
    }
}

// The harness fails the test on a finding or a doubt.
void expect_silence(Guests& guests, const Case& each) {
    const Step step = run_case(guests, each, "fixed");
    EXPECT_TRUE(step.succeeded());
    EXPECT_TRUE(step.server.output.starts_with("0 of ")) << step.transcript;
    EXPECT_TRUE(was_put_to_the_test(step.server));
}

class BrokenShapes : public testing::TestWithParam<Case> {};
class FixedShapes : public testing::TestWithParam<Case> {};

TEST_P(BrokenShapes, AreFound) {
    expect_found(two_guests(), GetParam());
}

TEST_P(FixedShapes, AreSilent) {
    expect_silence(two_guests(), GetParam());
}

const testing::PrintToStringParamName by_name;

INSTANTIATE_TEST_SUITE_P(, BrokenShapes, cases_in(Sample::large), by_name);
INSTANTIATE_TEST_SUITE_P(, FixedShapes, cases_in(Sample::small), by_name);
INSTANTIATE_TEST_SUITE_P(DISABLED_Rest, BrokenShapes, cases_outside(Sample::large), by_name);
INSTANTIATE_TEST_SUITE_P(DISABLED_Rest, FixedShapes, cases_outside(Sample::small), by_name);

// For "make soak-detector".
class BusyHost : public testing::TestWithParam<Case> {
protected:
    static void expect_the_same_verdicts(unsigned cpus) {
        const auto spin = [](const std::stop_token& stop) {
            while (!stop.stop_requested()) {
            }
        };
        const std::jthread busy_loops[]{std::jthread(spin), std::jthread(spin)};
        const uint64_t runs = from_environment("RDMA_RO_TEST_ROUNDS", 50);
        for (uint64_t run = 1; run <= runs && !HasFailure(); ++run) {
            SCOPED_TRACE(fmt::format("run {} of {}", run, runs));
            Guests& guests = two_guests({.cpus = cpus});
            guests.set_seed(1);
            expect_found(guests, GetParam());
        }
    }
};

TEST_P(BusyHost, DISABLED_GivesTheSameVerdictWithOneCpu) {
    expect_the_same_verdicts(1);
}

TEST_P(BusyHost, DISABLED_GivesTheSameVerdictWithTwoCpus) {
    expect_the_same_verdicts(2);
}

INSTANTIATE_TEST_SUITE_P(, BusyHost, cases_in(Sample::large), by_name);

} // namespace
} // namespace rdma_ro::test
