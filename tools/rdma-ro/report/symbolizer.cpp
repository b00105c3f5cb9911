// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbolizer.h"

#include "common/channel.h"
#include "debug_info.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <sstream>

namespace rdma_ro {
namespace {

// Larger files stay in the guest, and their frames have no lines.
constexpr const char* max_file_size = "1G";

// Prints the module of that name from the shared folder or /tmp, if it is the one that is loaded.
constexpr const char* print_module = R"sh(
    note=$(od -An -v -tx1 -j16 "/sys/module/$1/notes/.note.gnu.build-id" | tr -d ' \n')
    find . /tmp -xdev -name "${1//_/[-_]}.ko" -print0 | while IFS= read -r -d '' file; do
        if readelf -n "$file" | grep -q "Build ID: $note\$"; then cat "$file"; break; fi
    done)sh";

void append(std::vector<StackFrame>& frames, const std::vector<StackFrame>& more) {
    frames.insert(frames.end(), more.begin(), more.end());
}

} // namespace

void Symbolizer::symbolize(Finding& finding) {
    finding.frames = finding.load.address_space == 0 ? frames_in_kernel(finding.load)
                                                     : frames_in_process(finding.load);
    if (finding.system_call) {
        finding.system_call_frame = finding.frames.size();
        append(finding.frames, frames_in_process(*finding.system_call));
    }
}

const std::string& Symbolizer::output_of(const Words& argv) {
    const auto known = outputs_.find(argv);
    return known != outputs_.end() ? known->second : outputs_[argv] = guest_.output_of(argv);
}

const std::vector<Symbolizer::Process>& Symbolizer::processes() {
    if (processes_) {
        return *processes_;
    }
    processes_.emplace();
    const std::string encoded = guest_.mappings();
    std::optional<uint64_t> pid;
    for (std::string_view rest = encoded; rest.size() > sizeof(MappingRecord);) {
        const auto record = decode<MappingRecord>(rest.substr(0, sizeof(MappingRecord)));
        const std::string path = rest.substr(sizeof record).data();
        rest.remove_prefix(std::min(rest.size(), sizeof record + path.size() + 1));
        if (std::exchange(pid, record.pid) != record.pid) {
            processes_->emplace_back();
        }
        processes_->back().push_back({record.address, record.length, record.file_offset, path});
    }
    return *processes_;
}

Words Symbolizer::mapped_files() {
    std::set<std::string> paths;
    for (const Mapping& mapping : std::views::join(processes())) {
        paths.insert(mapping.path);
    }
    return {paths.begin(), paths.end()};
}

// The device knows no process ids. But addresses are randomised, so the right process is the one
// whose mappings explain the instruction and the most words on the stack. Among hundreds of
// processes the libraries of two often overlap, so a word in the program itself counts first.
std::vector<StackFrame> Symbolizer::frames_in_process(const LoadRecord& load) {
    std::vector<uint64_t> words = stack_words(load);
    words.push_back(load.pc);
    const auto score = [](const std::vector<const Mapping*>& used) {
        const auto is_program = [](const Mapping* mapping) {
            return !match(R"(\.so($|\.))", mapping->path);
        };
        return std::pair(std::ranges::any_of(used, is_program), used.size());
    };
    std::vector<const Mapping*> best;
    for (const Process& process : processes()) {
        if (std::ranges::none_of(process, [&](const Mapping& m) { return m.contains(load.pc); })) {
            continue;
        }
        std::vector<const Mapping*> used;
        for (const Mapping& mapping : std::views::reverse(process)) {
            if (std::ranges::any_of(words, [&](uint64_t word) { return mapping.contains(word); })) {
                used.push_back(&mapping);
            }
        }
        if (score(used) >= score(best)) {
            best = used;
        }
    }

    DebugInfo info;
    for (const Mapping* mapping : best) {
        info.add_mapped(mapping->path,
                        output_of({"head", "-c", max_file_size, "--", mapping->path}),
                        mapping->address, mapping->file_offset);
    }
    std::vector<StackFrame> frames;
    for (const uint64_t address : info.unwind(load)) {
        append(frames, info.frames_at(address));
    }
    return frames;
}

const std::map<uint64_t, Symbolizer::KernelSymbol>& Symbolizer::kernel_symbols() {
    if (!kernel_symbols_.empty()) {
        return kernel_symbols_;
    }
    std::istringstream lines(output_of({"cat", "/proc/kallsyms"}));
    for (std::string line; std::getline(lines, line);) {
        uint64_t address = 0;
        char type = 0;
        std::string name, module;
        std::istringstream(line) >> std::hex >> address >> type >> name >> module;
        if (type != 't' && type != 'T') {
            kernel_symbols_.try_emplace(address);
        } else if (!name.ends_with("_module") || kernel_symbols_[address].function.empty()) {
            kernel_symbols_[address] = {name,
                                        module.empty() ? "" : module.substr(1, module.size() - 2)};
        }
    }
    return kernel_symbols_;
}

// Empty if the address is in no function.
std::vector<StackFrame> Symbolizer::kernel_frames_at(uint64_t address) {
    constexpr uint64_t longest_function = 64 << 10;
    const auto after = kernel_symbols().upper_bound(address);
    if (after == kernel_symbols().begin()) {
        return {};
    }
    const auto& [start, symbol] = *std::prev(after);
    if (symbol.function.empty() || address - start > longest_function) {
        return {};
    }
    if (!symbol.module.empty()) {
        DebugInfo info;
        info.add_module(symbol.module,
                        output_of({"bash", "-c", print_module, "bash", symbol.module}));
        if (const std::optional<uint64_t> function = info.address_of(symbol.function)) {
            return info.frames_at(*function + (address - start));
        }
    }
    return {
        {.function = symbol.function, .object = symbol.module.empty() ? "kernel" : symbol.module}};
}

// The kernel has no unwind tables that elfutils can read. So the caller is known only for a
// function with no stack frame of its own, such as memcpy, whose return address is on top of the
// stack.
std::vector<StackFrame> Symbolizer::frames_in_kernel(const LoadRecord& load) {
    std::vector<StackFrame> frames = kernel_frames_at(load.pc);
    if (frames.empty()) {
        frames.push_back({.object = "kernel", .offset = load.pc});
    }
    if (load.caller != 0) {
        append(frames, kernel_frames_at(load.caller - 1));
    }
    return frames;
}

} // namespace rdma_ro
