// SPDX-License-Identifier: GPL-2.0-or-later
// Requests whose results depend on their order: atomics, and the fence.
#include "cases.h"

using namespace verbs;

namespace {

constexpr size_t scratch_size = 64 * 1024;

Bytes bytes_of(const uint64_t& word) {
    return {reinterpret_cast<const uint8_t*>(&word), sizeof word};
}

struct Atomic {
    ibv_wr_opcode opcode;
    uint64_t compare_add;
    uint64_t swap;

    uint64_t applied_to(uint64_t word) const {
        if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
            return word + compare_add;
        }
        return word == compare_add ? swap : word;
    }
};

constexpr uint64_t first_word = 0x01020304'fffffffe;
constexpr Atomic atomics[] = {
    {IBV_WR_ATOMIC_FETCH_AND_ADD, 0},
    {IBV_WR_ATOMIC_FETCH_AND_ADD, 3},                     // carries into the upper half
    {IBV_WR_ATOMIC_CMP_AND_SWP, 0x01020304'00000001, 11}, // only the lower half matches
    {IBV_WR_ATOMIC_CMP_AND_SWP, 0x01020305'00000002, 12}, // only the upper half matches
    {IBV_WR_ATOMIC_CMP_AND_SWP, 0x01020305'00000001, 0xfedcba98'76543210},
    {IBV_WR_ATOMIC_FETCH_AND_ADD, 0x80000000'00000001}, // overflows
    {IBV_WR_ATOMIC_FETCH_AND_ADD, UINT64_MAX},
};
// More than may be in flight at once.
constexpr size_t atomic_count = 6 * std::size(atomics);
const Pieces word_place{{4096 - 8, 8}};

const Atomic& atomic(size_t index) {
    return atomics[index % std::size(atomics)];
}

uint64_t word_before(size_t index) {
    uint64_t word = first_word;
    for (size_t earlier = 0; earlier < index; ++earlier) {
        word = atomic(earlier).applied_to(word);
    }
    return word;
}

Pieces result_place(size_t index) {
    return {{(index + 1) * (Arena::guard + 8), 8}};
}

void request_atomics(const Turn& turn, Connection& link) {
    for (size_t index = 0; index < atomic_count; ++index) {
        link.qp.post({.opcode = atomic(index).opcode,
                      .local = turn.arena.entries(result_place(index)),
                      .remote = turn.other_arena + word_place[0].offset,
                      .compare_add = atomic(index).compare_add,
                      .swap = atomic(index).swap});
    }
    for (size_t index = 0; index < atomic_count; ++index) {
        const bool adds = atomic(index).opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
        expect_equal("the opcode", link.sends.wait().opcode,
                     adds ? IBV_WC_FETCH_ADD : IBV_WC_COMP_SWAP);
        turn.arena.verify(result_place(index), bytes_of(word_before(index)));
    }
    link.qp.post({.opcode = IBV_WR_SEND});
    link.sends.wait();
}

// Several packets each, and one of them over a page boundary.
constexpr size_t fenced_size = 9001;
const Pieces first_place{{1001, fenced_size}};
const Pieces second_place{{20002, fenced_size}};
const Bytes old_message = payload(1, fenced_size);
const Bytes new_message = payload(2, fenced_size);

// Without its fence, the WRITE could change what the first READ returns, and the SEND could carry
// what its buffer held before the second.
void request_fenced(const Turn& turn, Connection& link) {
    const auto first = turn.arena.entries(first_place);
    const auto second = turn.arena.entries(second_place);
    const Remote target = turn.other_arena + first_place[0].offset;
    constexpr unsigned fenced = IBV_SEND_FENCE | IBV_SEND_SIGNALED;

    turn.arena.store(second_place, new_message);
    link.qp.post({.opcode = IBV_WR_RDMA_READ, .local = first, .remote = target, .flags = 0});
    link.qp.post({.opcode = IBV_WR_RDMA_WRITE, .local = second, .remote = target, .flags = fenced});
    link.sends.wait();
    turn.arena.verify(first_place, old_message);

    link.qp.post({.opcode = IBV_WR_RDMA_READ, .local = first, .remote = target, .flags = 0});
    link.qp.post({.opcode = IBV_WR_SEND, .local = first, .flags = fenced});
    link.sends.wait();
    turn.arena.verify(first_place, new_message);
}

} // namespace

size_t check_atomics(const Turn& turn) {
    turn.arena.clear(scratch_size, turn.is_requester);
    if (!turn.is_requester) {
        turn.arena.store(word_place, bytes_of(first_word));
    }
    Connection link(turn.side);
    if (turn.is_requester) {
        request_atomics(turn, link);
    } else {
        link.qp.post_receive();
        link.receives.wait();
        turn.arena.verify(word_place, bytes_of(word_before(atomic_count)));
    }
    turn.side.peer.barrier();
    turn.arena.verify_the_rest();
    return atomic_count;
}

size_t check_fences(const Turn& turn) {
    turn.arena.clear(scratch_size, turn.is_requester);
    if (!turn.is_requester) {
        turn.arena.store(first_place, old_message);
    }
    Connection link(turn.side);
    if (turn.is_requester) {
        request_fenced(turn, link);
    } else {
        link.qp.post_receive(turn.arena.entries(second_place));
        link.receives.wait();
        turn.arena.verify(first_place, new_message);
        turn.arena.verify(second_place, new_message);
    }
    turn.side.peer.barrier();
    turn.arena.verify_the_rest();
    return 2;
}
