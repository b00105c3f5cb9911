// SPDX-License-Identifier: GPL-2.0-or-later
// What really happened to each write and each load. It is the fuzzer's second opinion, so it must
// borrow nothing from the detector.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <vector>

#include "base/types.h"

namespace rdma_ro::fuzz {

// Offsets count from the start of the RAM.
class Ledger {
public:
    // The adapter's number, and the write's serial.
    using WriteId = std::pair<uint32_t, uint64_t>;

    struct Load {
        uint64_t address_space;
        uint64_t pc;
        uint64_t virtual_address;
        size_t offset;
        std::vector<uint8_t> value;
    };

    explicit Ledger(size_t ram_size) : newest_(ram_size), reversed_(ram_size) {}

    void note_write(WriteId id, size_t offset, Bytes bytes);
    // If the IOMMU changes while a write is held, the write counts where it was first mapped.
    void note_landing(WriteId id, size_t offset_in_page, size_t size);
    void note_loss(WriteId id);
    bool knows(WriteId id) const { return writes_.contains(id); }
    // Whether any adapter holds one of these bytes, or that adapter does.
    bool holds(size_t offset, size_t size, std::optional<uint32_t> adapter = {}) const;
    // Whether an older write has ever landed on a newer one in these bytes.
    bool was_reversed(size_t offset, size_t size) const;

    // A verdict must name its load by that number, in its first register.
    uint64_t next_load() const { return loads_.size(); }
    void note_load(Load load) { loads_.emplace_back(++clock_, std::move(load)); }

    // What is untrue about a finding or a doubt, or null. Its write's key is the adapter's number.
    const char* fault_in(const nlohmann::json& verdict) const;

private:
    using Moment = uint64_t;

    struct Ending {
        size_t offset;
        size_t size;
        Moment moment;
        bool landed;
    };

    struct Written {
        size_t offset;
        std::vector<uint8_t> bytes;
        Moment since;
        size_t bytes_held;
        std::vector<Ending> endings;

        bool covers(size_t byte) const { return byte - offset < bytes.size(); }
        bool has(size_t byte, uint8_t value) const {
            return covers(byte) && bytes[byte - offset] == value;
        }
        bool was_held(size_t byte, Moment moment) const;
        // `never` unless it has.
        Moment landed_at(size_t byte) const;
    };

    // One byte that a verdict calls stale.
    struct Claim {
        size_t byte;
        uint8_t loaded;
        uint8_t expected;
        Moment moment;
    };

    static const char* fault_in_held(const Claim& claim, const Written& write);
    static const char* fault_in_reversal(const Claim& claim, const Written& older,
                                         const Written& newer);
    const char* fault_in_overtaker(const nlohmann::json& verdict, Moment moment) const;

    Moment clock_ = 0;
    std::map<WriteId, Written> writes_;
    std::map<WriteId, const Written*> held_;
    std::vector<std::pair<Moment, Load>> loads_;
    // By byte. The first is when the newest write that has landed there was made.
    std::vector<Moment> newest_;
    std::vector<uint8_t> reversed_;
};

} // namespace rdma_ro::fuzz
