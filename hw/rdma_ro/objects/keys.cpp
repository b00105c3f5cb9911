// SPDX-License-Identifier: GPL-2.0-or-later
#include "objects/keys.h"

namespace rdma_ro::objects {
namespace {

constexpr uint32_t remote_changes = RDMA_RO_ACCESS_REMOTE_WRITE | RDMA_RO_ACCESS_REMOTE_ATOMIC;
constexpr uint32_t remote_rights =
    remote_changes | RDMA_RO_ACCESS_REMOTE_READ | RDMA_RO_ACCESS_REMOTE_FLUSH;
constexpr uint32_t region_rights =
    remote_rights | RDMA_RO_ACCESS_LOCAL_WRITE | RDMA_RO_ACCESS_BIND | RDMA_RO_ACCESS_RELAXED;

uint32_t number_of(uint32_t key) {
    return key >> RDMA_RO_KEY_TAG_BITS;
}

uint8_t tag_of(uint32_t key) {
    return static_cast<uint8_t>(key);
}

bool is_region_access(uint32_t access) {
    return (access & ~region_rights) == 0 &&
           ((access & remote_changes) == 0 || (access & RDMA_RO_ACCESS_LOCAL_WRITE) != 0);
}

rdma_ro_result map_pages(pcie::Engine& pcie, Key& key, uint64_t address, uint64_t length,
                         const rdma_ro_pages& pages, size_t& pages_in_use) {
    if (length > RDMA_RO_MAX_REGION) {
        return RDMA_RO_ERR_LIMIT;
    }
    if (pages.count < blocks_spanned(address, length, page_size) ||
        (length > 0 && address + (length - 1) < address)) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    const rdma_ro_result result = key.pages.load(pcie, pages, pages_in_use);
    if (result == RDMA_RO_OK) {
        key.address = address;
        key.length = length;
        key.page_offset = static_cast<uint32_t>(address % page_size);
    }
    return result;
}

} // namespace

uint64_t Extent::bus_address(uint64_t offset) const {
    if (region_->kind == RDMA_RO_KEY_PHYSICAL) {
        return address_ + offset;
    }
    return region_->pages.bus_address(region_->page_offset + (address_ - region_->address) +
                                      offset);
}

Key* Keys::find(KeyUser user, uint32_t key) const {
    Key* found = table_.find(number_of(key));
    return found != nullptr && found->pd == user.pd ? found : nullptr;
}

const Key* Keys::find_valid(KeyUser user, uint32_t key, uint32_t access) const {
    const Key* found = find(user, key);
    if (found == nullptr || !found->valid || found->tag != tag_of(key) ||
        (found->access & access) != access) {
        return nullptr;
    }
    if (found->is_window() && (access & remote_rights) == 0) {
        return nullptr;
    }
    return found->kind == RDMA_RO_KEY_WINDOW_2 && found->qpn != user.qpn ? nullptr : found;
}

std::optional<Extent> Keys::resolve(KeyUser user, uint32_t key, uint64_t address, uint64_t length,
                                    uint32_t access) const {
    const Key* found = find_valid(user, key, access);
    if (found == nullptr || !found->covers(address, length)) {
        return std::nullopt;
    }
    if (found->is_window()) {
        return Extent(table_[found->region], key,
                      found->region_address + (address - found->address));
    }
    return Extent(*found, key, address);
}

bool Keys::allows_whole(KeyUser user, uint32_t key, uint32_t access) const {
    return find_valid(user, key, access) != nullptr;
}

rdma_ro_result Keys::create(pcie::Engine& pcie, uint32_t number, const rdma_ro_cmd_key& command,
                            size_t& pages_in_use) {
    if (!table_.in_range(number) || command.kind < RDMA_RO_KEY_REGION ||
        command.kind > RDMA_RO_KEY_WINDOW_2 || !is_region_access(command.access)) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    if (table_.find(number) != nullptr) {
        return RDMA_RO_ERR_EXISTS;
    }
    Key key{.kind = static_cast<rdma_ro_key_kind>(command.kind),
            .pd = command.pd,
            .tag = command.tag,
            .valid = command.kind <= RDMA_RO_KEY_PHYSICAL,
            .access = command.access};
    if (key.kind == RDMA_RO_KEY_REGION) {
        const rdma_ro_result result =
            map_pages(pcie, key, command.address, command.length, command.pages, pages_in_use);
        if (result != RDMA_RO_OK) {
            return result;
        }
    }
    table_.add(number, std::move(key));
    return RDMA_RO_OK;
}

rdma_ro_result Keys::modify(pcie::Engine& pcie, uint32_t number, const rdma_ro_cmd_key& command,
                            size_t& pages_in_use) {
    Key* key = table_.find(number);
    if (key == nullptr) {
        return RDMA_RO_ERR_NO_OBJECT;
    }
    if (key->kind != RDMA_RO_KEY_REGION || !is_region_access(command.access)) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    if (key->bound_windows > 0) {
        return RDMA_RO_ERR_BUSY;
    }
    if (command.pages.count > 0) {
        const rdma_ro_result result =
            map_pages(pcie, *key, command.address, command.length, command.pages, pages_in_use);
        if (result != RDMA_RO_OK) {
            return result;
        }
    }
    key->pd = command.pd;
    key->tag = command.tag;
    key->access = command.access;
    return RDMA_RO_OK;
}

rdma_ro_result Keys::destroy(uint32_t number) {
    Key* key = table_.find(number);
    if (key == nullptr) {
        return RDMA_RO_ERR_NO_OBJECT;
    }
    if (key->bound_windows > 0) {
        return RDMA_RO_ERR_BUSY;
    }
    make_invalid(*key);
    table_.remove(number);
    return RDMA_RO_OK;
}

void Keys::make_invalid(Key& key) {
    if (key.valid && key.is_window()) {
        assert(table_[key.region].bound_windows > 0);
        --table_[key.region].bound_windows;
    }
    key.valid = false;
    key.pages = {};
}

void Keys::unbind_windows_of(uint32_t qpn) {
    table_.for_each([&](Key& key) {
        if (key.kind == RDMA_RO_KEY_WINDOW_2 && key.qpn == qpn) {
            make_invalid(key);
        }
    });
}

bool Keys::fast_register(pcie::Engine& pcie, KeyUser user, const rdma_ro_wqe_map& map,
                         size_t& pages_in_use) {
    Key* key = find(user, map.key);
    if (key == nullptr || key->kind != RDMA_RO_KEY_FAST || key->valid ||
        !is_region_access(map.access) || map.page_count > RDMA_RO_MAX_FAST_PAGES ||
        map_pages(pcie, *key, map.address, map.length, {map.page_list, map.page_count},
                  pages_in_use) != RDMA_RO_OK) {
        return false;
    }
    key->valid = true;
    key->tag = tag_of(map.key);
    key->access = map.access;
    return true;
}

bool Keys::bind(KeyUser user, const rdma_ro_wqe_map& map) {
    Key* window = find(user, map.key);
    if (window == nullptr || !window->is_window()) {
        return false;
    }
    const bool type_2 = window->kind == RDMA_RO_KEY_WINDOW_2;
    if (!type_2 && map.length == 0) {
        make_invalid(*window);
        return true;
    }
    const uint32_t rights = remote_rights | (type_2 ? RDMA_RO_ACCESS_ZERO_BASED : 0);
    const uint32_t needed =
        RDMA_RO_ACCESS_BIND | ((map.access & remote_changes) != 0 ? RDMA_RO_ACCESS_LOCAL_WRITE : 0);
    // Programs often pass a region's own access flags. LOCAL_WRITE means nothing for a window.
    const uint32_t access = map.access & ~uint32_t{RDMA_RO_ACCESS_LOCAL_WRITE};
    if ((access & ~rights) != 0 || (type_2 && (window->valid || map.length == 0)) ||
        !resolve(user, map.region_key, map.address, map.length, needed)) {
        return false;
    }
    make_invalid(*window);
    window->valid = true;
    window->tag = tag_of(map.key);
    window->access = access;
    window->address = (access & RDMA_RO_ACCESS_ZERO_BASED) != 0 ? 0 : map.address;
    window->length = map.length;
    window->region = number_of(map.region_key);
    window->region_address = map.address;
    window->qpn = user.qpn;
    ++table_[window->region].bound_windows;
    return true;
}

bool Keys::invalidate(KeyUser user, uint32_t key) {
    Key* found = find(user, key);
    if (found == nullptr ||
        (found->kind != RDMA_RO_KEY_FAST && found->kind != RDMA_RO_KEY_WINDOW_2)) {
        return false;
    }
    if (!found->valid) {
        return true;
    }
    if (found->tag != tag_of(key) || found->bound_windows > 0 ||
        (found->is_window() && found->qpn != user.qpn)) {
        return false;
    }
    make_invalid(*found);
    return true;
}

} // namespace rdma_ro::objects
