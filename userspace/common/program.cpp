// SPDX-License-Identifier: GPL-2.0-or-later
#include "program.h"

#include <cstdio>
#include <future>

namespace verbs {
namespace {

using Body = void (*)(const Side&);

// Whatever happens, the peer is closed on return, and so the other side stops waiting for it.
bool run_side(const Device& device, Peer peer, bool is_server, Body body) {
    try {
        const Domain domain(device);
        body({device, domain, peer, is_server});
        return true;
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}: {}: {}\n", program_invocation_short_name,
                   is_server ? "server" : "client", error.what());
        return false;
    }
}

bool run_both_sides(const Device& device, Body body) {
    auto [server_end, client_end] = Peer::pair();
    auto client = std::async(std::launch::async, run_side, std::cref(device), std::move(client_end),
                             false, body);
    const bool server_passed = run_side(device, std::move(server_end), true, body);
    return client.get() && server_passed;
}

bool run_as_asked(const Options& options, Body body) {
    const Device device(options.device);
    if (options.loopback) {
        return run_both_sides(device, body);
    }
    if (options.server.empty()) {
        return run_side(device, Peer::accept(options.port), true, body);
    }
    return run_side(device, Peer::connect(options.server, options.port), false, body);
}

} // namespace

Connection::Connection(const Side& side, const QueuePairOptions& options)
    : sends(side.device, static_cast<int>(options.depth)),
      receives(side.device, static_cast<int>(options.depth)),
      qp(side.domain, sends.get(), receives.get(), options) {
    qp.connect(side.peer);
}

int run(int argc, char** argv, const char* description, Body body,
        const std::vector<OwnOption>& own) {
    setlinebuf(stdout);
    try {
        return run_as_asked(parse_options(argc, argv, description, own), body) ? 0 : 1;
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}: {}\n", program_invocation_short_name, error.what());
        return 1;
    }
}

} // namespace verbs
