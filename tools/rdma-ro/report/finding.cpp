// SPDX-License-Identifier: GPL-2.0-or-later
#include "finding.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <span>

namespace rdma_ro {
namespace {

using Ordered = nlohmann::ordered_json;

Ordered describe(const WriteRecord& write) {
    if (write.operation.empty()) {
        return nullptr;
    }
    Ordered json{
        {"operation", write.operation}, {"serial", write.serial},   {"relaxed", write.relaxed},
        {"length", write.length},       {"address", write.address}, {"qpn", write.qpn},
        {"message", write.message},     {"key", write.key},         {"access", write.access}};
    if (write.issued != 0) {
        json["issued"] = write.issued;
        json["landed"] = write.landed != 0 ? Ordered(write.landed) : Ordered();
    }
    return json;
}

Ordered describe(const StackFrame& frame) {
    return {{"function", frame.function},
            {"file", frame.file},
            {"line", frame.line},
            {"object", frame.object},
            {"offset", frame.offset}};
}

template <typename T>
Ordered describe(const std::vector<T>& items) {
    Ordered json = Ordered::array();
    for (const T& item : items) {
        json.push_back(describe(item));
    }
    return json;
}

LoadRecord cpu_state(const nlohmann::json& json) {
    return {.address_space = json.at("address_space"),
            .pc = json.at("pc"),
            .registers = json.at("registers"),
            .stack = json.at("stack")};
}

bool same_site(const Finding& one, const Finding& other) {
    return one.site().place() == other.site().place() &&
           one.site().function == other.site().function;
}

uint64_t process_of(const Finding& finding) {
    return (finding.system_call ? *finding.system_call : finding.load).address_space;
}

} // namespace

std::string StackFrame::place() const {
    if (line > 0) {
        return fmt::format("{}:{}", file, line);
    }
    if (offset == 0) {
        return object;
    }
    return object.empty() ? fmt::format("{:#x}", offset) : fmt::format("{}+{:#x}", object, offset);
}

bool StackFrame::is_runtime() const {
    const std::string name = object.substr(object.rfind('/') + 1);
    return file.starts_with("/usr/include/") || file.starts_with("/usr/lib/gcc/") ||
           file.starts_with("/usr/src/linux-headers") || name.starts_with("libc.so") ||
           name.starts_with("libstdc++.so") || name == "kernel";
}

const StackFrame& Finding::site() const {
    const std::span candidates = std::span(frames).subspan(system_call_frame);
    const auto own = std::ranges::find_if_not(candidates, &StackFrame::is_runtime);
    // In the kernel proper, the caller of a copying function says more than that does.
    return own != candidates.end()                 ? *own
           : candidates.front().object == "kernel" ? candidates.back()
                                                   : candidates.front();
}

Tally& Tally::operator+=(const Tally& other) {
    messages_held += other.messages_held;
    relaxed_messages += other.relaxed_messages;
    relaxed_key_messages += other.relaxed_key_messages;
    reads_judged += other.reads_judged;
    asks += other.asks;
    unlisted_doubts += other.unlisted_doubts;
    return *this;
}

std::vector<Finding> merged_by_site(std::vector<Finding> findings) {
    std::ranges::sort(findings, {}, &Finding::time);
    std::vector<Finding> merged;
    for (Finding& finding : findings) {
        const auto same = std::ranges::find_if(merged, [&](const Finding& other) {
            return other.kind == finding.kind && other.suppressed == finding.suppressed &&
                   same_site(other, finding);
        });
        if (same == merged.end()) {
            merged.push_back(std::move(finding));
        } else if (process_of(*same) == process_of(finding)) {
            same->count = std::max(same->count, finding.count); // the same messages, over again
        } else {
            same->count += finding.count;
        }
    }
    return merged;
}

// A suppressed report must not hide a doubt that the same rule does not match.
void drop_covered(std::vector<Finding>& doubts, const std::vector<Finding>& others) {
    std::erase_if(doubts, [&](const Finding& doubt) {
        return std::ranges::any_of(others, [&](const Finding& other) {
            return same_site(doubt, other) && (doubt.suppressed || !other.suppressed);
        });
    });
}

void from_json(const nlohmann::json& json, Tally& tally) {
    tally = {json.at("messages_held"),
             json.at("relaxed_messages"),
             json.at("relaxed_key_messages"),
             json.at("reads_judged"),
             json.at("asks"),
             json.at("unlisted_doubts")};
}

void to_json(Ordered& json, const Tally& tally) {
    json = {{"messages_held", tally.messages_held},
            {"relaxed_messages", tally.relaxed_messages},
            {"relaxed_key_messages", tally.relaxed_key_messages},
            {"reads_judged", tally.reads_judged},
            {"asks", tally.asks},
            {"unlisted_doubts", tally.unlisted_doubts}};
}

void from_json(const nlohmann::json& json, WriteRecord& write) {
    const auto take = [&](const char* name, auto& field) {
        if (json.contains(name) && !json[name].is_null()) {
            json[name].get_to(field);
        }
    };
    take("operation", write.operation);
    take("serial", write.serial);
    take("relaxed", write.relaxed);
    take("length", write.length);
    take("address", write.address);
    take("qpn", write.qpn);
    take("message", write.message);
    take("key", write.key);
    take("access", write.access);
    take("issued", write.issued);
    take("landed", write.landed);
}

void from_json(const nlohmann::json& json, Finding& finding) {
    const nlohmann::json& load = json.at("load");
    finding = {.kind = json.at("kind"),
               .told_by = json.value("told_by", ""),
               .doubt = json.value("doubt", ""),
               .count = json.at("count"),
               .time = json.at("time"),
               .load = {load.at("address_space"), load.at("pc"), load.at("caller"),
                        load.at("address"), load.at("loaded"), load.at("expected"),
                        load.at("registers"), load.at("stack")},
               .write = json.at("write"),
               .overtaker = json.at("overtaker"),
               .timeline = json.at("timeline")};
    if (const auto user = load.find("user"); user != load.end() && !user->is_null()) {
        finding.system_call = cpu_state(*user);
    }
}

void to_json(Ordered& json, const Finding& finding) {
    json = {{"kind", finding.kind},
            {"told_by", finding.told_by},
            {"count", finding.count},
            {"suppressed", finding.suppressed},
            {"time", finding.time},
            {"site", describe(finding.site())},
            {"frames", describe(finding.frames)},
            {"address", finding.load.address},
            {"loaded", finding.load.loaded},
            {"expected", finding.load.expected},
            {"write", describe(finding.write)},
            {"overtaker", describe(finding.overtaker)},
            {"timeline", describe(finding.timeline)}};
    if (!finding.doubt.empty()) {
        json["doubt"] = finding.doubt;
        json["seed"] = finding.seed;
    }
}

} // namespace rdma_ro
