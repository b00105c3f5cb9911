// SPDX-License-Identifier: GPL-2.0-or-later
// A guest CPU's load, as the detector sees it. Addresses are offsets into the guest's RAM.
#pragma once

#include <array>
#include <vector>

#include "base/host.h"

namespace rdma_ro::detect {

// One load instruction in one process. Findings are grouped by site.
struct Site {
    uint64_t address_space = 0; // identifies the process; 0 for the kernel
    uint64_t pc = 0;
    uint64_t caller = 0; // known only for a function with no frame of its own, such as memcpy

    auto operator<=>(const Site&) const = default;
};

// The CPU's state at a load, from which the call stack is unwound after the program has ended.
struct Snapshot {
    std::array<uint64_t, 16> registers{}; // in the order of their DWARF numbers
    std::vector<uint8_t> stack;           // from the stack pointer up
};

// The CPU that made a load. These calls are slow, so they are made only for loads that matter.
class Cpu {
public:
    virtual ~Cpu() = default;
    virtual Site site() const = 0;
    virtual Snapshot snapshot() const = 0;
    virtual Time now() const = 0;
};

struct Load {
    uint64_t address;
    uint64_t virtual_address;
    Bytes value; // what the load returned; it does not cross a page boundary
    Bytes page;  // all of that page, as it is now
    const Cpu& cpu;
};

// The addresses from `begin` up to but not including `end`, all in one page.
struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;

    static Range of(uint64_t address, Bytes bytes) { return {address, address + bytes.size()}; }

    bool empty() const { return begin >= end; }
    bool contains(uint64_t address) const { return address >= begin && address < end; }
    Range operator&(Range other) const {
        return {std::max(begin, other.begin), std::min(end, other.end)};
    }
    bool overlaps(Range other) const { return !(*this & other).empty(); }
    // The part of `bytes`, which start at `address`, that lies in this range. They must cover it.
    Bytes in(uint64_t address, Bytes bytes) const {
        return bytes.subspan(begin - address, end - begin);
    }
};

} // namespace rdma_ro::detect
