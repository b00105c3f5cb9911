// SPDX-License-Identifier: GPL-2.0-or-later
// The litmus table in docs/ordering.md is the contract that users read. It must match the code's.
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "litmus/table.h"

namespace litmus_table {
namespace {

// Each line is a number, a name and the verdicts. The first line is the heading.
using Line = std::vector<std::string>;
using Table = std::vector<Line>;

Table table_in_code() {
    Table table{{"#", "Name"}};
    for (const Column& column : columns) {
        table[0].emplace_back(column.name);
    }
    for (const Row& row : rows) {
        const std::string number = std::to_string(row.number);
        if (number == table.back()[0]) {
            continue; // a variant has no line of its own
        }
        Line line{number, std::string(row.name)};
        for (const char verdict : row.verdicts) {
            line.emplace_back(Verdict{verdict} == Verdict::blank ? 0 : 1, verdict);
        }
        line.resize(std::max(line.size(), table[0].size()));
        table.push_back(line);
    }
    return table;
}

// Leaves out the two columns of prose, Operations and Observation.
Line parse_line(const std::string& text) {
    Line line;
    std::istringstream fields(text.substr(1));
    size_t index = 0;
    for (std::string field; std::getline(fields, field, '|'); ++index) {
        field.erase(0, field.find_first_not_of(' '));
        field.erase(field.find_last_not_of(' ') + 1);
        if (index != 2 && index != 3) {
            line.push_back(field);
        }
    }
    return line;
}

Table table_in(const std::string& page) {
    Table table;
    std::istringstream lines(page.substr(std::min(page.find("| # | Name |"), page.size())));
    for (std::string text; std::getline(lines, text) && text.starts_with('|');) {
        if (!text.starts_with("|-")) {
            table.push_back(parse_line(text));
        }
    }
    return table;
}

testing::AssertionResult matches_the_code(const std::string& page) {
    Table manual = table_in(page);
    Table code = table_in_code();
    manual.resize(std::max(manual.size(), code.size()));
    code.resize(manual.size());
    const auto [written, coded] = std::ranges::mismatch(manual, code);
    if (written == manual.end()) {
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "docs/ordering.md has " << testing::PrintToString(*written)
           << " where userspace/litmus/table.h has " << testing::PrintToString(*coded);
}

std::string manual_page() {
    std::ostringstream page;
    page << std::ifstream(RDMA_RO_UNIT_DATA "/../../../docs/ordering.md").rdbuf();
    return page.str();
}

TEST(LitmusManual, HasTheTableOfTheCode) {
    EXPECT_TRUE(matches_the_code(manual_page()));
}

TEST(LitmusManual, AnyEditOfTheTableIsNoticed) {
    const std::pair<std::string, std::string> edits[] = {
        {"| F | A | F | A |\n", "| F | A | A | A |\n"},           // a verdict
        {"| F | A | | |\n", "| F | A | F | |\n"},                 // a blank cell
        {"| F | A | | |\n", "| F | A | | | A |\n"},               // one cell more
        {"| 4 | data-flag |", "| 4 | data-flags |"},              // a name
        {"| 4 | data-flag |", "| 40 | data-flag |"},              // a number
        {"| ro,s | s,ro |", "| s,ro | ro,s |"},                   // the columns
        {"| F | A | | |\n", "| F | A | | |\n| 99 | new | | |\n"}, // one row more
        {"| 33 | first", "\n| 33 | first"},                       // the end is missing
        {"| # | Name |", "| Name |"},                             // no table
    };
    for (const auto& [before, after] : edits) {
        std::string page = manual_page();
        const size_t position = page.find(before, page.find("| # | Name |"));
        ASSERT_NE(position, std::string::npos) << before;
        EXPECT_FALSE(matches_the_code(page.replace(position, before.size(), after))) << after;
    }
}

} // namespace
} // namespace litmus_table
