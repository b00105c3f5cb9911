// SPDX-License-Identifier: GPL-2.0-or-later
// The command line.
#pragma once

#include "fingerprint.h"
#include "job.h"
#include "machine.h"
#include "status.h"

#include <array>
#include <variant>

namespace rdma_ro {

enum class Action { demo, litmus, run, shell, qemu_args };

// As on the command line.
constexpr const char* name_of(Action action) {
    return std::array{"demo", "litmus", "run", "shell", "qemu-args"}.at(
        static_cast<size_t>(action));
}

inline constexpr unsigned default_timeout = 600; // seconds

// What a replay is compared with.
struct RecordedRun {
    struct Site {
        std::string guest;
        StackFrame frame;
        bool is_doubt = false;
    };

    int exit_status = 0;
    std::vector<Site> sites; // of the findings and doubts that failed the run
    Fingerprints programs;
    bool read_input = false;
};

struct Request {
    Action action = Action::run;
    Machine machine; // main() fills in what depends on the host
    Topology topology;
    Job job;
    std::optional<std::filesystem::path> out;
    uint64_t seeds = 1;
    std::filesystem::path suppressions;
    bool require_reordering = false;
    bool reruns = true; // after a failure, to look for its cause
    std::optional<RecordedRun> replayed;

    // For qemu-args: the guest to print, and the folder for the sockets of its links.
    std::string side{lone_node};
    std::filesystem::path sockets;

    // The demo and litmus programs need no shared folder, and only their server prints results.
    bool runs_our_program() const { return action == Action::demo || action == Action::litmus; }
};

// Gives a status if there is nothing more to do, as after --help. Throws UsageError.
std::variant<Request, Status> parse_request(int argc, char** argv);

} // namespace rdma_ro
