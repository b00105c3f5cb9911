// SPDX-License-Identifier: GPL-2.0-or-later
// A stale read or a doubt, as the device reports it and as the records keep it. See
// docs/detector.md.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rdma_ro {

struct WriteRecord {
    std::string operation; // empty if there is no such write
    uint64_t serial = 0;
    bool relaxed = false;
    uint32_t length = 0;
    uint64_t address = 0;
    uint32_t qpn = 0;
    uint64_t message = 0;
    uint32_t key = 0;
    uint32_t access = 0;
    // Only in a timeline: when the device issued the write, and when it landed (became visible in
    // the guest's memory), in nanoseconds. `landed` is 0 if it was still held back.
    uint64_t issued = 0;
    uint64_t landed = 0;
};

using TimelineRecord = std::vector<WriteRecord>;

struct LoadRecord {
    uint64_t address_space = 0; // 0 for the kernel
    uint64_t pc = 0;
    uint64_t caller = 0;
    uint64_t address = 0;
    std::string loaded, expected; // in hexadecimal, like the stack
    std::vector<uint64_t> registers;
    std::string stack;
};

struct StackFrame {
    std::string function, file;
    int line = 0;
    std::string object;  // the program, library or kernel module
    uint64_t offset = 0; // within the object; the address if that is unknown; 0 in the kernel

    bool operator==(const StackFrame&) const = default;
    // As file:line, or as object+offset.
    std::string place() const;

    // Whether it is in the C or C++ library, or in the kernel proper.
    bool is_runtime() const;
};

struct Finding {
    std::string kind;    // held or overwritten
    std::string told_by; // what made the program trust the bytes
    std::string doubt;   // why the detector could not decide; empty if it could
    uint64_t count = 0;
    uint64_t seed = 0;
    uint64_t time = 0;
    LoadRecord load;
    // If the kernel made the load for a system call: the process's state at that call.
    std::optional<LoadRecord> system_call;
    WriteRecord write;     // the write at fault: still held, or landed on top of a newer one
    WriteRecord overtaker; // the write that landed before it and misled the program, if any
    TimelineRecord timeline;
    std::vector<StackFrame> frames; // the innermost first; never empty once symbolized
    size_t system_call_frame = 0;   // the first that is the process's, if there is a system call
    bool suppressed = false;

    // The site is where the stale read is reported: the innermost frame that is the program's own,
    // and not the C or C++ library's, nor the kernel's under a system call.
    const StackFrame& site() const;
};

// What the detector looked at.
struct Tally {
    uint64_t messages_held = 0;    // of the program's
    uint64_t relaxed_messages = 0; // of those
    // Of those too. The two differ under force-ro, and while Enable Relaxed Ordering is clear.
    uint64_t relaxed_key_messages = 0;
    uint64_t reads_judged = 0;
    uint64_t asks = 0;
    uint64_t unlisted_doubts = 0; // reads for whose details the detector had no room

    Tally& operator+=(const Tally& other);
};

// Merges findings at the same source line, such as the several loads of one memcpy.
std::vector<Finding> merged_by_site(std::vector<Finding> findings);

// Leaves out each doubt at whose site one of the others says as much.
void drop_covered(std::vector<Finding>& doubts, const std::vector<Finding>& others);

void from_json(const nlohmann::json& json, Tally& tally);
void to_json(nlohmann::ordered_json& json, const Tally& tally);
void from_json(const nlohmann::json& json, WriteRecord& write);
void from_json(const nlohmann::json& json, Finding& finding);
// Without the raw registers and stack.
void to_json(nlohmann::ordered_json& json, const Finding& finding);

} // namespace rdma_ro
