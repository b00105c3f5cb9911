// SPDX-License-Identifier: GPL-2.0-or-later
// Memory regions (MRs) and memory windows (MWs), and the checks on every use of an lkey or an rkey
// (IBTA 10.6). A key's high 24 bits are its number in the table, and its low 8 bits a tag.
#pragma once

#include <optional>

#include "base/table.h"
#include "objects/page_list.h"

namespace rdma_ro::objects {

struct Key {
    rdma_ro_key_kind kind;
    uint32_t pd = 0;
    uint8_t tag = 0;
    bool valid = false;
    uint32_t access = 0;
    uint64_t address = 0;
    uint64_t length = 0;

    // For a region: its pages, where its first byte lies in the first of them, and how many windows
    // are bound to it.
    PageList pages;
    uint32_t page_offset = 0;
    uint32_t bound_windows = 0;

    // For a bound window: the number of its region, its start as an address of that region, and the
    // queue pair that bound it.
    uint32_t region = 0;
    uint64_t region_address = 0;
    uint32_t qpn = 0;

    bool is_window() const { return kind == RDMA_RO_KEY_WINDOW_1 || kind == RDMA_RO_KEY_WINDOW_2; }
    bool covers(uint64_t start, uint64_t size) const {
        return kind == RDMA_RO_KEY_PHYSICAL ||
               (start >= address && size <= length && start - address <= length - size);
    }
};

using KeyTable = Table<Key, RDMA_RO_KEY_TABLE_SIZE, 1>;

// The queue pair that uses a key, and the protection domain that it acts in.
struct KeyUser {
    uint32_t pd;
    uint32_t qpn;
};

// A range of memory whose key has been checked. It is valid only until any key next changes.
class Extent {
public:
    Extent(const Key& region, uint32_t key, uint64_t address)
        : region_(&region), key_(key), address_(address) {}

    Target target(uint64_t offset = 0) const {
        return {key_, region_->access, address_ + offset, region_->kind != RDMA_RO_KEY_REGION};
    }
    uint64_t bus_address(uint64_t offset) const;

    // Calls visit(bus address, offset, size) for each page of a range, while it returns true.
    template <typename Visit>
    bool for_each_page(size_t length, Visit visit) const {
        for (size_t done = 0; done < length;) {
            const uint64_t address = bus_address(done);
            const size_t size = std::min(length - done, page_size - address % page_size);
            if (!visit(address, done, size)) {
                return false;
            }
            done += size;
        }
        return true;
    }

private:
    const Key* region_;
    uint32_t key_;
    uint64_t address_;
};

class Keys {
public:
    // Checks that the key gives all the rights in `access` to the range. If none of them is a
    // remote right, the key is used as an lkey, and so must not be a window's.
    std::optional<Extent> resolve(KeyUser user, uint32_t key, uint64_t address, uint64_t length,
                                  uint32_t access) const;
    // The same check without a range, for a FLUSH of a whole region.
    bool allows_whole(KeyUser user, uint32_t key, uint32_t access) const;

    // Commands.
    rdma_ro_result create(pcie::Engine& pcie, uint32_t number, const rdma_ro_cmd_key& command,
                          size_t& pages_in_use);
    rdma_ro_result modify(pcie::Engine& pcie, uint32_t number, const rdma_ro_cmd_key& command,
                          size_t& pages_in_use);
    rdma_ro_result destroy(uint32_t number);
    void unbind_windows_of(uint32_t qpn);

    // Work requests.
    bool fast_register(pcie::Engine& pcie, KeyUser user, const rdma_ro_wqe_map& map,
                       size_t& pages_in_use);
    bool bind(KeyUser user, const rdma_ro_wqe_map& map);
    bool invalidate(KeyUser user, uint32_t key);

    const KeyTable& table() const { return table_; }

private:
    friend class migration::Serializer;

    Key* find(KeyUser user, uint32_t key) const;
    const Key* find_valid(KeyUser user, uint32_t key, uint32_t access) const;
    void make_invalid(Key& key);

    KeyTable table_;
};

} // namespace rdma_ro::objects
