// SPDX-License-Identifier: GPL-2.0-or-later
// The whole litmus table in simulation, at full length.
#include <fmt/core.h>

#include "litmus/run.h"

namespace rdma_ro::litmus {
namespace {

constexpr uint64_t seeds = 10;
constexpr uint64_t forbidden_tries = 100'000;

bool is_shown(const Case& test) {
    uint64_t most_tries = 0;
    uint64_t seen = 0;
    uint64_t runs = 0;
    for (uint64_t seed = 1; seed <= seeds; ++seed) {
        for (const Setup& setup : test.setups(seed)) {
            const Tally tally = try_until_seen(*test.scenario, setup, tries_to_show(setup));
            most_tries = std::max(most_tries, tally.tries);
            seen += tally.seen;
            ++runs;
        }
    }
    fmt::print("{:4} A {:48} seen in {} of {} runs, within {} tries\n",
               seen == runs ? "ok" : "FAIL", test.name(), seen, runs, most_tries);
    return seen == runs;
}

bool is_never_shown(const Case& test) {
    const Tally tally = try_everywhere(test, forbidden_tries);
    const bool good = tally.seen == 0 && tally.ran == forbidden_tries && tally.held_writes > 0;
    fmt::print("{:4} F {:48} seen {} times; {} of {} tries ran, held {} writes, answered {} asks\n",
               good ? "ok" : "FAIL", test.name(), tally.seen, tally.ran, tally.tries,
               tally.held_writes, tally.asks_answered);
    return good;
}

} // namespace
} // namespace rdma_ro::litmus

int main() try {
    using namespace rdma_ro::litmus;
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    const std::vector<Case> allowed = cases_that_are(litmus_table::Verdict::allowed);
    const std::vector<Case> forbidden = cases_that_are(litmus_table::Verdict::forbidden);
    const size_t shown = std::ranges::count_if(allowed, is_shown);
    const size_t absent = std::ranges::count_if(forbidden, is_never_shown);
    fmt::print("{} of {} allowed cells and {} of {} forbidden cells are as the table says\n", shown,
               allowed.size(), absent, forbidden.size());
    return shown == allowed.size() && absent == forbidden.size() ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "litmus-soak: %s\n", error.what());
    return 1;
}
