// SPDX-License-Identifier: GPL-2.0-or-later
#include "verbs/page_list.h"

namespace rdma_ro::verbs {

rdma_ro_result PageList::load(pcie::Engine& pcie, const rdma_ro_pages& source, size_t& total) {
    if (source.reserved != 0) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    if (source.count > RDMA_RO_MAX_PAGES - total) {
        return RDMA_RO_ERR_LIMIT;
    }
    std::vector<uint64_t> pages(source.count);
    uint64_t chunk = source.first_chunk;
    for (std::span rest(pages); !rest.empty();) {
        const std::span part = rest.first(std::min<size_t>(rest.size(), RDMA_RO_CHUNK_PAGES));
        rest = rest.subspan(part.size());
        if (!pcie.read(chunk, {reinterpret_cast<uint8_t*>(part.data()), part.size_bytes()}) ||
            (!rest.empty() && !pcie.read(chunk + part.size_bytes(), buffer_of(chunk)))) {
            return RDMA_RO_ERR_DMA;
        }
    }
    if (std::ranges::any_of(pages, [](uint64_t page) { return page % page_size != 0; })) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    *this = {};
    pages_ = std::move(pages);
    total_ = &total;
    total += pages_.size();
    return RDMA_RO_OK;
}

rdma_ro_result Ring::load(pcie::Engine& pcie, const rdma_ro_ring& source, Shape shape,
                          size_t& total) {
    if (source.depth > shape.max_depth) {
        return RDMA_RO_ERR_LIMIT;
    }
    if (!std::has_single_bit(source.depth) || !std::has_single_bit(source.stride) ||
        source.stride < shape.min_stride || source.stride > shape.max_stride ||
        source.pages.count !=
            blocks_spanned(0, uint64_t{source.depth} * source.stride, page_size)) {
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

} // namespace rdma_ro::verbs
