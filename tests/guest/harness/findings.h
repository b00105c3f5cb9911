// SPDX-License-Identifier: GPL-2.0-or-later
// What the detector said about a step.
#pragma once

#include "guests.h"

namespace rdma_ro::test {

// Whether the finding's site is a line of that file that holds the text.
bool is_at(const Finding& finding, const std::filesystem::path& file, std::string_view text);

// Whether there is just one finding, and it is at such a line.
testing::AssertionResult found_at(const StepSide& side, const std::filesystem::path& file,
                                  std::string_view text);

// Silence means something only if the detector ran, and writes were held.
testing::AssertionResult was_put_to_the_test(const StepSide& side);

// Neither side may wait out the device's patience, but for a few times as it starts and ends.
void expect_steady_pace(const Step& step, std::string_view client_line);

} // namespace rdma_ro::test
