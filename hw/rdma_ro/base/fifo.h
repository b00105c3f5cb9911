// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cassert>
#include <cstddef>
#include <utility>
#include <vector>

namespace rdma_ro {

// A queue with indexing. Unlike std::deque it holds next to no memory while empty, which matters
// because each of many thousand queue pairs has several.
template <typename T>
class Fifo {
public:
    bool empty() const { return size_ == 0; }
    size_t size() const { return size_; }
    T& operator[](size_t index) { return slots_[slot_of(index)]; }
    const T& operator[](size_t index) const { return slots_[slot_of(index)]; }
    T& front() { return (*this)[0]; }
    T& back() { return (*this)[size_ - 1]; }

    T& push(T value) {
        if (size_ == slots_.size()) {
            grow();
        }
        ++size_;
        return back() = std::move(value);
    }

    T pop() {
        T value = std::move(front());
        ++head_;
        if (--size_ == 0 && slots_.size() > kept_slots) {
            *this = {};
        }
        return value;
    }

    void drop_back() {
        back() = {};
        --size_;
    }

private:
    static constexpr size_t kept_slots = 4;

    size_t slot_of(size_t index) const {
        assert(index < size_);
        return (head_ + index) & (slots_.size() - 1);
    }

    void grow() {
        std::vector<T> larger(slots_.empty() ? 1 : 2 * slots_.size());
        for (size_t i = 0; i < size_; ++i) {
            larger[i] = std::move((*this)[i]);
        }
        slots_ = std::move(larger);
        head_ = 0;
    }

    std::vector<T> slots_;
    size_t head_ = 0;
    size_t size_ = 0;
};

} // namespace rdma_ro
