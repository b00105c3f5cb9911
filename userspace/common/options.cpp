// SPDX-License-Identifier: GPL-2.0-or-later
#include "options.h"

#include <CLI/CLI.hpp>

namespace verbs {

Options parse_options(int argc, char** argv, const char* description) {
    Options options;
    CLI::App app(description);
    auto* server = app.add_option("server", options.server,
                                  "The server's address. Without it, this is the server");
    app.add_option("-d,--device", options.device, "The RDMA device (default: the first)");
    app.add_option("-p,--port", options.port, "The server's TCP port")
        ->check(CLI::Range(1, 65535))
        ->capture_default_str();
    app.add_flag("--loopback", options.loopback, "Run both sides here, as two threads")
        ->excludes(server);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        std::exit(app.exit(error) == 0 ? 0 : 2);
    }
    return options;
}

} // namespace verbs
