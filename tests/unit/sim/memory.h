// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "base/types.h"

namespace rdma_ro::sim {

using Data = std::vector<uint8_t>;

// A guest's memory. There is a hole after each page, so an access that runs off one faults.
class Memory {
public:
    uint64_t allocate_page();
    // Empty unless the range lies inside one page.
    Buffer at(uint64_t address, size_t size);
    // The detector's name for a byte. RAM has no holes, so it differs from the bus address.
    std::optional<uint64_t> ram_offset(uint64_t address);

private:
    std::vector<std::unique_ptr<std::array<uint8_t, page_size>>> pages_;
};

// Zeroed pages that software sees as one run of bytes.
class Pages {
public:
    Pages(Memory& memory, size_t size);

    uint64_t bus_address(size_t offset) const {
        return pages_[offset / page_size] + offset % page_size;
    }
    // A list of them, for a command.
    rdma_ro_pages list() const;
    Data read(size_t offset, size_t size) const;
    void write(size_t offset, Bytes bytes) const;

    template <typename T>
    T load(size_t offset) const {
        T value;
        std::ranges::copy(read(offset, sizeof value), buffer_of(value).begin());
        return value;
    }

private:
    Memory* memory_;
    std::vector<uint64_t> pages_;
};

// Bytes that depend on the seed, none of them zero.
Data pattern(size_t size, uint64_t seed);

} // namespace rdma_ro::sim
