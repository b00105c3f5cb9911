// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "device.h"

#include <cstdlib>
#include <span>

namespace verbs {

// An address and an rkey in the other side's memory.
struct Remote {
    uint64_t address = 0;
    uint32_t key = 0;

    Remote operator+(size_t offset) const { return {address + offset, key}; }
};

// Access flags for a region, without and with Relaxed Ordering.
constexpr unsigned strict = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                            IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
constexpr unsigned relaxed = strict | IBV_ACCESS_RELAXED_ORDERING;

// A memory region, with its memory. That starts on a page boundary, and is zero at first.
class Region {
public:
    Region(const Domain& domain, size_t size, unsigned access = strict);

    std::span<uint8_t> bytes() const { return {memory_.get(), mr_->length}; }
    ibv_sge part(size_t offset, size_t length) const;
    ibv_sge whole() const { return part(0, mr_->length); }
    Remote remote() const { return {reinterpret_cast<uintptr_t>(mr_->addr), mr_->rkey}; }

    // Reads a byte that the adapter may be writing. Neither the compiler nor the CPU moves a
    // later read ahead of it.
    uint8_t load(size_t offset) const {
        return __atomic_load_n(&bytes()[offset], __ATOMIC_ACQUIRE);
    }

private:
    Handle<uint8_t, free> memory_;
    Handle<ibv_mr, ibv_dereg_mr> mr_;
};

} // namespace verbs
