// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <initializer_list>
#include <stdexcept>

#include "wire/cursor.h"

namespace rdma_ro::fuzz {

// The code under test broke a promise that no sanitizer checks.
struct Defect : std::logic_error {
    using logic_error::logic_error;
};

// A fuzzer's bytes, as a series of choices. Past their end every choice is the first.
class Input {
public:
    explicit Input(Bytes bytes) : reader_(bytes) {}

    bool ended() const { return reader_.rest().empty(); }
    Bytes bytes(size_t most) { return reader_.take(below(most + 1)); }

    template <typename T>
    T any() {
        return reader_.get<T>();
    }

    uint32_t below(size_t limit) {
        return static_cast<uint32_t>(reader_.get<uint32_t>(limit > 256 ? 3 : 1) % limit);
    }
    bool one_in(size_t n) { return below(n) == n - 1; }

    template <typename T>
    T pick(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }

    // Random bytes would seldom get past the first check, so a sound thing is damaged a little.
    void damage(Buffer thing) {
        while (!thing.empty() && one_in(2)) {
            const Buffer rest = thing.subspan(below(thing.size()));
            const size_t size = std::min(rest.size(), pick<size_t>({1, 1, 2, 4, 8}));
            if (one_in(2)) {
                std::ranges::copy(reader_.take(size), rest.begin());
            } else if (size == 1) {
                rest[0] = static_cast<uint8_t>(rest[0] + pick({1, -1}));
            } else {
                std::ranges::fill(rest.first(size), pick<uint8_t>({0, 0xff}));
            }
        }
    }

private:
    wire::Reader reader_;
};

} // namespace rdma_ro::fuzz
