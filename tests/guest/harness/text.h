// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <gtest/gtest.h>

#include <string_view>

namespace rdma_ro::test {

inline testing::AssertionResult contains(std::string_view text, std::string_view part) {
    return testing::AssertionResult(text.find(part) != std::string_view::npos)
           << "looking for \"" << part << "\" in:\n"
           << text;
}

} // namespace rdma_ro::test
