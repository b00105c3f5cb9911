// SPDX-License-Identifier: GPL-2.0-or-later
#include "region.h"

#include <cstring>
#include <unistd.h>

namespace verbs {
namespace {

// Whole pages, so that a region shares none with other data.
uint8_t* zeroed_pages(size_t size) {
    const size_t page = getpagesize();
    void* pages = aligned_alloc(page, (size + page - 1) / page * page);
    return pages != nullptr ? static_cast<uint8_t*>(memset(pages, 0, size)) : nullptr;
}

} // namespace

Region::Region(const Domain& domain, size_t size, unsigned access)
    : memory_(zeroed_pages(size), "aligned_alloc"),
      mr_(ibv_reg_mr(domain.get(), memory_.get(), size, access), "ibv_reg_mr") {}

ibv_sge Region::part(size_t offset, size_t length) const {
    return {.addr = remote().address + offset,
            .length = static_cast<uint32_t>(length),
            .lkey = mr_->lkey};
}

} // namespace verbs
