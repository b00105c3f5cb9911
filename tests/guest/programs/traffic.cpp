// SPDX-License-Identifier: GPL-2.0-or-later
// Checked RC traffic for as long as it is wanted: until the client finds the file /run/stop.
#include "common/program.h"
#include "expect.h"

#include <unistd.h>

using namespace verbs;

namespace {

constexpr size_t most_words = 16384;
// Eight tries of 2.1 s each, so the connection survives an outage of 17 seconds.
constexpr QueuePairOptions patient{.timeout = 19};
unsigned pause_ms = 0;

size_t words_in(uint64_t round) {
    return 100 + round * 7919 % (most_words - 100);
}

uint64_t* words_of(const Region& region) {
    return reinterpret_cast<uint64_t*>(region.bytes().data());
}

void check(const Region& region, uint64_t round) {
    for (size_t i = 0; i < words_in(round); ++i) {
        expect_equal("a word", words_of(region)[i], round << 32 | i);
    }
    if (round % 4 == 0) {
        fmt::print("round {} is right\n", round);
    }
}

void serve(const Side& side) {
    const Region data(side.domain, most_words * 8, relaxed), counter(side.domain, 8);
    Connection link(side, patient);
    link.qp.post_receive();
    side.peer.exchange(data.remote());
    side.peer.exchange(counter.remote());
    for (uint64_t round = 0; link.receives.wait().imm_data == 0; ++round) {
        check(data, round);
        link.qp.post_receive();
        link.qp.post({});
        link.sends.wait();
    }
    side.peer.barrier();
}

void drive(const Side& side) {
    const Region source(side.domain, most_words * 8), copy(side.domain, most_words * 8, relaxed);
    Connection link(side, patient);
    const Remote data = side.peer.exchange(Remote{}), counter = side.peer.exchange(Remote{});
    const auto run = [&](const Request& request) {
        link.qp.post(request);
        link.sends.wait();
    };
    for (uint64_t round = 0; access("/run/stop", F_OK) != 0; ++round) {
        const size_t words = words_in(round);
        for (size_t i = 0; i < words; ++i) {
            words_of(source)[i] = round << 32 | i;
        }
        run({.opcode = IBV_WR_RDMA_WRITE, .local = {source.part(0, 8 * words)}, .remote = data});
        usleep(1000 * pause_ms);
        link.qp.post_receive();
        run({.opcode = IBV_WR_SEND_WITH_IMM});
        link.receives.wait();

        run({.opcode = IBV_WR_RDMA_READ, .local = {copy.part(0, 8 * words)}, .remote = data});
        check(copy, round);
        run({IBV_WR_ATOMIC_FETCH_AND_ADD, {copy.part(0, 8)}, counter, IBV_SEND_SIGNALED, 0, 1});
        expect_equal("the count of atomics", words_of(copy)[0], round);
    }
    run({.opcode = IBV_WR_SEND_WITH_IMM, .immediate = 1});
    side.peer.barrier();
}

} // namespace

int main(int argc, char** argv) {
    return run(argc, argv, "Checked traffic, until the client finds the file /run/stop.",
               [](const Side& side) { side.is_server ? serve(side) : drive(side); },
               {{"--pause-ms", "Pause after each WRITE, so that it stays held", &pause_ms, 1000}});
}
