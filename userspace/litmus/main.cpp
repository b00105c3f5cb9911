// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the cells of the litmus table, and prints a line for each in the words of herd7, the tool
// for CPU memory models: "positive" tries made the observation, and "negative" ones did not.
#include "scenarios.h"

namespace litmus {
namespace {

using namespace litmus_table;

constexpr unsigned max_tries = 1000000;
constexpr int status_violated = 3;
constexpr int status_missed = 4;

struct Settings {
    unsigned tries = 200;
    std::vector<unsigned> rows;
    std::string only;
    bool stop_at_first = false;
    bool require_allowed = false;
};

const Scenario& scenario_of(const Cell& cell) {
    for (const auto scenarios : {polling_scenarios(), completion_scenarios()}) {
        for (const Scenario& scenario : scenarios) {
            if (scenario.row.get() == cell.row) {
                return scenario;
            }
        }
    }
    verbs::fail("row {} has no scenario", cell.row->name);
}

// How the server names a cell to the client.
struct CellIndex {
    uint32_t row;
    uint32_t column;

    static CellIndex of(const Cell& cell) {
        return {static_cast<uint32_t>(cell.row - rows),
                static_cast<uint32_t>(cell.column - columns)};
    }

    bool operator==(const CellIndex&) const = default;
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

bool is_chosen(const Cell& cell) {
    return (settings.rows.empty() || std::ranges::count(settings.rows, cell.row->number) > 0) &&
           settings.only != (cell.allowed() ? "forbidden" : "allowed");
}

// rdma-ro delays the first messages of a queue pair most often. So the first 200 tries of a cell
// get new queue pairs often, to meet many delays. Later tries seldom do, which keeps a long run
// fast.
bool is_time_to_renew(unsigned tries) {
    return tries % (tries < 200 ? 25 : 600) == 0;
}

Count observe(Session& session, const Cell& cell) {
    const Scenario& scenario = scenario_of(cell);
    Fixture fixture(session, *cell.column, scenario.connections);
    const bool once = settings.stop_at_first && cell.allowed();
    Count count;
    while (count.tries() < settings.tries && !(once && count.positive > 0)) {
        if (is_time_to_renew(count.tries())) {
            session.control.send({Command::Kind::renew});
            fixture.renew_queue_pairs();
        }
        fixture.begin_try(++session.tries);
        ++(scenario.observe(fixture) ? count.positive : count.negative);
    }
    session.control.send({Command::Kind::finish});
    fixture.finish();
    return count;
}

void act(Session& session, const Cell& cell) {
    const Scenario& scenario = scenario_of(cell);
    Fixture fixture(session, *cell.column, scenario.connections);
    for (Command command; (command = session.control.receive()).kind != Command::Kind::finish;) {
        if (command.kind == Command::Kind::renew) {
            fixture.renew_queue_pairs();
        } else {
            fixture.begin_try(command.number, command.key);
            scenario.act(fixture);
        }
    }
    fixture.finish();
}

template <typename... Fields>
void print_line(const Fields&... fields) {
    fmt::print("{:>3}  {:<24}{:<6}{:<11}{:<11}{:>9}{:>10}  {}\n", fields...);
}

void print_cell(const Cell& cell, const char* observation, Count count, const char* result) {
    print_line(cell.row->number, cell.row->name, cell.column->name,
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
    if ((scenario_of(cell).needs & ~session.capabilities) != 0) {
        ++totals.unsupported;
        print_cell(cell, "-", {}, "Unsupported");
        return;
    }
    try {
        session.side.peer.exchange(std::optional(CellIndex::of(cell)));
        const Count count = observe(session, cell);
        print_cell(cell, frequency(count), count, judge(cell, count.positive > 0));
    } catch (const std::exception& error) {
        verbs::fail("row {}, keys {}: {}", cell.row->number, cell.column->name, error.what());
    }
}

void serve(Session& session) {
    print_line("Row", "Name", "Keys", "Expected", "Observed", "Positive", "Negative", "Result");
    for (const Cell& cell : all_cells()) {
        if (is_chosen(cell)) {
            run_cell(session, cell);
        }
    }
    session.side.peer.exchange(std::optional<CellIndex>());
    fmt::print("\nCells: {} ok, {} violated, {} missed, {} unsupported\n", totals.ok,
               totals.violated, totals.missed, totals.unsupported);
}

void follow(Session& session) {
    const std::vector<Cell> cells = all_cells();
    while (const auto index = session.side.peer.exchange(std::optional<CellIndex>())) {
        const auto cell = std::ranges::find(cells, *index, CellIndex::of);
        if (cell == cells.end()) {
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
        {{"--tries", "Tries of each cell", &settings.tries, max_tries},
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
