// SPDX-License-Identifier: GPL-2.0-or-later
// One fuzz target for each thing that the device parses.
#pragma once

#include "scene.h"

namespace rdma_ro::fuzz {

// Each feeds the device one thing that may be unsound.
void commands(Scene& scene);
void work_requests(Scene& scene);
void frames(Scene& scene);
void migration_stream(Scene& scene);

// The last of those, with the device's answer.
bool takes_a_damaged_stream(Scene& scene);

// Mixes a target with sound use, for as long as the bytes last. Returns the first guest's counters.
Counters play(void (*target)(Scene&), Bytes bytes);

} // namespace rdma_ro::fuzz
