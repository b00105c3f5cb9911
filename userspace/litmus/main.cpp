// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the cells of the litmus table, and reports each in the manner of herd7.
#include "rows.h"

namespace litmus {
namespace {

constexpr unsigned most_tries = 1000000;
constexpr int status_violated = 3;
constexpr int status_missed = 4;

struct Settings {
    unsigned tries = 200;
    std::vector<unsigned> rows;
    std::string only;
    bool stop_at_first = false;
    bool require_allowed = false;
};

const std::vector<Row>& table() {
    static const std::vector<Row> all = [] {
        std::vector<Row> rows;
        std::ranges::merge(polling_rows(), completion_rows(), std::back_inserter(rows), {},
                           &Row::number, &Row::number);
        return rows;
    }();
    return all;
}

struct Cell {
    uint32_t row_index;
    uint32_t column;

    const Row& row() const { return table()[row_index]; }
    const Keys& keys() const { return columns[column]; }
    bool allowed() const { return row().verdicts[column] == 'A'; }
};

struct Count {
    unsigned positive = 0;
    unsigned negative = 0;

    unsigned tries() const { return positive + negative; }
};

struct Totals {
    unsigned ok = 0;
    unsigned violated = 0;
    unsigned missed = 0;
    unsigned unsupported = 0;
};

// Only the server uses these.
Settings settings;
Totals totals;

std::vector<Cell> chosen_cells() {
    std::vector<Cell> cells;
    for (Cell cell{}; cell.row_index < table().size(); ++cell.row_index) {
        if (!settings.rows.empty() && std::ranges::count(settings.rows, cell.row().number) == 0) {
            continue;
        }
        for (cell.column = 0; cell.column < cell.row().verdicts.size(); ++cell.column) {
            if (settings.only != (cell.allowed() ? "forbidden" : "allowed")) {
                cells.push_back(cell);
            }
        }
    }
    return cells;
}

// rdma-ro makes the first messages of a queue pair late most often, and lateness costs time. So
// the first tries of every cell get young queue pairs, and the rest are quick.
bool is_time_to_renew(unsigned tries) {
    return tries % (tries < 200 ? 25 : 600) == 0;
}

Count observe(Session& session, const Cell& cell) {
    Bench bench(session, cell.keys(), cell.row().wiring);
    const bool once = settings.stop_at_first && cell.allowed();
    Count count;
    while (count.tries() < settings.tries && !(once && count.positive > 0)) {
        if (is_time_to_renew(count.tries())) {
            session.control.send({Cue::Order::renew});
            bench.renew_queue_pairs();
        }
        bench.begin_try(++session.tries);
        ++(cell.row().observe(bench) ? count.positive : count.negative);
    }
    session.control.send({Cue::Order::finish});
    bench.finish();
    return count;
}

void act(Session& session, const Cell& cell) {
    Bench bench(session, cell.keys(), cell.row().wiring);
    for (Cue cue; (cue = session.control.receive()).order != Cue::Order::finish;) {
        if (cue.order == Cue::Order::renew) {
            bench.renew_queue_pairs();
        } else {
            bench.begin_try(cue.number, cue.key);
            cell.row().act(bench);
        }
    }
    bench.finish();
}

template <typename... Fields>
void print_line(const Fields&... fields) {
    fmt::print("{:>3}  {:<24}{:<6}{:<11}{:<11}{:>9}{:>10}  {}\n", fields...);
}

void print_cell(const Cell& cell, const char* observation, Count count, const char* result) {
    print_line(cell.row().number, cell.row().name, cell.keys().name,
               cell.allowed() ? "Allowed" : "Forbidden", observation, count.positive,
               count.negative, result);
}

const char* judge(const Cell& cell, bool observed) {
    if (observed == cell.allowed()) {
        ++totals.ok;
        return "Ok";
    }
    ++(observed ? totals.violated : totals.missed);
    return observed ? "VIOLATED" : "Missed";
}

const char* frequency(Count count) {
    if (count.positive == 0) {
        return "Never";
    }
    return count.negative == 0 ? "Always" : "Sometimes";
}

void run_cell(Session& session, const Cell& cell) {
    if ((cell.row().needs & ~session.abilities) != 0) {
        ++totals.unsupported;
        print_cell(cell, "-", {}, "Unsupported");
        return;
    }
    try {
        session.side.peer.exchange(std::optional(cell));
        const Count count = observe(session, cell);
        print_cell(cell, frequency(count), count, judge(cell, count.positive > 0));
    } catch (const std::exception& error) {
        verbs::fail("row {}, keys {}: {}", cell.row().number, cell.keys().name, error.what());
    }
}

void serve(Session& session) {
    print_line("Row", "Name", "Keys", "Expected", "Observed", "Positive", "Negative", "Result");
    for (const Cell& cell : chosen_cells()) {
        run_cell(session, cell);
    }
    session.side.peer.exchange(std::optional<Cell>());
    fmt::print("\nCells: {} ok, {} violated, {} missed, {} unsupported\n", totals.ok,
               totals.violated, totals.missed, totals.unsupported);
}

void follow(Session& session) {
    while (const auto cell = session.side.peer.exchange(std::optional<Cell>())) {
        if (cell->row_index >= table().size() || cell->column >= std::size(columns)) {
            verbs::fail("the server is another version of this program");
        }
        act(session, *cell);
    }
}

void run_side(const verbs::Side& side) {
    Session session(side);
    (side.is_server ? serve : follow)(session);
}

int run(int argc, char** argv) {
    const int status = verbs::run(
        argc, argv,
        "Looks for each ordering of the litmus table. The server observes and reports, and its "
        "options count. Give the client an address that does not lead through the RDMA adapter.\n"
        "Exit status: 1 error, 2 wrong usage, 3 a forbidden cell was observed, 4 an allowed one "
        "was required and missed.",
        run_side,
        {{"--tries", "Tries of each cell", &settings.tries, most_tries},
         {"--rows", "The rows to run, as in 1,4,5 (default: all)", &settings.rows, last_row},
         {"--only",
          "Run only the cells with this verdict",
          &settings.only,
          0,
          {"allowed", "forbidden"}},
         {"--stop-at-first", "End an allowed cell at its first observation",
          &settings.stop_at_first},
         {"--require-allowed", "Fail if an allowed cell is never observed",
          &settings.require_allowed}});
    if (totals.violated > 0) {
        return status_violated;
    }
    return status == 0 && settings.require_allowed && totals.missed > 0 ? status_missed : status;
}

} // namespace
} // namespace litmus

int main(int argc, char** argv) {
    return litmus::run(argc, argv);
}
