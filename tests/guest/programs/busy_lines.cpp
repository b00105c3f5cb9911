// SPDX-License-Identifier: GPL-2.0-or-later
// The server's CPU counts up in a cache line without a pause, word after word. The client READs
// it, and each copy must be as it was at one moment.
#include "common/program.h"
#include "expect.h"

using namespace verbs;

namespace {

constexpr size_t words_per_line = 8;
constexpr size_t line_size = words_per_line * sizeof(uint64_t);
constexpr size_t reads_at_once = 16;
constexpr unsigned wanted_mid_update = 20000;

volatile uint64_t* words_of(const Region& region) {
    return reinterpret_cast<uint64_t*>(region.bytes().data());
}

void count_until_stopped(const Region& line, const Region& stop) {
    volatile uint64_t* const words = words_of(line);
    for (uint64_t count = 1; stop.load(0) == 0; ++count) {
        for (size_t index = 0; index < words_per_line; ++index) {
            words[index] = count;
        }
    }
}

// A snapshot of the line is either N in all words, or N+1 in the first few and N in the rest.
// Returns whether it is the second kind, which was taken in the middle of an update.
bool check_line(const volatile uint64_t* words) {
    for (size_t index = 1; index < words_per_line; ++index) {
        if (words[index] > words[index - 1] || words[0] - words[index] > 1) {
            fail("a line is torn: it starts with {}, and word {} is {}", +words[0], index,
                 +words[index]);
        }
    }
    return words[0] != words[words_per_line - 1];
}

void take_part(const Side& side) {
    const Region lines(side.domain, reads_at_once * line_size), stop(side.domain, 1);
    Connection link(side);
    const Remote their_line = side.peer.exchange(lines.remote());
    const Remote their_stop = side.peer.exchange(stop.remote());
    if (side.is_server) {
        count_until_stopped(lines, stop);
        side.peer.barrier();
        return;
    }
    for (unsigned mid_update = 0; mid_update < wanted_mid_update;) {
        for (size_t n = 0; n < reads_at_once; ++n) {
            link.qp.post({.opcode = IBV_WR_RDMA_READ,
                          .local = {lines.part(n * line_size, line_size)},
                          .remote = their_line});
        }
        for (size_t n = 0; n < reads_at_once; ++n) {
            link.sends.wait();
            mid_update += check_line(words_of(lines) + n * words_per_line) ? 1 : 0;
        }
    }
    stop.bytes()[0] = 1;
    link.qp.post({.opcode = IBV_WR_RDMA_WRITE, .local = {stop.whole()}, .remote = their_stop});
    link.sends.wait();
    side.peer.barrier();
}

} // namespace

int main(int argc, char** argv) {
    return run(argc, argv, "READs a cache line that the other side keeps writing.", take_part);
}
