// SPDX-License-Identifier: GPL-2.0-or-later
// The command line.
#pragma once

#include "job.h"
#include "machine.h"
#include "status.h"

#include <variant>

namespace rdma_ro {

enum class Action { demo, run, shell, qemu_args };

struct Request {
    Action action = Action::run;
    Machine machine; // without what depends on the host: runtime, folder and "auto"
    Job job;
    std::optional<std::filesystem::path> out;

    // For qemu-args.
    Side side = lone_side;
    std::filesystem::path sockets;
};

// Gives a status if there is nothing more to do, as after --help. Throws UsageError.
std::variant<Request, Status> parse_request(int argc, char** argv);

} // namespace rdma_ro
