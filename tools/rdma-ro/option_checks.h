// SPDX-License-Identifier: GPL-2.0-or-later
// The values that options take. Each check returns an error message, or an empty string if the
// value is good. Those named normalise_ also rewrite it as a plain number.
#pragma once

#include "common/system.h"

#include <cstdint>

namespace rdma_ro {

// CLI11 alone would take -1 and numbers past the type's range, and read 010 as eight.
std::string normalise_whole_number(std::string& text, uint64_t least, uint64_t most);
// As 4096, 4G or 1.5 GiB, into MiB.
std::string normalise_memory(std::string& text, uint64_t least_mib, uint64_t most_mib);

// As 90, 2m, 1.5 h or 1m30s, into seconds.
std::string normalise_duration(std::string& text, uint64_t most_seconds);

// As 0.01 or as 1%.
std::string normalise_chance(std::string& text);

std::string check_property(const std::string& text);
std::string check_packages(const std::string& text);
std::string check_not_empty(const std::string& text);
std::string check_kernel_arguments(const std::string& text);

// The items of a list, between commas, spaces or both.
Words items_of(const std::string& list);

} // namespace rdma_ro
