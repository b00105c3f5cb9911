// SPDX-License-Identifier: GPL-2.0-or-later
// GoogleTest's main, with one more option: --file NAME runs the tests of one source file. Each file
// is then a test of its own to meson, and there is no list of test names to keep up to date.
#include <gtest/gtest.h>

#include <iostream>

namespace {

std::string filter_for(const std::string& file) {
    const testing::UnitTest& all = *testing::UnitTest::GetInstance();
    std::string filter;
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
        const std::string filter = filter_for(argv[2]);
        if (filter.empty()) {
            std::cerr << argv[2] << " has no tests\n";
            return 2;
        }
        GTEST_FLAG_SET(filter, filter);
    } else if (argc > 1 && argv[1] != std::string_view("--help")) {
        std::cerr << "Unknown argument: " << argv[1] << "\n";
        return 2;
    }
    return RUN_ALL_TESTS();
}
