// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "sim/guest.h"

namespace rdma_ro::sim {

// One line of a report. Timelines are most of it, and slow to parse.
nlohmann::json parse_without_timeline(std::string line);

// What a guest's detector would report if the program ended now.
struct Report {
    // A finding or a doubt.
    struct Entry {
        std::string site; // such as "read", or "memcpy from consume" if its caller is known
        uint64_t process;
        std::string grade; // "finding", or the kind of doubt
        std::string kind;
        std::string told_by;
        uint64_t count;
        std::string loaded; // in hexadecimal
        std::string expected;
        std::string overtaker; // such as "write of 64" or "control of 64"; empty for none
    };

    explicit Report(const Guest& guest);

    // Such as "finding at read; few-bytes at peek", sorted. Empty if there is nothing to report.
    std::string summary() const;
    // Throws unless there is just one.
    const Entry& only() const;

    std::vector<Entry> entries;
    detect::Tally tally;
    bool overflowed = false;
};

} // namespace rdma_ro::sim
