// SPDX-License-Identifier: GPL-2.0-or-later
// How the litmus program tries each row of table.h on a real or emulated adapter.
//
// Most observations are "the later thing has happened, and the earlier one has not". So every
// observer loads the later thing first. A slow observer can then miss an observation, but can never
// report a false one.
#pragma once

#include "bench.h"

namespace litmus {

struct Scenario {
    litmus_table::RowName row;
    // One try at the server. Returns whether the row's observation was made, and throws if the
    // scenario did not run to its end.
    bool (*observe)(Bench&);
    // What the client does on the cue, if the row gives one.
    void (*act)(Bench&) = nullptr;
    Wiring wiring = Wiring::one_pair;
    unsigned needs = 0; // abilities
};

std::span<const Scenario> polling_scenarios();
std::span<const Scenario> completion_scenarios();

inline void write_data(Bench& bench) {
    bench.post(bench.write(area::data, Key::first));
}

inline void expect_message(Bench& bench, Area to, Key key) {
    bench.post_receive(to, key);
    bench.cue();
}

} // namespace litmus
