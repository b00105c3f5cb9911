// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace rdma_ro::sim {

// A test's own choices. The standard distributions differ between libraries, so none is used.
class Chance {
public:
    explicit Chance(uint64_t seed) : random_(seed) {}

    uint64_t below(uint64_t limit) { return random_() % limit; }
    bool one_in(uint64_t n) { return below(n) == 0; }

    template <typename T>
    T pick(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }

private:
    std::mt19937_64 random_;
};

} // namespace rdma_ro::sim
