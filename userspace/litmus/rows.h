// SPDX-License-Identifier: GPL-2.0-or-later
// The litmus table of docs/ordering.md.
//
// Most observations are "the later thing has happened, and the earlier one has not". So every
// observer loads the later thing first. Being slow can then hide an observation, but never make
// one up.
#pragma once

#include "bench.h"

namespace litmus {

constexpr unsigned last_row = 32;

constexpr Keys columns[] = {
    {"off", false, false}, {"ro", true, true}, {"ro,s", true, false}, {"s,ro", false, true}};

struct Row {
    unsigned number;
    const char* name;
    std::string_view verdicts; // A or F, for the first so many columns
    // One try at the server. Returns whether the row's observation was made, and throws if the
    // scenario did not run to its end.
    bool (*observe)(Bench&);
    // What the client does on the cue, if the row gives one.
    void (*act)(Bench&) = nullptr;
    Wiring wiring = Wiring::one_pair;
    unsigned needs = 0; // abilities
};

std::span<const Row> polling_rows();
std::span<const Row> completion_rows();

inline void write_data(Bench& bench) {
    bench.post(bench.write(area::data, Key::first));
}

inline void expect_message(Bench& bench, Area to, Key key) {
    bench.post_receive(to, key);
    bench.cue();
}

} // namespace litmus
