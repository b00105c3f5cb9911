// SPDX-License-Identifier: GPL-2.0-or-later
// The whole litmus table in simulation, at full length.
#include <fmt/core.h>

#include "litmus/run.h"

namespace rdma_ro::litmus {
namespace {

constexpr uint64_t seeds = 10;
constexpr uint64_t allowed_tries = 200;
constexpr uint64_t forbidden_tries = 100'000;

bool is_shown(const Case& test) {
    uint64_t most_tries = 0;
    uint64_t seen = 0;
    for (uint64_t seed = 1; seed <= seeds; ++seed) {
        const Tally tally = try_until_seen(*test.scenario, test.setup(seed), allowed_tries);
        most_tries = std::max(most_tries, tally.tries);
        seen += tally.seen;
    }
    fmt::print("{:4} A {:38} seen on {} of {} seeds, within {} tries\n",
               seen == seeds ? "ok" : "FAIL", test.name(), seen, seeds, most_tries);
    return seen == seeds;
}

bool is_never_shown(const Case& test) {
    const Tally tally = try_everywhere(test, forbidden_tries);
    const bool good = tally.seen == 0 && tally.ran == forbidden_tries && tally.held_writes > 0;
    fmt::print("{:4} F {:38} seen {} times; {} of {} tries ran, and held {} writes\n",
               good ? "ok" : "FAIL", test.name(), tally.seen, tally.ran, tally.tries,
               tally.held_writes);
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
