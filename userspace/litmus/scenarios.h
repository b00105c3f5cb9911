// SPDX-License-Identifier: GPL-2.0-or-later
// How the litmus program tries each row of table.h on a real or emulated adapter.
//
// Most observations are "the later thing has happened, and the earlier one has not". So every
// observer loads the later thing first. A slow observer can then miss an observation, but can never
// report a false one.
#pragma once

#include "fixture.h"

namespace litmus {

struct Scenario {
    litmus_table::RowName row;
    // One try at the server. Returns whether the row's observation was made, and throws if the
    // scenario did not run to its end.
    bool (*observe)(Fixture&);
    // What the client does when `observe` calls start_client(). Null if it never does.
    void (*act)(Fixture&) = nullptr;
    Connections connections = Connections::one_pair;
    unsigned needs = 0; // a mask of Capability
};

std::span<const Scenario> polling_scenarios();
std::span<const Scenario> completion_scenarios();

inline void write_data(Fixture& fixture) {
    fixture.post(fixture.write(area::data, Key::first));
}

// Posts a receive, and tells the client to do its part.
inline void expect_message(Fixture& fixture, Area to, Key key) {
    fixture.post_receive(to, key);
    fixture.start_client();
}

} // namespace litmus
