// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cstdint>
#include <string>

namespace verbs {

// The command line that every two-sided program has.
struct Options {
    std::string server; // empty in the server itself
    std::string device;
    uint16_t port = 18515;
    bool loopback = false;
};

// Exits after printing help, or with status 2 on wrong usage.
Options parse_options(int argc, char** argv, const char* description);

} // namespace verbs
