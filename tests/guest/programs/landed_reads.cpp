// SPDX-License-Identifier: GPL-2.0-or-later
// For the benchmarks: the server reads 1 GiB, each part after its completion, and prints the
// seconds that the reading alone took.
#include "common/program.h"

#include <algorithm>
#include <chrono>
#include <numeric>

using namespace verbs;

namespace {

constexpr size_t size = 4 << 20;
constexpr uint64_t messages = 256;

void take_part(const Side& side) {
    const Region buffer(side.domain, size, relaxed);
    const std::span words(reinterpret_cast<uint64_t*>(buffer.bytes().data()),
                          size / sizeof(uint64_t));
    Connection link(side);
    const Remote target = side.peer.exchange(buffer.remote());
    std::chrono::duration<double> reading{};
    for (uint64_t message = 1; message <= messages; ++message) {
        if (side.is_server) {
            link.qp.post_receive();
            side.peer.barrier();
            link.receives.wait();
            const auto start = std::chrono::steady_clock::now();
            if (std::reduce(words.begin(), words.end()) != message * words.size()) {
                fail("message {} is wrong", message);
            }
            reading += std::chrono::steady_clock::now() - start;
        } else {
            side.peer.barrier();
            std::ranges::fill(words, message);
            link.qp.post({.opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
                          .local = {buffer.whole()},
                          .remote = target});
            link.sends.wait();
        }
    }
    side.peer.barrier();
    if (side.is_server) {
        fmt::print("{}\n", reading.count());
    }
}

} // namespace

int main(int argc, char** argv) {
    return run(argc, argv, "Times the reading of data that has landed.", take_part);
}
