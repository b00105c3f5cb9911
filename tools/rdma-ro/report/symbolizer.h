// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/system.h"
#include "finding.h"

#include <map>
#include <optional>

namespace rdma_ro {

// What can be asked of a guest after its command has ended. If the guest is down, each answer is
// empty.
class GuestQueries {
public:
    virtual ~GuestQueries() = default;
    // The code that each process has mapped, as the agent's Mappings::encoded() gives it.
    virtual std::string mappings() = 0;
    virtual std::string output_of(const Words& argv) = 0;
};

// Turns the addresses in a finding into stack frames, with functions and source lines.
class Symbolizer {
public:
    explicit Symbolizer(GuestQueries& guest) : guest_(guest) {}

    void symbolize(Finding& finding);

    // The files of code that any process has mapped.
    Words mapped_files();

private:
    struct Mapping {
        uint64_t address, length, file_offset;
        std::string path;

        bool contains(uint64_t place) const { return place - address < length; }
    };
    using Process = std::vector<Mapping>;

    struct KernelSymbol {
        std::string function, module;
    };

    const std::string& output_of(const Words& argv);
    const std::vector<Process>& processes();
    std::vector<StackFrame> frames_in_process(const LoadRecord& load);
    const std::map<uint64_t, KernelSymbol>& kernel_symbols();
    std::vector<StackFrame> kernel_frames_at(uint64_t address);
    std::vector<StackFrame> frames_in_kernel(const LoadRecord& load);

    GuestQueries& guest_;
    std::map<Words, std::string> outputs_;
    std::optional<std::vector<Process>> processes_;
    std::map<uint64_t, KernelSymbol> kernel_symbols_; // an empty function ends the one before
};

} // namespace rdma_ro
