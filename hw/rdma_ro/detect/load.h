// SPDX-License-Identifier: GPL-2.0-or-later
// A guest CPU's load, as the detector sees it. Addresses are offsets into the guest's RAM.
#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <utility>
#include <vector>

#include "base/observer.h"

namespace rdma_ro::detect {

// A poll, or a peek at a header, reads at most this much at one instruction.
constexpr size_t max_poll_bytes = 64;

// A table by thread starts anew when it has this many.
constexpr size_t max_threads = 1024;

constexpr bool is_kernel_address(uint64_t virtual_address) {
    return virtual_address >> 63 != 0;
}

// The 8-byte words of one page.
using Words = std::bitset<page_size / 8>;

// The addresses from `begin` up to but not including `end`, all in one page.
struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;

    static Range of(uint64_t address, Bytes bytes) { return {address, address + bytes.size()}; }

    bool empty() const { return begin >= end; }
    size_t size() const { return end - begin; }
    bool operator==(const Range&) const = default;
    Range operator&(Range other) const {
        return {std::max(begin, other.begin), std::min(end, other.end)};
    }
    bool overlaps(Range other) const { return !(*this & other).empty(); }
    bool covers(Range other) const { return (*this & other) == other; }
    // The part of `bytes`, which start at `address`, that lies in this range. They must cover it.
    Bytes in(uint64_t address, Bytes bytes) const { return bytes.subspan(begin - address, size()); }

    Range whole_lines() const { return {begin & ~uint64_t{63}, (end + 63) & ~uint64_t{63}}; }
    Words words() const {
        Words words;
        for (uint64_t word = begin / 8; word * 8 < end; ++word) {
            words.set(word % words.size());
        }
        return words;
    }
};

// Some words of one page, by its virtual address.
struct Place {
    uint64_t page = 0;
    Words words;
};

// One load instruction in one process. Verdicts are grouped by site.
struct Site {
    uint64_t address_space = 0; // identifies the process; 0 for the kernel's own work
    uint64_t pc = 0;
    uint64_t caller = 0; // known only for a function with no frame of its own, such as memcpy
    // Tells apart the other uses of one instruction, where that is cheap: the return address beside
    // the frame pointer, or the program's call that entered the kernel.
    uint64_t context = 0;

    auto operator<=>(const Site&) const = default;
    bool is_of_one_call_with(const Site& other) const {
        return caller != 0 && caller == other.caller && address_space == other.address_space &&
               context == other.context;
    }
};

// A CPU's state, from which the call stack is unwound after the program has ended.
struct Snapshot {
    uint64_t pc = 0;
    std::array<uint64_t, 16> registers{}; // in the order of their DWARF numbers
    std::vector<uint8_t> stack;           // from the stack pointer up
};

// The CPU that made a load. These calls are slow, so they are made only for loads that matter.
class Cpu {
public:
    virtual ~Cpu() = default;
    virtual Site site() const = 0;
    virtual uint64_t thread() const = 0;
    // Whether the instruction may be running for the second time, because its store faulted.
    virtual bool has_faulted() const = 0;
    virtual Snapshot snapshot() const = 0;
    // If the kernel made the load for a process: where that process entered the kernel.
    virtual std::optional<Snapshot> user_snapshot() const = 0;
};

struct Load {
    uint64_t address;
    uint64_t virtual_address;
    Bytes value; // what the load returned; it does not cross a page boundary
    Bytes page;  // all of that page, as it is now
    const Cpu& cpu;

    Range range() const { return Range::of(address, value); }
    Place place() const { return {virtual_address / page_size, range().words()}; }

    // The kernel copies a process's pages through a mapping of its own, for fork and for a core
    // dump. That is no use of the data.
    bool can_use(const Write& write) const {
        return write.kind != Write::Kind::payload || write.target.kernel ||
               !is_kernel_address(virtual_address);
    }
};

} // namespace rdma_ro::detect
