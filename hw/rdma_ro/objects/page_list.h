// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <utility>
#include <vector>

#include "pcie/engine.h"

namespace rdma_ro::objects {

// The bus addresses of the pages of a region or a ring. The device keeps its own copy, since a DMA
// read of the guest's list for each access would land every held write (rule 6).
class PageList {
public:
    PageList() = default;
    PageList(PageList&& other) noexcept { *this = std::move(other); }
    PageList& operator=(PageList&& other) noexcept {
        std::swap(pages_, other.pages_);
        std::swap(total_, other.total_);
        return *this;
    }
    ~PageList() {
        if (total_ != nullptr) {
            *total_ -= pages_.size();
        }
    }

    // Reads the list from the guest. The pages count towards `total`, which may not exceed
    // RDMA_RO_MAX_PAGES, until the list is destroyed.
    rdma_ro_result load(pcie::Engine& pcie, const rdma_ro_pages& source, size_t& total);

    size_t size() const { return pages_.size(); }
    uint64_t bus_address(uint64_t offset) const {
        assert(offset / page_size < pages_.size());
        return pages_[offset / page_size] + offset % page_size;
    }

private:
    friend class migration::Serializer;

    bool adopt(std::vector<uint64_t> pages, size_t& total);

    std::vector<uint64_t> pages_;
    size_t* total_ = nullptr;
};

// A circular array of entries in guest memory. No entry crosses a page. Indexes run freely, and are
// taken modulo the depth, which is a power of two.
struct Ring {
    struct Shape {
        uint32_t max_depth;
        uint32_t min_stride;
        uint32_t max_stride;

        bool fits(uint32_t entries, uint32_t entry_size, size_t page_count) const;
    };

    PageList pages;
    uint32_t depth = 0;
    uint32_t stride = 0;

    rdma_ro_result load(pcie::Engine& pcie, const rdma_ro_ring& source, Shape shape, size_t& total);

    uint64_t address(uint32_t index) const {
        return pages.bus_address(uint64_t{index & (depth - 1)} * stride);
    }
};

// A ring that the guest fills and the device reads.
struct WorkRing : Ring {
    uint32_t posted = 0;  // the producer index, from the guest's doorbell
    uint32_t fetched = 0; // the index of the next entry to read

    uint32_t waiting() const { return posted - fetched; }
    void post(Environment& environment, uint32_t producer_index);
};

// A ring that the device fills and the guest reads.
struct ResultRing : Ring {
    uint32_t produced = 0; // the index of the next entry to write
    uint32_t consumed = 0; // the consumer index, from the guest's doorbell

    uint32_t unread() const { return produced - consumed; }
    void consume(Environment& environment, uint32_t consumer_index);

    template <typename Entry>
    void produce(pcie::Engine& pcie, Entry entry, bool send_completion = false) {
        assert(unread() < depth);
        entry.mark = RDMA_RO_MARK(produced);
        pcie.write_control(address(produced++), bytes_of(entry), send_completion);
    }
};

} // namespace rdma_ro::objects
