// SPDX-License-Identifier: GPL-2.0-or-later
#include "objects/page_list.h"

namespace rdma_ro::objects {

rdma_ro_result PageList::load(pcie::Engine& pcie, const rdma_ro_pages& source, size_t& total) {
    if (source.reserved != 0) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    if (source.count > RDMA_RO_MAX_PAGES - total) {
        return RDMA_RO_ERR_LIMIT;
    }
    std::vector<uint64_t> pages;
    pages.reserve(source.count);
    for (uint64_t chunk = source.first_chunk; pages.size() < source.count;) {
        const size_t count = std::min<size_t>(source.count - pages.size(), RDMA_RO_CHUNK_PAGES);
        pages.resize(pages.size() + count);
        const std::span part = std::span(pages).last(count);
        if (!pcie.read(chunk, {reinterpret_cast<uint8_t*>(part.data()), part.size_bytes()}) ||
            (pages.size() < source.count &&
             !pcie.read(chunk + part.size_bytes(), buffer_of(chunk)))) {
            return RDMA_RO_ERR_DMA;
        }
    }
    return adopt(std::move(pages), total) ? RDMA_RO_OK : RDMA_RO_ERR_ARGUMENT;
}

bool PageList::adopt(std::vector<uint64_t> pages, size_t& total) {
    if (std::ranges::any_of(pages, [](uint64_t page) { return page % page_size != 0; })) {
        return false;
    }
    *this = {};
    pages_ = std::move(pages);
    total_ = &total;
    total += pages_.size();
    return true;
}

bool Ring::Shape::fits(uint32_t entries, uint32_t entry_size, size_t page_count) const {
    return std::has_single_bit(entries) && entries <= max_depth &&
           std::has_single_bit(entry_size) && entry_size >= min_stride &&
           entry_size <= max_stride &&
           page_count == blocks_spanned(0, uint64_t{entries} * entry_size, page_size);
}

rdma_ro_result Ring::load(pcie::Engine& pcie, const rdma_ro_ring& source, Shape shape,
                          size_t& total) {
    if (source.depth > shape.max_depth) {
        return RDMA_RO_ERR_LIMIT;
    }
    if (!shape.fits(source.depth, source.stride, source.pages.count)) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    const rdma_ro_result result = pages.load(pcie, source.pages, total);
    if (result == RDMA_RO_OK) {
        depth = source.depth;
        stride = source.stride;
    }
    return result;
}

void WorkRing::post(Environment& environment, uint32_t producer_index) {
    if (producer_index - fetched > depth) {
        environment.guest_error("producer index outside its ring", producer_index);
        return;
    }
    posted = producer_index;
}

void ResultRing::consume(Environment& environment, uint32_t consumer_index) {
    if (consumer_index - consumed > unread()) {
        environment.guest_error("consumer index outside its ring", consumer_index);
        return;
    }
    consumed = consumer_index;
}

} // namespace rdma_ro::objects
