// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <memory>

#include "detect/load.h"
#include "detect/timeline.h"

namespace rdma_ro::detect {

// Why a program may believe that data is in memory. The first three are for a held write, the
// weakest first. The others are for an older write that has landed on a newer one.
enum class Told : uint8_t {
    nothing,
    word,      // a frame has since come in on another NIC, or another process has read an overtaker
    overtaker, // this process has read a later write, or another part of the same message
    completion, // this thread has read a later strict write
    spinning,   // it still waits for the newer value when patience has run out
};

// All the details of one stale read. A report shows one for each site, and counts the others.
struct Example {
    Site site;
    Told told;
    Time time;
    uint64_t virtual_address;
    std::vector<uint8_t> loaded;
    std::vector<uint8_t> expected;
    // The held write, and the overtaker that the program had read, if any. Or the older write,
    // which landed last, and the newer one that it replaced.
    Write write;
    std::optional<Write> overtaker;
    Snapshot snapshot;
    std::optional<Snapshot> user;
    Timeline timeline;
    // Their use counts say how many examples there are: in all, and of this site.
    std::array<std::shared_ptr<void>, 2> tickets;

    // Of the load's bytes in `stale`. Sites::example_for() adds the rest.
    static Example draft(Told told, const Load& load, Range stale, Bytes expected,
                         const Write& write) {
        const Bytes loaded = stale.in(load.address, load.value);
        return {.told = told,
                .virtual_address = load.virtual_address + (stale.begin - load.address),
                .loaded = {loaded.begin(), loaded.end()},
                .expected = {expected.begin(), expected.end()},
                .write = write};
    }

    bool is_overwrite() const { return told >= Told::completion; }
    // How well it would show a bug.
    unsigned weight() const {
        return is_overwrite() ? 0 : (loaded != expected ? 4 : 1) + static_cast<unsigned>(told);
    }
};

} // namespace rdma_ro::detect
