// SPDX-License-Identifier: GPL-2.0-or-later
// Moves payload between packets and the memory that keys describe.
#pragma once

#include "objects/adapter.h"

namespace rdma_ro::transport {

using Sges = std::span<const rdma_ro_sge>;

bool read_extent(pcie::Engine& pcie, const objects::Extent& extent, Buffer into,
                 pcie::ReadFor user);
void write_extent(pcie::Engine& pcie, const objects::Extent& extent, Bytes bytes,
                  const pcie::MessageTiming& timing, pcie::Part part);

// A WQE's scatter/gather entries (SGEs), as one run of bytes. The lkeys are checked at each use.
class ScatterList {
public:
    ScatterList(objects::Adapter& adapter, objects::KeyUser user, Sges sges)
        : adapter_(adapter), user_(user), sges_(sges) {}

    uint64_t size() const;
    bool allows(uint32_t access) const;
    // Both return false if a key refuses. The range must lie within size().
    bool read(uint64_t offset, Buffer into) const;
    bool write(uint64_t offset, Bytes bytes, const pcie::MessageTiming& timing,
               pcie::Part part) const;

private:
    template <typename Visit>
    bool for_each_extent(uint64_t offset, size_t length, uint32_t access, Visit visit) const;

    objects::Adapter& adapter_;
    objects::KeyUser user_;
    Sges sges_;
};

} // namespace rdma_ro::transport
