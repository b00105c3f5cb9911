// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/program.h"

struct Piece {
    size_t offset;
    size_t length;
};

// A message fills its pieces in order, and may end before they do.
using Pieces = std::vector<Piece>;
using Bytes = std::span<const uint8_t>;

// Registered memory, beside an image of what it should hold.
class Arena {
public:
    // This many bytes on each side of a piece belong to no other piece.
    static constexpr size_t guard = 64;

    Arena(const verbs::Domain& domain, size_t size, unsigned access);

    const verbs::Region& region() const { return region_; }
    std::vector<ibv_sge> entries(const Pieces& pieces) const;

    // Fills the first bytes with a value that no payload has, and that differs between the roles.
    void clear(size_t size, bool is_requester);
    void store(const Pieces& pieces, Bytes message);
    std::vector<uint8_t> load(const Pieces& pieces, size_t length) const;

    // The pieces hold this message, and the rest of them and their guards are as they were.
    void verify(const Pieces& pieces, Bytes message);
    // All that was cleared holds only what was stored or verified.
    void verify_the_rest() const { compare(0, cleared_); }

private:
    void compare(size_t begin, size_t end) const;

    verbs::Region region_;
    std::vector<uint8_t> expected_;
    size_t cleared_ = 0;
};

// Bytes without a pattern, the same on both sides.
Bytes payload(size_t seed, size_t length);
