// SPDX-License-Identifier: GPL-2.0-or-later
// The values that options take. Each function returns what is wrong with one, or nothing.
#pragma once

#include <cstdint>
#include <string>

namespace rdma_ro {

// CLI11 alone would take -1 and numbers past the type's range, and read 010 as eight.
std::string normalise_whole_number(std::string& text, uint64_t least, uint64_t most);
// As 0.01 or as 1%.
std::string normalise_chance(std::string& text);

std::string check_property(const std::string& text);
std::string check_package(const std::string& text);
std::string check_not_empty(const std::string& text);
std::string check_kernel_arguments(const std::string& text);

} // namespace rdma_ro
