// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cstdint>

namespace rdma_ro {

// A well-spread function of both numbers: SplitMix64's finaliser, applied to each in turn.
constexpr uint64_t mix(uint64_t first, uint64_t second) {
    const auto scramble = [](uint64_t x) {
        x += 0x9e3779b97f4a7c15;
        x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
        x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
        return x ^ (x >> 31);
    };
    return scramble(scramble(first) ^ second);
}

// Pseudo-random numbers for the choices about one thing, such as a message or a packet. Each thing
// has its own generator, seeded from the run's seed and from which thing it is. So the choices do
// not depend on what else has happened, or when.
class Random {
public:
    explicit Random(uint64_t seed) : seed_(seed) {}

    uint64_t next() { return mix(seed_, drawn_++); }
    uint64_t below(uint64_t limit) { return next() % limit; }
    bool chance(double probability) {
        return static_cast<double>(next() >> 11) * 0x1p-53 < probability;
    }

private:
    uint64_t seed_;
    uint64_t drawn_ = 0;
};

} // namespace rdma_ro
