// SPDX-License-Identifier: GPL-2.0-or-later
// Types that every part of the core uses.
#pragma once

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstdint>
#include <limits>
#include <span>

#include "abi/commands.h"
#include "abi/queues.h"
#include "abi/registers.h"

namespace rdma_ro {

static_assert(std::endian::native == std::endian::little, "ABI fields are read in place");

namespace migration {
class Serializer; // a friend of each class whose state must travel
}

// Nanoseconds on the guest's clock.
using Time = uint64_t;
constexpr Time microsecond = 1000;
constexpr Time millisecond = 1000 * microsecond;
constexpr Time never = std::numeric_limits<Time>::max();

using Bytes = std::span<const uint8_t>;
using Buffer = std::span<uint8_t>;

constexpr uint64_t page_size = RDMA_RO_PAGE_SIZE;

// QP 1, the general services interface (GSI). It carries the connection manager's datagrams.
constexpr uint32_t gsi_qpn = 1;

template <typename T>
Bytes bytes_of(const T& value) {
    return {reinterpret_cast<const uint8_t*>(&value), sizeof value};
}

template <typename T>
Buffer buffer_of(T& value) {
    return {reinterpret_cast<uint8_t*>(&value), sizeof value};
}

inline bool all_zero(Bytes bytes) {
    return std::ranges::all_of(bytes, [](uint8_t byte) { return byte == 0; });
}

// How long some bytes take at a rate in Mb/s.
constexpr Time transmission_time(size_t bytes, double mbps) {
    return static_cast<Time>(static_cast<double>(bytes * 8 * microsecond) / mbps);
}

// How many aligned blocks of a given size a range touches.
constexpr uint64_t blocks_spanned(uint64_t address, uint64_t length, uint64_t block) {
    return length == 0 ? 0 : (address % block + length + block - 1) / block;
}

} // namespace rdma_ro
