// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>

namespace rdma_ro::pcie {

// Counts the waits that ran out with nothing gained, by thread or by some other key. Each key may
// waste a few. After that a correct program runs at full speed.
class WastedWaits {
public:
    explicit WastedWaits(unsigned allowed) : limit_(allowed * price) {}

    bool may_wait(uint64_t key) const {
        const auto debt = debts_.find(key);
        return debt == debts_.end() || debt->second + price <= limit_;
    }

    void waste(uint64_t key) {
        if (debts_.size() == max_keys && !debts_.contains(key)) {
            debts_.clear();
        }
        debts_[key] = std::min(limit_, debts_[key] + price);
    }

    // It takes many of these to earn one more wait, so that a program that wastes every other one
    // does not crawl.
    void earn(uint64_t key) {
        if (const auto debt = debts_.find(key); debt != debts_.end() && --debt->second == 0) {
            debts_.erase(debt);
        }
    }

    void forgive(uint64_t key) { debts_.erase(key); }

private:
    static constexpr unsigned price = 256;
    static constexpr size_t max_keys = 4096;

    unsigned limit_;
    std::unordered_map<uint64_t, unsigned> debts_;
};

} // namespace rdma_ro::pcie
