// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <gtest/gtest.h>

#include <regex>

namespace rdma_ro::test {

inline testing::AssertionResult shows_the_bug_and_its_fixes(const std::string& output,
                                                            int least_stale_reads = 1) {
    const std::regex table("Stale reads\n.* (\\d+) of 1000\n(.* 0 of 1000\n){3}");
    std::smatch match;
    return testing::AssertionResult(std::regex_search(output, match, table) &&
                                    std::stoi(match[1]) >= least_stale_reads)
           << output;
}

} // namespace rdma_ro::test
