// SPDX-License-Identifier: GPL-2.0-or-later
// One measurement, with the detector and without.
#pragma once

#include "harness/guests.h"
#include "samples.h"

namespace rdma_ro::bench {

// A shared host's speed drifts within seconds, and by more than the detector costs. So both sets of
// guests stay up, and take short turns after one run to warm up.
void print_cost_of_detector(Machine machine, const Topology& preset, std::string_view unit,
                            Bound bound, double target, auto measure_in) {
    constexpr int turns = 9;
    machine.detect = false;
    test::Guests plain = test::separate_guests(machine, preset);
    machine.detect = true;
    test::Guests watched = test::separate_guests(machine, preset);
    measure_in(plain);
    measure_in(watched);

    std::vector<double> plain_values, watched_values;
    for (int turn = 0; turn < turns; ++turn) {
        plain_values.push_back(measure_in(plain));
        watched_values.push_back(measure_in(watched));
    }
    const Samples without(std::move(plain_values)), with(std::move(watched_values));
    without.print("without the detector", unit);
    with.print("with it", unit);
    print_ratio("with against without", with, without, bound, target);
}

} // namespace rdma_ro::bench
