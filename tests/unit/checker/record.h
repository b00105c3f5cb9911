// SPDX-License-Identifier: GPL-2.0-or-later
// What happened on the bus of one PCI function, and what its driver knew.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/host.h"

namespace rdma_ro::checker {

// What the device says of itself.
struct Buffered {
    Write write; // the adapter has its data, and will issue it later
};
struct Issued {
    Write write;
};
struct Landed {
    Write write; // or a part of one, with its serial
    bool overtook;
};
struct Lost {
    Write write;
};

// What the bus saw.
struct Stored {
    uint64_t address;
    uint64_t length;
    uint64_t digest = 0;
};
struct Interrupted {
    uint64_t vector;
};
struct Fetched {
    uint64_t address;
    uint64_t length;
};

// The settings and configuration space from now on.
struct Configured {
    Time hold_time = millisecond;
    uint32_t granule = 64;
    uint32_t max_payload = 128;
    bool relaxed_ordering = true;
    bool bus_master = true;
    bool may_reorder = true; // false under the strict profile
    bool all_keys_relaxed = false;
    bool relaxed_atomics = false;
    bool dead = false;
    bool on_demand = false;
    Time patience = 250 * millisecond;
    bool loopback = false; // the adapter sends to itself
};

// Where one packet's bytes go, within one scatter entry and one page. Targets do not overlap.
struct Target {
    enum class Use : uint8_t { data, atomic, atomic_write };

    uint64_t address;
    uint64_t length;
    bool relaxed_key;
    Use use = Use::data;
};

// A CPU has the answer to its read of a register or of configuration space.
struct Answered {};
// The function has been reset, or the record ends.
struct Stopped {};

using Fact = std::variant<Buffered, Issued, Landed, Lost, Stored, Interrupted, Fetched, Configured,
                          Target, Answered, Stopped>;

struct Event {
    Time time;
    Fact fact;
};

using Record = std::vector<Event>;

std::string to_text(const Event& event);
// One line an event.
std::string to_text(const Record& record);

} // namespace rdma_ro::checker
