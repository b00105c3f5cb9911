// SPDX-License-Identifier: GPL-2.0-or-later
// Turns addresses into source lines, and unwinds stacks, with elfutils.
#pragma once

#include "common/system.h"
#include "finding.h"

#include <optional>

struct Dwfl;
struct Dwfl_Module;

namespace rdma_ro {

// The files that one process, or one kernel module, was made of.
class DebugInfo {
public:
    DebugInfo();
    DebugInfo(DebugInfo&&) = delete;
    ~DebugInfo();

    // A program or library that has the given part of its file mapped at an address.
    void add_mapped(const std::string& name, std::string_view content, uint64_t address,
                    uint64_t file_offset);
    // A kernel module, which has no addresses of its own.
    void add_module(const std::string& name, std::string_view content);

    std::optional<uint64_t> address_of(const std::string& function);
    // One frame, and before it one for each function that was inlined there.
    std::vector<StackFrame> frames_at(uint64_t address);
    // The load's own address, then one inside each call that led to it.
    std::vector<uint64_t> unwind(const LoadRecord& load);

private:
    Dwfl* dwfl_;
    std::vector<Dwfl_Module*> modules_;
};

// The name without its parameters and template arguments, which would make a report hard to read.
std::string plain_function_name(const std::string& name);

// The 8-byte words of a load's stack.
std::vector<uint64_t> stack_words(const LoadRecord& load);

} // namespace rdma_ro
