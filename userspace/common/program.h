// SPDX-License-Identifier: GPL-2.0-or-later
// The common setup of a verbs program with a server and a client.
// It uses only libibverbs, so it runs on any adapter.
#pragma once

#include "options.h"
#include "queue_pair.h"

namespace verbs {

struct Side {
    const Device& device;
    const Domain& domain;
    Peer& peer;
    bool is_server;
};

// A queue pair with completion queues of its own, connected to the one that the other side makes
// at the same point.
struct Connection {
    explicit Connection(const Side& side, const QueuePairOptions& options = {});

    CompletionQueue sends;
    CompletionQueue receives;
    QueuePair qp;
};

// Reads the command line, opens the adapter, connects to the other side and runs the body. Returns
// the exit status, which is 1 if the body throws.
int run(int argc, char** argv, const char* description, void (*body)(const Side&),
        const std::vector<OwnOption>& own = {});

} // namespace verbs
