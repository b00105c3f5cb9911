// SPDX-License-Identifier: GPL-2.0-or-later
#include "detect/report.h"

#include <nlohmann/json.hpp>

namespace rdma_ro::detect {
namespace {

using nlohmann::json;

// In the order of Told and of Grade.
constexpr std::array told_names{"nothing", "word", "overtaker", "completion", "spinning"};
constexpr std::array grade_names{"finding", "read-again", "few-bytes", "unchanged", "untold",
                                 "polls",   "skips",      "no-room",   "saved"};

std::string hex(Bytes bytes) {
    std::string text;
    for (const uint8_t byte : bytes) {
        text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    }
    return text;
}

json describe(const Write& write) {
    constexpr std::array operations{"frame", "send", "write", "read", "atomic"};
    json result{{"serial", write.serial}, {"length", write.length}, {"relaxed", write.relaxed}};
    if (write.kind != Write::Kind::payload) {
        result["operation"] = write.kind == Write::Kind::control ? "control" : "interrupt";
        return result;
    }
    result.update({{"operation", operations.at(static_cast<size_t>(write.message.kind))},
                   {"qpn", write.message.qpn},
                   {"message", write.message.number},
                   {"key", write.target.key},
                   {"access", write.target.access},
                   {"address", write.target.address}});
    return result;
}

json describe(const Timeline& timeline) {
    json writes = json::array();
    for (const TimedWrite& timed : timeline.writes()) {
        json& entry = writes.emplace_back(describe(timed.write));
        entry["issued"] = timed.issued;
        entry["landed"] = timed.landed == never ? json() : json(timed.landed);
    }
    return writes;
}

json describe(uint64_t address_space, const Snapshot& snapshot) {
    return {{"address_space", is_kernel_address(snapshot.pc) ? 0 : address_space},
            {"pc", snapshot.pc},
            {"registers", snapshot.registers},
            {"stack", hex(snapshot.stack)}};
}

json describe(const Verdict& verdict) {
    const Example& example = *verdict.example;
    json load = describe(example.site.address_space, example.snapshot);
    load.update({{"caller", example.site.caller},
                 {"address", example.virtual_address},
                 {"loaded", hex(example.loaded)},
                 {"expected", hex(example.expected)}});
    if (example.user) {
        load["user"] = describe(example.site.address_space, *example.user);
    }
    json result{{"kind", example.is_overwrite() ? "overwritten" : "held"},
                {"told_by", told_names.at(static_cast<size_t>(example.told))},
                {"count", verdict.count},
                {"time", example.time},
                {"load", std::move(load)},
                {"write", describe(example.write)},
                {"overtaker", example.overtaker ? describe(*example.overtaker) : json()},
                {"timeline", describe(example.timeline)}};
    if (verdict.grade != Grade::finding) {
        result["doubt"] = grade_names.at(static_cast<size_t>(verdict.grade));
    }
    return result;
}

// One for each site, and for each example that several sites share.
std::vector<Verdict> shown(const Verdicts& verdicts) {
    std::vector<Verdict> shown;
    std::map<const Example*, size_t> places;
    for (const auto& [site, of_site] : verdicts.by_site()) {
        const Verdict& verdict = of_site.finding ? *of_site.finding : of_site.doubt.value();
        const auto [place, added] = places.try_emplace(verdict.example.get(), shown.size());
        if (added) {
            shown.push_back(verdict);
        }
        Verdict& first = shown[place->second];
        first.count = std::max(first.count, verdict.count);
        first.grade = std::min(first.grade, verdict.grade);
    }
    return shown;
}

} // namespace

std::string to_json(const Verdicts& verdicts, const Tally& tally, const Timeline& timeline) {
    std::string lines = json{{"timeline", describe(timeline)},
                             {"overflowed", verdicts.overflowed()},
                             {"tally",
                              {{"messages_held", tally.messages_held},
                               {"relaxed_messages", tally.relaxed_messages},
                               {"relaxed_key_messages", tally.relaxed_key_messages},
                               {"reads_judged", tally.reads_judged},
                               {"asks", tally.asks},
                               {"unlisted_doubts", verdicts.unlisted_doubts()}}}}
                            .dump();
    for (const Verdict& verdict : shown(verdicts)) {
        lines += "\n" + describe(verdict).dump();
    }
    return lines;
}

} // namespace rdma_ro::detect
