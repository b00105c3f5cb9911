// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace verbs {

// The command line that every two-sided program has.
struct Options {
    std::string server; // empty in the server itself
    std::string device;
    uint16_t port = 18515;
    bool loopback = false;
};

// An option that one program adds to that. A name without dashes is an argument that must be given,
// before the server's address. Only options.cpp sees the parser, which is slow to compile.
struct OwnOption {
    const char* name;
    const char* description;
    std::variant<bool*, unsigned*, std::vector<unsigned>*, std::string*> value;
    unsigned most = 1;                // numbers are from 1 to this
    std::vector<std::string> choices; // for a string
};

// Exits after printing help, or with status 2 on wrong usage.
Options parse_options(int argc, char** argv, const char* description,
                      const std::vector<OwnOption>& own = {});

} // namespace verbs
