// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <gtest/gtest.h>

#include <regex>

namespace rdma_ro::test {

// Unlike the demo's exit status, this holds on a busy host, where fewer reads are stale.
inline testing::AssertionResult shows_the_bug_and_its_fixes(const std::string& output) {
    const std::regex table("Stale reads\n.* [1-9]\\d* of 1000\n(.* 0 of 1000\n){3}");
    return testing::AssertionResult(std::regex_search(output, table)) << output;
}

} // namespace rdma_ro::test
