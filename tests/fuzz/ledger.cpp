// SPDX-License-Identifier: GPL-2.0-or-later
#include "ledger.h"

#include <nlohmann/json.hpp>

namespace rdma_ro::fuzz {
namespace {

std::vector<uint8_t> from_hex(const std::string& text) {
    std::vector<uint8_t> bytes;
    for (size_t at = 0; at < text.size(); at += 2) {
        bytes.push_back(static_cast<uint8_t>(std::stoul(text.substr(at, 2), nullptr, 16)));
    }
    return bytes;
}

// An overtaker may be a control write, which has no key. It is of the same adapter.
Ledger::WriteId id_in(const nlohmann::json& verdict, const char* field) {
    return {verdict.at("write").at("key"), verdict.at(field).at("serial")};
}

} // namespace

bool Ledger::Written::was_held(size_t byte, Moment moment) const {
    return covers(byte) && since < moment &&
           std::ranges::none_of(
               endings,
               [&](const Ending& end) {
                   return byte - end.offset < end.size && end.moment < moment;
               });
}

Ledger::Moment Ledger::Written::landed_at(size_t byte) const {
    const auto found = std::ranges::find_if(
        endings, [&](const Ending& end) { return end.landed && byte - end.offset < end.size; });
    return found == endings.end() ? never : found->moment;
}

void Ledger::note_write(WriteId id, size_t offset, Bytes bytes) {
    held_[id] = &(writes_[id] = {offset, {bytes.begin(), bytes.end()}, ++clock_, bytes.size()});
}

void Ledger::note_landing(WriteId id, size_t offset_in_page, size_t size) {
    if (!held_.contains(id)) {
        return;
    }
    Written& write = writes_.at(id);
    const size_t offset = write.offset / page_size * page_size + offset_in_page;
    write.endings.push_back({offset, size, ++clock_, true});
    for (Moment *newest = &newest_[offset], *end = newest + size; newest != end; ++newest) {
        if (*newest > write.since) {
            reversed_[newest - newest_.data()] = 1;
        } else {
            *newest = write.since;
        }
    }
    if ((write.bytes_held -= size) == 0) {
        held_.erase(id);
    }
}

void Ledger::note_loss(WriteId id) {
    if (held_.erase(id) > 0) {
        Written& write = writes_.at(id);
        write.endings.push_back({write.offset, write.bytes.size(), ++clock_, false});
    }
}

bool Ledger::holds(size_t offset, size_t size, std::optional<uint32_t> adapter) const {
    return std::ranges::any_of(held_, [&](const auto& entry) {
        const Written& write = *entry.second;
        const size_t end = std::min(offset + size, write.offset + write.bytes.size());
        for (size_t byte = std::max(offset, write.offset); byte < end; ++byte) {
            if (write.was_held(byte, never)) {
                return adapter.value_or(entry.first.first) == entry.first.first;
            }
        }
        return false;
    });
}

bool Ledger::was_reversed(size_t offset, size_t size) const {
    return std::ranges::count(Bytes(reversed_).subspan(offset, size), 1) > 0;
}

const char* Ledger::fault_in_held(const Claim& claim, const Written& write) {
    if (!write.was_held(claim.byte, claim.moment)) {
        return "a verdict's bytes were not held at its load";
    }
    return write.has(claim.byte, claim.expected) ? nullptr
                                                 : "a verdict expects other bytes than were held";
}

const char* Ledger::fault_in_reversal(const Claim& claim, const Written& older,
                                      const Written& newer) {
    const Moment overwritten = older.landed_at(claim.byte);
    if (older.since > newer.since || newer.landed_at(claim.byte) > overwritten ||
        overwritten > claim.moment) {
        return "a verdict's writes had not landed in reverse";
    }
    return older.has(claim.byte, claim.loaded) && newer.has(claim.byte, claim.expected)
               ? nullptr
               : "a verdict shows other bytes than its reversed writes had";
}

const char* Ledger::fault_in_overtaker(const nlohmann::json& verdict, Moment moment) const {
    const nlohmann::json &write = verdict.at("write"), &overtaker = verdict.at("overtaker");
    if (overtaker.is_null()) {
        const bool needs_one = verdict.at("kind") != "held" || verdict.at("told_by") == "overtaker";
        return needs_one ? "a verdict lacks its overtaker" : nullptr;
    }
    const auto found = writes_.find(id_in(verdict, "overtaker"));
    if (found == writes_.end() || std::ranges::none_of(found->second.endings, [&](const Ending& e) {
            return e.landed && e.moment < moment;
        })) {
        return "a verdict's overtaker had not landed";
    }
    const bool same_message = overtaker.value("qpn", 0U) == write.at("qpn") &&
                              overtaker.at("message") == write.at("message");
    return same_message || overtaker.at("serial") > write.at("serial")
               ? nullptr
               : "a verdict's overtaker was issued first";
}

const char* Ledger::fault_in(const nlohmann::json& verdict) const {
    const nlohmann::json& shown = verdict.at("load");
    const auto& [moment, load] = loads_.at(shown.at("registers").at(0));
    const std::vector<uint8_t> loaded = from_hex(shown.at("loaded"));
    const std::vector<uint8_t> expected = from_hex(shown.at("expected"));
    const uint64_t skipped = shown.at("address").get<uint64_t>() - load.virtual_address;
    if (shown.at("pc") != load.pc || shown.at("address_space") != load.address_space) {
        return "a verdict names another site than its load's";
    }
    if (loaded.empty() || loaded.size() != expected.size() || skipped >= load.value.size() ||
        loaded.size() > load.value.size() - skipped ||
        !std::ranges::equal(loaded, Bytes(load.value).subspan(skipped, loaded.size()))) {
        return "a verdict shows other bytes than its load returned";
    }
    if (loaded == expected && verdict.value("doubt", "") != "unchanged") {
        return "a verdict shows no wrong byte";
    }
    if (verdict.at("count") == 0 || !knows(id_in(verdict, "write"))) {
        return "a verdict is of no message";
    }

    const Written& write = writes_.at(id_in(verdict, "write"));
    const char* fault = fault_in_overtaker(verdict, moment);
    for (size_t n = 0; fault == nullptr && n < loaded.size(); ++n) {
        const Claim claim{load.offset + skipped + n, loaded[n], expected[n], moment};
        fault = verdict.at("kind") == "held"
                    ? fault_in_held(claim, write)
                    : fault_in_reversal(claim, write, writes_.at(id_in(verdict, "overtaker")));
    }
    return fault;
}

} // namespace rdma_ro::fuzz
