// SPDX-License-Identifier: GPL-2.0-or-later
// Both sides run the same code in step: one as the requester, the other as the responder.
#pragma once

#include "arena.h"
#include "expect.h"

struct Role {
    const verbs::Side& side;
    bool is_requester;
};

struct Turn : Role {
    Arena& arena;
    verbs::Remote other_arena;
};

// Each returns how many cases it checked, and throws at the first that fails.
size_t check_transfers(const Turn& turn, verbs::QueuePairOptions options,
                       const std::vector<size_t>& sizes, const std::vector<ibv_wr_opcode>& opcodes,
                       unsigned seed);
size_t check_atomics(const Turn& turn);
size_t check_fences(const Turn& turn);
size_t check_errors(const Role& role);
