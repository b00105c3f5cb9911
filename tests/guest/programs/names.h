// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <ranges>
#include <string>
#include <vector>

// The keys of a map, as the choices of an option.
std::vector<std::string> names_in(const auto& table) {
    const auto names = std::views::keys(table);
    return {names.begin(), names.end()};
}
