// SPDX-License-Identifier: GPL-2.0-or-later
// The verdicts of the litmus table: the one source for the litmus program, the simulator's tests
// and the guest tests. docs/ordering.md explains each row, and a unit test compares the two.
//
// To add a row, add a line to `rows`, and a scenario under the same name to the litmus program and
// to tests/unit/litmus/scenarios.cpp. A test fails as long as one of them is missing.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace litmus_table {

// Which of a row's two memory keys are registered with Relaxed Ordering. In most rows the first
// key covers the data, and the second the flag.
struct Column {
    std::string_view name;
    bool first_relaxed;
    bool second_relaxed;
};

inline constexpr Column columns[] = {
    {"off", false, false},
    {"ro", true, true},
    {"ro,s", true, false},
    {"s,ro", false, true},
};

// A row's verdicts are a string of these, one for each column. Blanks at its end are left out.
enum class Verdict : char { allowed = 'A', forbidden = 'F', blank = '-' };

// Whether the row's observation remains possible when no write is held.
enum class StrictProfile : bool { forbids, allows };

struct Row {
    unsigned number;
    std::string_view name;
    std::string_view verdicts; // under the relaxed profile, with default properties
    StrictProfile strict_profile = StrictProfile::forbids;
};

// A line that repeats a number is a variant of that row. The manual has it in the row's text.
inline constexpr Row rows[] = {
    {1, "last-byte", "FA"},
    {2, "in-tlp", "FA"},
    {3, "torn-word", "FF"},
    {4, "data-flag", "FAFA"},
    {5, "no-barrier", "FAFA"},
    {6, "overwrite", "FAFA"},
    {7, "overwrite-acked", "FAFA"},
    {8, "data-completion", "FFFF"},
    {9, "poll-receive", "FAFA"},
    {10, "data-before-completion", "AAAA", StrictProfile::allows},
    {11, "torn-completion", "FF"},
    {12, "interrupt", "FF"},
    {13, "register-flush", "FF"},
    {14, "teardown", "FF"},
    {15, "acked-remote", "AA"},
    {16, "acked-loopback", "FF"},
    {17, "read-after-write", "FFFF"},
    {18, "read-flush", "FFFF"},
    {19, "write-after-read", "AAAA", StrictProfile::allows},
    {20, "fenced", "FFFF"},
    {21, "unfenced-send", "AA", StrictProfile::allows},
    {22, "data-atomic", "FFFF"},
    {23, "atomic-write", "FFFF"},
    {24, "read-landing", "FAFA"},
    {25, "read-snapshot", "AA", StrictProfile::allows},
    {26, "read-read", "FF"},
    {27, "two-queue-pairs", "AAAA", StrictProfile::allows},
    {28, "flush", "FF"},
    {29, "data-atomic-write", "FFFF"},
    {30, "early-reuse", "AA", StrictProfile::allows},
    {30, "early-reuse-inline", "FF"},
    {31, "reply-first", "AA", StrictProfile::allows},
    {32, "locked-instruction", "FF"},
    {33, "first-byte", "AA", StrictProfile::allows},
};

inline constexpr unsigned last_row = std::ranges::max(rows, {}, &Row::number).number;

// A row, given by its name. A name that is not in the table does not compile.
class RowName {
public:
    consteval RowName(const char* name) : row_(std::ranges::find(rows, name, &Row::name)) {
        if (row_ == std::end(rows)) {
            throw std::invalid_argument("the litmus table has no such row");
        }
    }

    constexpr const Row* get() const { return row_; }

private:
    const Row* row_;
};

// A row's verdicts when one property of the device is changed.
struct PropertyRow {
    std::string_view property;
    std::string_view value; // as in "rdma-ro run --set PROPERTY=VALUE"
    RowName row;
    std::string_view verdicts;
};

// The rows that each property is meant to change, and those that it must leave alone although they
// are close. A property may change other rows too: force-ro gives every column the verdict of "ro".
inline constexpr PropertyRow property_rows[] = {
    {"profile", "force-ro", "last-byte", "AA"},
    {"profile", "force-ro", "data-flag", "AAAA"},
    {"profile", "force-ro", "data-completion", "FFFF"},
    {"granule", "4", "torn-word", "FA"},
    {"granule", "4", "data-atomic-write", "FFFF"},
    {"relaxed-atomics", "on", "data-atomic", "FAFA"},
    {"flush-before-ack", "on", "acked-remote", "FF"},
    {"broken-root-complex", "on", "data-completion", "FAA"},
};

struct Cell {
    const Row* row;
    const Column* column;
    Verdict verdict;

    bool allowed() const { return verdict == Verdict::allowed; }
};

// The cells that are not blank, from left to right.
inline std::vector<Cell> cells_of(const Row& row, std::string_view verdicts) {
    std::vector<Cell> cells;
    for (size_t i = 0; i < std::min(verdicts.size(), std::size(columns)); ++i) {
        if (const Verdict verdict{verdicts[i]}; verdict != Verdict::blank) {
            cells.push_back({&row, &columns[i], verdict});
        }
    }
    return cells;
}

inline std::vector<Cell> cells_of(const Row& row) {
    return cells_of(row, row.verdicts);
}

inline std::vector<Cell> cells_of(const PropertyRow& changed) {
    return cells_of(*changed.row.get(), changed.verdicts);
}

// The whole table, row by row.
inline std::vector<Cell> all_cells() {
    std::vector<Cell> cells;
    for (const Row& row : rows) {
        std::ranges::copy(cells_of(row), std::back_inserter(cells));
    }
    return cells;
}

} // namespace litmus_table
