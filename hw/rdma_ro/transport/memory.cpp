// SPDX-License-Identifier: GPL-2.0-or-later
#include "transport/memory.h"

namespace rdma_ro::transport {

using namespace objects;

namespace {

pcie::Part part_of(pcie::Part whole, size_t whole_size, size_t offset, size_t size) {
    return {whole.first && offset == 0, whole.last && offset + size == whole_size, whole.immediate};
}

} // namespace

bool read_extent(pcie::Engine& pcie, const Extent& extent, Buffer into, pcie::ReadFor user) {
    return extent.for_each_page(into.size(), [&](uint64_t address, size_t offset, size_t size) {
        return pcie.read(address, into.subspan(offset, size), user);
    });
}

void write_extent(pcie::Engine& pcie, const Extent& extent, Bytes bytes,
                  const pcie::MessageTiming& timing, pcie::Part part) {
    extent.for_each_page(bytes.size(), [&](uint64_t address, size_t offset, size_t size) {
        pcie.write_payload(address, bytes.subspan(offset, size), extent.target(offset), timing,
                           part_of(part, bytes.size(), offset, size));
        return true;
    });
}

template <typename Visit>
bool ScatterList::for_each_extent(uint64_t offset, size_t length, uint32_t access,
                                  Visit visit) const {
    size_t done = 0;
    for (const rdma_ro_sge& sge : sges_) {
        if (done == length) {
            break;
        }
        if (offset >= sge.length) {
            offset -= sge.length;
            continue;
        }
        const size_t size = std::min(length - done, sge.length - offset);
        const auto extent =
            adapter_.keys.resolve(user_, sge.key, sge.address + offset, size, access);
        if (!extent || !visit(*extent, done, size)) {
            return false;
        }
        done += size;
        offset = 0;
    }
    return true;
}

uint64_t ScatterList::size() const {
    uint64_t total = 0;
    for (const rdma_ro_sge& sge : sges_) {
        total += sge.length;
    }
    return total;
}

bool ScatterList::allows(uint32_t access) const {
    return for_each_extent(0, size(), access, [](auto&&...) { return true; });
}

bool ScatterList::read(uint64_t offset, Buffer into) const {
    return for_each_extent(offset, into.size(), 0, [&](const auto& extent, size_t at, size_t size) {
        return read_extent(adapter_.pcie, extent, into.subspan(at, size), pcie::ReadFor::post);
    });
}

bool ScatterList::write(uint64_t offset, Bytes bytes, const pcie::MessageTiming& timing,
                        pcie::Part part) const {
    return for_each_extent(offset, bytes.size(), RDMA_RO_ACCESS_LOCAL_WRITE,
                           [&](const auto& extent, size_t at, size_t size) {
                               write_extent(adapter_.pcie, extent, bytes.subspan(at, size), timing,
                                            part_of(part, bytes.size(), at, size));
                               return true;
                           });
}

} // namespace rdma_ro::transport
