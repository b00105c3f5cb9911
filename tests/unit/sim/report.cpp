// SPDX-License-Identifier: GPL-2.0-or-later
#include "sim/report.h"

#include <nlohmann/json.hpp>

#include <set>
#include <sstream>

namespace rdma_ro::sim {
namespace {

using nlohmann::json;

Report::Entry parse_entry(const Guest& guest, const json& line) {
    const json& load = line.at("load");
    const json& overtaker = line.at("overtaker");
    const bool is_system_call = load.contains("user");
    const json& program = is_system_call ? load.at("user") : load;
    const std::string& caller = guest.name_at(program.at(is_system_call ? "pc" : "caller"));
    return {.site = guest.name_at(load.at("pc")) + (caller.empty() ? "" : " from " + caller),
            .process = program.at("address_space"),
            .grade = line.value("doubt", "finding"),
            .kind = line.at("kind"),
            .told_by = line.at("told_by"),
            .count = line.at("count"),
            .loaded = load.at("loaded"),
            .expected = load.at("expected"),
            .overtaker = overtaker.is_null() ? ""
                                             : overtaker.at("operation").get<std::string>() +
                                                   " of " + overtaker.at("length").dump()};
}

} // namespace

json parse_without_timeline(std::string line) {
    constexpr std::string_view start = R"("timeline":[)";
    if (const size_t found = line.find(start); found != std::string::npos) {
        const size_t first = found + start.size();
        line.erase(first, line.find(']', first) - first);
    }
    return json::parse(line);
}

Report::Report(const Guest& guest) {
    std::istringstream lines(guest.report());
    std::string line;
    std::getline(lines, line);
    const json head = parse_without_timeline(line);
    const json& counts = head.at("tally");
    tally = {.messages_held = counts.at("messages_held"),
             .relaxed_messages = counts.at("relaxed_messages"),
             .relaxed_key_messages = counts.at("relaxed_key_messages"),
             .reads_judged = counts.at("reads_judged"),
             .asks = counts.at("asks")};
    overflowed = head.at("overflowed");
    while (std::getline(lines, line)) {
        entries.push_back(parse_entry(guest, parse_without_timeline(line)));
    }
}

std::string Report::summary() const {
    std::multiset<std::string> sorted;
    for (const Entry& entry : entries) {
        sorted.insert(entry.grade + " at " + entry.site);
    }
    std::string text;
    for (const std::string& item : sorted) {
        text += (text.empty() ? "" : "; ") + item;
    }
    return text;
}

const Report::Entry& Report::only() const {
    if (entries.size() != 1) {
        throw std::runtime_error("the report is \"" + summary() + "\"");
    }
    return entries.front();
}

} // namespace rdma_ro::sim
