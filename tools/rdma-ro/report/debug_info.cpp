// SPDX-License-Identifier: GPL-2.0-or-later
#include "debug_info.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <sys/mman.h>

#include <algorithm>
#include <charconv>

namespace rdma_ro {
namespace {

constexpr size_t max_frames = 24;
constexpr size_t stack_pointer = 7; // its DWARF number
constexpr uint64_t page_mask = ~uint64_t{4095};

// Only what the files themselves hold: no search of the host, and no debuginfod server.
const Dwfl_Callbacks callbacks{
    .find_elf = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, char**, Elf**) { return -1; },
    .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,
                         GElf_Word, char**) { return -1; },
    .section_address = dwfl_offline_section_address,
};

Fd memory_file(std::string_view content) {
    Fd file(checked(memfd_create("guest-file", MFD_CLOEXEC), "memfd_create"));
    checked(static_cast<int>(write(file.get(), content.data(), content.size())),
            "keeping a guest's file");
    return file;
}

// How far the file's addresses were moved when it was loaded.
std::optional<uint64_t> load_bias(const Fd& file, uint64_t address, uint64_t file_offset) {
    const Owned<Elf, elf_end> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr));
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf.get(), i, &segment) != nullptr; i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
            file_offset >= (segment.p_offset & page_mask) &&
            file_offset < segment.p_offset + segment.p_filesz) {
            return address - file_offset - (segment.p_vaddr - segment.p_offset);
        }
    }
    return std::nullopt;
}

std::string text(const char* characters) {
    return characters != nullptr ? characters : "";
}

std::string plain_name(const char* symbol) {
    const Owned<char, free> demangled(text(symbol).starts_with("_Z")
                                          ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr)
                                          : nullptr);
    return plain_function_name(text(demangled ? demangled.get() : symbol));
}

Dwarf_Word number(Dwarf_Die* die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

std::string source_path(Dwarf_Die* unit, const char* file) {
    Dwarf_Attribute attribute;
    const std::filesystem::path folder =
        text(dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute)));
    return file != nullptr ? (folder / file).lexically_normal().string() : "";
}

// The chain of inlined calls around an address, the outermost first. It looks into namespaces and
// into functions too, since the code of a lambda or a local class is described inside another's.
bool find_inlined(Dwarf_Die* parent, Dwarf_Addr address, std::vector<Dwarf_Die>& chain) {
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
        const bool inside = dwarf_haspc(&die, address) > 0;
        if (inside && dwarf_tag(&die) == DW_TAG_inlined_subroutine) {
            chain.push_back(die);
        }
        if (find_inlined(&die, address, chain) || inside) {
            return true;
        }
    }
    return false;
}

// Adds a frame for each function that is inlined at the address, the innermost first. Leaves
// `frame` at the line of the outermost call.
void add_inlined(Dwarf_Die* unit, Dwarf_Addr address, StackFrame& frame,
                 std::vector<StackFrame>& frames) {
    std::vector<Dwarf_Die> chain;
    Dwarf_Files* files = nullptr;
    if (!find_inlined(unit, address, chain) || dwarf_getsrcfiles(unit, &files, nullptr) != 0) {
        return;
    }
    std::ranges::reverse(chain);
    for (Dwarf_Die& call : chain) {
        frames.emplace_back(frame).function = plain_name(dwarf_diename(&call));
        frame.file = source_path(
            unit, dwarf_filesrc(files, number(&call, DW_AT_call_file), nullptr, nullptr));
        frame.line = static_cast<int>(number(&call, DW_AT_call_line));
    }
}

struct Unwinding {
    const LoadRecord& load;
    std::vector<uint64_t> stack;
    std::vector<uint64_t> addresses;
};

const Dwfl_Thread_Callbacks thread_callbacks{
    .next_thread = [](Dwfl*, void* unwinding, void** thread) -> pid_t {
        return std::exchange(*thread, unwinding) == nullptr ? 1 : 0;
    },
    .memory_read =
        [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* context) {
            const auto& unwinding = *static_cast<Unwinding*>(context);
            const uint64_t index =
                (address - unwinding.load.registers.at(stack_pointer)) / sizeof *word;
            *word = index < unwinding.stack.size() ? unwinding.stack[index] : 0;
            return index < unwinding.stack.size();
        },
    .set_initial_registers =
        [](Dwfl_Thread* thread, void* context) {
            const LoadRecord& load = static_cast<Unwinding*>(context)->load;
            std::vector<Dwarf_Word> registers(load.registers.begin(), load.registers.end());
            registers.push_back(load.pc);
            return dwfl_thread_state_registers(thread, 0, static_cast<unsigned>(registers.size()),
                                               registers.data());
        },
};

