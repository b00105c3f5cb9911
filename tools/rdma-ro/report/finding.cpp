// SPDX-License-Identifier: GPL-2.0-or-later
#include "finding.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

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
    const auto own = std::ranges::find_if_not(frames, &StackFrame::is_runtime);
    // In the kernel proper, the caller of a copying function says more than that does.
    return own != frames.end()                 ? *own
           : frames.front().object == "kernel" ? frames.back()
                                               : frames.front();
}

std::vector<Finding> merged_by_site(std::vector<Finding> findings) {
    std::ranges::sort(findings, {}, &Finding::time);
    std::vector<Finding> merged;
    for (Finding& finding : findings) {
        const auto same = std::ranges::find_if(merged, [&](const Finding& other) {
            return other.kind == finding.kind && other.suppressed == finding.suppressed &&
                   other.site().place() == finding.site().place() &&
                   other.site().function == finding.site().function;
        });
        if (same == merged.end()) {
            merged.push_back(std::move(finding));
        } else if (same->load.address_space == finding.load.address_space) {
            same->count = std::max(same->count, finding.count); // the same messages, over again
        } else {
            same->count += finding.count;
        }
    }
    return merged;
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
               .count = json.at("count"),
               .time = json.at("time"),
               .load = {load.at("address_space"), load.at("pc"), load.at("caller"),
                        load.at("address"), load.at("loaded"), load.at("expected"),
                        load.at("registers"), load.at("stack")},
               .write = json.at("write"),
               .overtaker = json.at("overtaker"),
               .timeline = json.at("timeline")};
}

void to_json(Ordered& json, const Finding& finding) {
    json = {{"kind", finding.kind},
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
}

} // namespace rdma_ro
