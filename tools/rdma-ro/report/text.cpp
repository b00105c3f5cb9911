// SPDX-License-Identifier: GPL-2.0-or-later
#include "text.h"

#include "abi/queues.h"
#include "common/system.h"

#include <fmt/format.h>

#include <map>

namespace rdma_ro {
namespace {

struct Advice {
    std::string_view rule, fix;
};

bool is_relaxed_by_force(const WriteRecord& write) {
    return write.relaxed && (write.access & RDMA_RO_ACCESS_RELAXED) == 0;
}

std::string flags_of(uint32_t access) {
    constexpr std::pair<uint32_t, const char*> names[]{
        {RDMA_RO_ACCESS_LOCAL_WRITE, "LOCAL_WRITE"},
        {RDMA_RO_ACCESS_REMOTE_WRITE, "REMOTE_WRITE"},
        {RDMA_RO_ACCESS_REMOTE_READ, "REMOTE_READ"},
        {RDMA_RO_ACCESS_REMOTE_ATOMIC, "REMOTE_ATOMIC"},
        {RDMA_RO_ACCESS_BIND, "MW_BIND"},
        {RDMA_RO_ACCESS_REMOTE_FLUSH, "FLUSH_GLOBAL"},
        {RDMA_RO_ACCESS_RELAXED, "RELAXED_ORDERING"}};
    Words flags;
    for (const auto& [bit, name] : names) {
        if ((access & bit) != 0) {
            flags.emplace_back(name);
        }
    }
    return fmt::format("{}", fmt::join(flags, " | "));
}

Advice advice_on(const Finding& finding) {
    if (finding.kind == "overwritten") {
        return {
            "Rule 2: a write with Relaxed Ordering may pass an earlier one to the same bytes.",
            "Register this buffer without IBV_ACCESS_RELAXED_ORDERING, or have the sender READ\n"
            "    between the two writes."};
    }
    if (!finding.overtaker.operation.empty()) {
        return {
            "Rule 1: a write with Relaxed Ordering may land before earlier writes, and before the\n"
            "    rest of its own message.",
            "Wait for a completion (SEND, or WRITE with immediate) before you read. Or poll a "
            "flag\n"
            "    that is written after the data, through a key without "
            "IBV_ACCESS_RELAXED_ORDERING."};
    }
    return {
        "Rule 11: data may land after it was acknowledged. Only a completion on this side proves\n"
        "    that it has landed.",
        "Wait for a completion here before you read. Or have the sender READ from this adapter\n"
        "    after its WRITE, and tell you only then."};
}

std::string frame_lines(const std::vector<StackFrame>& frames) {
    std::string lines;
    for (size_t index = 0; index < frames.size(); index++) {
        const StackFrame& frame = frames[index];
        lines += fmt::format("    #{} {}{}{}\n", index, frame.function,
                             frame.function.empty() ? "" : " ", frame.place());
        if (frame.function == "main") {
            break;
        }
    }
    return lines;
}

std::string write_lines(std::string_view role, const WriteRecord& write) {
    return fmt::format("  {} {}\n    key {:#x}: {}\n", role, describe(write), write.key,
                       flags_of(write.access));
}

} // namespace

std::string printable(std::string_view text) {
    const std::string valid = take_string(
        g_utf8_make_valid(text.empty() ? "" : text.data(), static_cast<gssize>(text.size())));
    std::string result;
    for (const char* next = valid.c_str(); *next != 0; next = g_utf8_next_char(next)) {
        const gunichar character = g_utf8_get_char(next);
        const bool unfit =
            g_unichar_iscntrl(character) != FALSE || character == 0xfffe || character == 0xffff;
        result += unfit && character != '\n' && character != '\t'
                      ? std::string("\ufffd")
                      : std::string(next, g_utf8_next_char(next) - next);
    }
    return result;
}

std::string xml_escaped(std::string_view text) {
    return take_string(g_markup_escape_text(printable(text).c_str(), -1));
}

std::string headline(const Finding& finding) {
    const StackFrame& site = finding.site();
    return printable(fmt::format("stale read at {}{}{}", site.place(),
                                 site.function.empty() ? "" : " in ", site.function));
}

std::string describe(const WriteRecord& write) {
    const std::map<std::string, std::string> names{{"send", "SEND"},
                                                   {"write", "RDMA WRITE"},
                                                   {"read", "RDMA READ response"},
                                                   {"atomic", "atomic result"}};
    const auto name = names.find(write.operation);
    if (name == names.end()) {
        return write.operation == "control" ? "completion or other control write" : write.operation;
    }
    return fmt::format("{}, message {} of queue pair {}, bytes {:#x} to {:#x} ({}), {}",
                       name->second, write.message, write.qpn, write.address,
                       write.address + write.length - 1, write.length,
                       write.relaxed ? "relaxed" : "strict");
}

std::string full_report(const Finding& finding, std::string_view guest) {
    const LoadRecord& load = finding.load;
    const bool overwritten = finding.kind == "overwritten";
    std::string report = fmt::format("STALE READ in the {}, of {} message{}\n", guest,
                                     finding.count, finding.count == 1 ? "" : "s");
    report += fmt::format("  A load at {:#x} returned {} in place of {}:\n", load.address,
                          load.loaded, load.expected);
    report += frame_lines(finding.frames);
    report +=
        write_lines(overwritten ? "Landed last: the older" : "Not yet landed:", finding.write);
    if (!finding.overtaker.operation.empty()) {
        report += write_lines(overwritten ? "Overwritten by it: the newer"
                                          : "Overtook it, and was read first:",
                              finding.overtaker);
    }
    const Advice advice = advice_on(finding);
    report += fmt::format("  {}\n  Fix: {}\n", advice.rule, advice.fix);
    if (is_relaxed_by_force(finding.write) || is_relaxed_by_force(finding.overtaker)) {
        report += "  This is a hazard, not a bug today: the program did not ask for Relaxed "
                  "Ordering, and\n"
                  "    force-ro imposed it. It will break where an administrator or a library does "
                  "the same.\n";
    }
    return printable(report) + "SUMMARY: " + headline(finding) + "\n";
}

} // namespace rdma_ro
