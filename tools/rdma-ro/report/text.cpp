// SPDX-License-Identifier: GPL-2.0-or-later
#include "text.h"

#include "abi/queues.h"
#include "common/system.h"

#include <fmt/format.h>

#include <map>

namespace rdma_ro {
namespace {

// Why the write was late, and what to do about it.
struct Advice {
    std::string_view overtaker; // its role in the report
    std::string_view rule, fix;
    bool needs_relaxed_ordering = false; // with strict keys the program would be right
};

constexpr std::string_view overtook = "Overtook it, and was read first:";
constexpr std::string_view preceded = "Came before it, and was read first:";
constexpr std::string_view overwritten_by = "Overwritten by it: the newer";

constexpr Advice later_relaxed_write{
    overtook, "Rule 1: a write with Relaxed Ordering may land before earlier writes.",
    "Wait for a completion (SEND, or WRITE with immediate) before you read. Or write the flag\n"
    "    through a key without IBV_ACCESS_RELAXED_ORDERING; the data's key may keep it.",
    true};

constexpr Advice same_relaxed_message{
    overtook,
    "Rules 1 and 8: the parts of a message with Relaxed Ordering may land in any order, so no\n"
    "    byte of it proves that the rest has landed.",
    "Wait for a completion (SEND, or WRITE with immediate) before you read. Or poll a flag\n"
    "    that is written after the data, through a key without IBV_ACCESS_RELAXED_ORDERING.",
    true};

constexpr Advice same_strict_message{
    preceded,
    "Rule 8: the bytes of a strict message land in order of rising address, so an early byte\n"
    "    proves nothing about those after it.",
    "Poll the last byte of the message. Or wait for a completion (SEND, or WRITE with\n"
    "    immediate) before you read."};

constexpr Advice earlier_write{
    preceded, "Rule 1: a strict write proves only that the writes before it have landed.",
    "Write the flag after the data. Or wait for a completion (SEND, or WRITE with immediate)\n"
    "    before you read."};

constexpr Advice broken_platform{
    "Overtook it:",
    "Rule 1 is broken: a strict write passed a relaxed one, as only broken-root-complex allows.\n"
    "    The program is right, and the platform is at fault.",
    "Clear Enable Relaxed Ordering in the adapter, as Linux does on such a platform:\n"
    "    setpci -d 1af4:10f0 CAP_EXP+8.w=0:10"};

constexpr Advice same_bytes{
    overwritten_by,
    "Rule 2: a write with Relaxed Ordering may pass an earlier one to the same bytes.",
    "Register this buffer without IBV_ACCESS_RELAXED_ORDERING, or have the sender READ\n"
    "    between the two writes.",
    true};

constexpr Advice acknowledged{
    "",
    "Rule 11: data may land after it was acknowledged. Only a completion on this side proves\n"
    "    that it has landed.",
    "Wait for a completion here before you read. Or have the sender READ from this adapter\n"
    "    after its WRITE, and tell you only then."};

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
    const WriteRecord &write = finding.write, &overtaker = finding.overtaker;
    const bool overwritten = finding.kind == "overwritten";
    if (overtaker.operation.empty()) {
        return overwritten ? same_bytes : acknowledged;
    }
    if (write.relaxed && !overtaker.relaxed && overtaker.serial > write.serial) {
        Advice advice = broken_platform;
        advice.overtaker = overwritten ? overwritten_by : advice.overtaker;
        return advice;
    }
    if (overwritten) {
        return same_bytes;
    }
    if (std::tie(write.operation, write.qpn, write.message) !=
        std::tie(overtaker.operation, overtaker.qpn, overtaker.message)) {
        return overtaker.relaxed ? later_relaxed_write : earlier_write;
    }
    if (!overtaker.relaxed) {
        return same_strict_message;
    }
    Advice advice = same_relaxed_message;
    // To poll an early byte is wrong with any key.
    if (std::tie(overtaker.serial, overtaker.address) < std::tie(write.serial, write.address)) {
        advice.overtaker = preceded;
        advice.needs_relaxed_ordering = false;
    }
    return advice;
}

// Nothing if the overtaker's line says it.
std::string_view how_it_was_told(const Finding& finding) {
    if (finding.told_by == "word") {
        return finding.overtaker.operation.empty()
                   ? "  The program had word of the data, through another NIC or another process.\n"
                   : "  Another process read that write, and could pass the word on.\n";
    }
    if (finding.told_by == "completion") {
        return "  A completion or a strict write had told the program that the newer one was "
               "there.\n";
    }
    return finding.told_by == "spinning"
               ? "  The program was still spinning on the older bytes when patience-ms ran out.\n"
               : "";
}

std::string load_line(const Finding& finding) {
    const LoadRecord& load = finding.load;
    return fmt::format("  A load at {:#x}{} returned {}{}:\n", load.address,
                       finding.system_call ? ", in a system call," : "", load.loaded,
                       load.loaded == load.expected ? ", the same as the new bytes"
                                                    : " in place of " + load.expected);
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
    const std::string line = fmt::format("  {} {}\n", role, describe(write));
    return write.operation == "control" || write.operation == "interrupt" ||
                   write.operation == "frame"
               ? line
               : fmt::format("{}    key {:#x}: {}\n", line, write.key, flags_of(write.access));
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
    return printable(fmt::format("{} read at {}{}{}", finding.doubt.empty() ? "stale" : "doubtful",
                                 site.place(), site.function.empty() ? "" : " in ", site.function));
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

std::string_view reason_for(const Finding& doubt) {
    static const std::map<std::string, std::string_view> reasons{
        {"read-again", "it got old bytes, but other code read them again after they had landed"},
        {"few-bytes",
         "it got a few old bytes after word from another NIC or queue pair, as a poll would"},
        {"unchanged", "it came before the write had landed, but the bytes happened not to change"},
        {"untold", "it got old bytes and never came back, but nothing seen told it to trust them"},
        {"polls", "it polls this place at other times, but did not come back for this message"},
        {"skips", "it got old bytes, but reads only some messages, and may be a sampler"},
        {"no-room", "the detector's table was full before it could decide"},
        {"saved", "the guest was saved or migrated before the detector could decide"}};
    const auto reason = reasons.find(doubt.doubt);
    return reason != reasons.end() ? reason->second : doubt.doubt;
}

std::string full_report(const Finding& finding, std::string_view guest) {
    const Advice advice = advice_on(finding);
    std::string report = fmt::format("{} READ in the {}, of {} message{}\n",
                                     finding.doubt.empty() ? "STALE" : "DOUBTFUL", guest,
                                     finding.count, finding.count == 1 ? "" : "s");
    report += load_line(finding) + frame_lines(finding.frames);
    report +=
        write_lines(finding.kind == "overwritten" ? "Landed last: the older" : "Not yet landed:",
                    finding.write);
    const bool was_overtaken = !finding.overtaker.operation.empty();
    if (was_overtaken) {
        report += write_lines(advice.overtaker, finding.overtaker);
    }
    report += how_it_was_told(finding);
    if (!finding.doubt.empty()) {
        report += fmt::format("  In doubt: {}.\n"
                              "    If the program copes with old bytes here, name this place in "
                              "--suppressions. If not:\n",
                              reason_for(finding));
    }
    report += fmt::format("  {}\n  Fix: {}\n", advice.rule, advice.fix);
    if (advice.needs_relaxed_ordering &&
        is_relaxed_by_force(was_overtaken ? finding.overtaker : finding.write)) {
        report += "  This is a hazard, not a bug today: the program did not ask for Relaxed "
                  "Ordering, and\n"
                  "    force-ro imposed it. It will break where an administrator or a library does "
                  "the same.\n";
    }
    return printable(report) + "SUMMARY: " + headline(finding) + "\n";
}

} // namespace rdma_ro