int note_frame(Dwfl_Frame* frame, void* context) {
    std::vector<uint64_t>& addresses = static_cast<Unwinding*>(context)->addresses;
    Dwarf_Addr pc = 0;
    bool exact = false;
    if (!dwfl_frame_pc(frame, &pc, &exact)) {
        return DWARF_CB_ABORT;
    }
    addresses.push_back(exact ? pc : pc - 1);
    return addresses.size() < max_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

} // namespace

std::string plain_function_name(const std::string& name) {
    return replaced(
        R"(\(anonymous namespace\)::|(?<!operator)(?:(\((?:[^()]++|(?1))*\))|(<(?:[^<>]++|(?2))*>)))",
        name, "");
}

std::vector<uint64_t> stack_words(const LoadRecord& load) {
    constexpr size_t digits = 2 * sizeof(uint64_t);
    std::vector<uint64_t> words(load.stack.size() / digits);
    for (size_t i = 0; i < words.size(); i++) {
        std::from_chars(&load.stack[i * digits], &load.stack[(i + 1) * digits], words[i], 16);
        words[i] = __builtin_bswap64(words[i]);
    }
    return words;
}

DebugInfo::DebugInfo() : dwfl_(dwfl_begin(&callbacks)) {}

DebugInfo::~DebugInfo() {
    dwfl_end(dwfl_);
}

void DebugInfo::add_mapped(const std::string& name, std::string_view content, uint64_t address,
                           uint64_t file_offset) {
    Fd file = memory_file(content);
    const std::optional<uint64_t> bias = load_bias(file, address, file_offset);
    if (bias &&
        dwfl_report_elf(dwfl_, name.c_str(), name.c_str(), file.get(), *bias, true) != nullptr) {
        file.release();
    }
}

void DebugInfo::add_module(const std::string& name, std::string_view content) {
    Fd file = memory_file(content);
    if (Dwfl_Module* module = dwfl_report_offline(dwfl_, name.c_str(), name.c_str(), file.get())) {
        modules_.push_back(module);
        file.release();
    }
}

std::optional<uint64_t> DebugInfo::address_of(const std::string& function) {
    dwfl_report_end(dwfl_, nullptr, nullptr);
    for (Dwfl_Module* module : modules_) {
        for (int i = 0; i < dwfl_module_getsymtab(module); i++) {
            GElf_Sym symbol;
            GElf_Addr address = 0;
            if (text(dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr,
                                             nullptr)) == function) {
                return address;
            }
        }
    }
    return std::nullopt;
}

std::vector<StackFrame> DebugInfo::frames_at(uint64_t address) {
    dwfl_report_end(dwfl_, nullptr, nullptr);
    Dwfl_Module* module = dwfl_addrmodule(dwfl_, address);
    if (module == nullptr) {
        return {{.offset = address}};
    }
    Dwarf_Addr bias = 0;
    dwfl_module_getelf(module, &bias);
    GElf_Sym symbol;
    GElf_Off within = 0;
    const char* function =
        dwfl_module_addrinfo(module, address, &within, &symbol, nullptr, nullptr, nullptr);
    StackFrame frame{
        .function = function != nullptr && within < symbol.st_size ? plain_name(function) : "",
        .object =
            dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr),
        .offset = address - bias};
    std::vector<StackFrame> frames;
    if (Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias)) {
        Dwarf_Line* line = dwarf_getsrc_die(unit, address - bias);
        frame.file = source_path(unit, dwarf_linesrc(line, nullptr, nullptr));
        dwarf_lineno(line, &frame.line);
        add_inlined(unit, address - bias, frame, frames);
    }
    frames.push_back(frame);
    return frames;
}

std::vector<uint64_t> DebugInfo::unwind(const LoadRecord& load) {
    dwfl_report_end(dwfl_, nullptr, nullptr);
    Unwinding unwinding{load, stack_words(load)};
    if (dwfl_attach_state(dwfl_, nullptr, 1, &thread_callbacks, &unwinding)) {
        dwfl_getthread_frames(dwfl_, 1, note_frame, &unwinding);
    }
    return unwinding.addresses.empty() ? std::vector{load.pc} : unwinding.addresses;
}

} // namespace rdma_ro
