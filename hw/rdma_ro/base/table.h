// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cassert>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace rdma_ro {

// Objects by the numbers that the driver gave them.
template <typename T, uint32_t Size, uint32_t First = 0>
class Table {
public:
    static bool in_range(uint32_t number) { return number >= First && number < Size; }

    T* find(uint32_t number) const {
        return number < slots_.size() ? slots_[number].get() : nullptr;
    }

    // For a number that a live object refers to.
    T& operator[](uint32_t number) const {
        assert(find(number) != nullptr);
        return *slots_[number];
    }

    T& add(uint32_t number, T object) {
        assert(in_range(number) && find(number) == nullptr);
        if (number >= slots_.size()) {
            slots_.resize(number + 1);
        }
        slots_[number] = std::make_unique<T>(std::move(object));
        return *slots_[number];
    }

    std::optional<uint32_t> next_from(uint32_t number) const {
        while (number < slots_.size() && !slots_[number]) {
            ++number;
        }
        return number < slots_.size() ? std::optional(number) : std::nullopt;
    }

    void remove(uint32_t number) { slots_[number].reset(); }

    template <typename Visit>
    void for_each(Visit visit) const {
        for (const auto& slot : slots_) {
            if (slot) {
                visit(*slot);
            }
        }
    }

private:
    std::vector<std::unique_ptr<T>> slots_;
};

} // namespace rdma_ro
