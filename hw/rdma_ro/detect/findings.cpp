// SPDX-License-Identifier: GPL-2.0-or-later
#include "detect/findings.h"

#include <nlohmann/json.hpp>

namespace rdma_ro::detect {
namespace {

using nlohmann::json;

constexpr size_t timeline_length = 256;
constexpr uint64_t messages_to_rule_out_retry = 4;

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

json describe(const Site& site, uint64_t count, const Example& example) {
    return {{"kind", example.kind == Example::Kind::held ? "held" : "overwritten"},
            {"count", count},
            {"time", example.time},
            {"load",
             {{"address_space", site.address_space},
              {"pc", site.pc},
              {"caller", site.caller},
              {"address", example.virtual_address},
              {"loaded", hex(example.loaded)},
              {"expected", hex(example.expected)},
              {"registers", example.snapshot.registers},
              {"stack", hex(example.snapshot.stack)}}},
            {"write", describe(example.write)},
            {"overtaker", example.overtaker ? describe(*example.overtaker) : json()},
            {"timeline", describe(example.timeline)}};
}

} // namespace

void Timeline::issue(const Write& write, Time now) {
    if (writes_.size() == timeline_length) {
        writes_.pop_front();
    }
    writes_.push_back({write, now});
}

void Timeline::land(uint64_t serial, Time now) {
    if (!writes_.empty() && serial - writes_.front().write.serial < writes_.size()) {
        writes_[serial - writes_.front().write.serial].landed = now;
    }
}

Timeline Timeline::last(size_t count) const {
    Timeline end;
    end.writes_.assign(writes_.end() - std::min<ptrdiff_t>(count, std::ssize(writes_)),
                       writes_.end());
    return end;
}

bool SiteRecord::is_finding() const {
    return count >= (certain ? 1 : messages_to_rule_out_retry);
}

std::vector<Sites::const_iterator> examples_of_same_call(const Sites& sites, const Site& site) {
    constexpr uint64_t max_function_size = 4096;
    const Site last{site.address_space, site.pc + max_function_size};
    std::vector<Sites::const_iterator> others;
    for (auto other = sites.lower_bound(
             {site.address_space, site.pc - std::min(site.pc, max_function_size)});
         site.caller != 0 && other != sites.end() && other->first < last; ++other) {
        if (other->first.caller == site.caller && other->second.example) {
            others.push_back(other);
        }
    }
    return others;
}

std::string to_json(const Sites& sites, const Timeline& timeline, bool out_of_sites) {
    std::map<Site, uint64_t> counts; // by the site whose example is shown
    bool overflowed = out_of_sites;
    for (const auto& [site, record] : sites) {
        if (!record.is_finding()) {
            continue;
        }
        if (record.example) {
            counts[site] = std::max(counts[site], record.count);
        } else if (const auto others = examples_of_same_call(sites, site); !others.empty()) {
            uint64_t& count = counts[others.front()->first];
            count = std::max(count, record.count);
        } else {
            overflowed = true;
        }
    }
    std::string findings;
    for (const auto& [site, count] : counts) {
        findings += "\n" + describe(site, count, *sites.at(site).example).dump();
    }
    return json{{"timeline", describe(timeline)}, {"overflowed", overflowed}}.dump() + findings;
}

} // namespace rdma_ro::detect
