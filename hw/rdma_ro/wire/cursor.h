// SPDX-License-Identifier: GPL-2.0-or-later
// Big-endian fields, in sequence. Both classes take the same calls, so that one function can
// describe a header for reading and for writing.
#pragma once

#include <cstring>
#include <utility>

#include "base/types.h"

namespace rdma_ro::wire {

// Reading past the end gives zeros, and is remembered.
class Reader {
public:
    explicit Reader(Bytes bytes) : rest_(bytes) {}

    Bytes rest() const { return rest_; }
    bool overran() const { return overran_; }

    Bytes take(size_t size) {
        overran_ |= size > rest_.size();
        const Bytes taken = rest_.first(std::min(size, rest_.size()));
        rest_ = rest_.subspan(taken.size());
        return taken;
    }

    template <typename T>
    T get(size_t size = sizeof(T)) {
        uint64_t value = 0;
        if (const Bytes taken = take(size); taken.size() == size) {
            std::memcpy(&value, taken.data(), size);
        }
        return static_cast<T>(__builtin_bswap64(value) >> (64 - 8 * size));
    }

    template <typename T>
    void field(T& value, size_t size = sizeof(T)) {
        value = get<T>(size);
    }

    void reserved(size_t size) { take(size); }
    void bytes(Buffer into) { std::ranges::copy(take(into.size()), into.begin()); }

private:
    Bytes rest_;
    bool overran_ = false;
};

// The caller has made room.
class Writer {
public:
    explicit Writer(uint8_t* start) : next_(start) {}

    uint8_t* position() const { return next_; }

    template <typename T>
    void field(T value, size_t size = sizeof(T)) {
        const uint64_t swapped = __builtin_bswap64(static_cast<uint64_t>(value) << (64 - 8 * size));
        std::memcpy(std::exchange(next_, next_ + size), &swapped, size);
    }

    void reserved(size_t size) { next_ = std::fill_n(next_, size, 0); }
    void bytes(Bytes from) { next_ = std::ranges::copy(from, next_).out; }

private:
    uint8_t* next_;
};

} // namespace rdma_ro::wire
