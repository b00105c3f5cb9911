// SPDX-License-Identifier: GPL-2.0-or-later
// GoogleTest's main, with one more option: --file NAME runs the tests of one source file. Each file
// is then a test of its own to meson, and there is no list of test names to keep up to date.
#include <gtest/gtest.h>

#include <iostream>

namespace {

std::string filter_for(const std::string& file) {
    const testing::UnitTest& all = *testing::UnitTest::GetInstance();
    std::string filter = ":"; // an empty filter would select all
    for (int i = 0; i < all.total_test_suite_count(); ++i) {
        const testing::TestSuite& suite = *all.GetTestSuite(i);
        for (int j = 0; j < suite.total_test_count(); ++j) {
            const testing::TestInfo& test = *suite.GetTestInfo(j);
            if (std::string_view(test.file()).ends_with("/" + file)) {
                filter += std::string(suite.name()) + "." + test.name() + ":";
            }
        }
    }
    return filter;
}

} // namespace

int main(int argc, char** argv) {
    testing::InitGoogleTest(&argc, argv);
    if (argc == 3 && argv[1] == std::string_view("--file")) {
        GTEST_FLAG_SET(filter, filter_for(argv[2]));
    } else if (argc > 1) {
        if (argv[1] == std::string_view("--help")) {
            return 0; // GoogleTest has printed it
        }
        std::cerr << "Unknown argument: " << argv[1] << "\n";
        return 2;
    }
    const int status = RUN_ALL_TESTS();
    // Otherwise a target whose filter is out of date would pass.
    if (testing::UnitTest::GetInstance()->test_to_run_count() == 0) {
        std::cerr << "No test was selected\n";
        return 2;
    }
    return status;
}
