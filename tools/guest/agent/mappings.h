// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/events.h"

#include <deque>
#include <list>

namespace rdma_ro {

// Remembers where processes have mapped code, also after they have ended. The host needs that to
// turn a stale read's address into a source line. The data comes from perf's mmap events.
class Mappings {
public:
    Mappings();

    // A MappingRecord and a path that ends in a zero byte, for each mapping of each process that
    // is remembered. The oldest come first.
    std::string encoded();

private:
    struct Ring {
        Fd event;
        void* memory;
        Watch watch;
    };

    struct Process {
        uint32_t pid;
        bool uses_verbs = false;
        std::string records;
    };

    void drain(const Ring& ring);
    void add(std::string_view event);

    std::list<Ring> rings_;
    std::deque<Process> processes_;
};

} // namespace rdma_ro
