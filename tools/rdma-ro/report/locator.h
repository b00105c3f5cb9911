// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/system.h"
#include "finding.h"

#include <map>
#include <optional>

namespace rdma_ro {

// What a guest can tell once its command has ended. One that is down tells nothing.
class GuestFiles {
public:
    virtual ~GuestFiles() = default;
    // As the agent encodes them.
    virtual std::string mappings() = 0;
    virtual std::string output_of(const Words& argv) = 0;
};

// Gives findings their frames.
class Locator {
public:
    explicit Locator(GuestFiles& guest) : guest_(guest) {}

    void locate(Finding& finding);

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

    GuestFiles& guest_;
    std::map<Words, std::string> outputs_;
    std::optional<std::vector<Process>> processes_;
    std::map<uint64_t, KernelSymbol> kernel_symbols_; // an empty function ends the one before
};

} // namespace rdma_ro
