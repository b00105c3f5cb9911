// SPDX-License-Identifier: GPL-2.0-or-later
// Mistake: writing a flag after the data, both into relaxed regions. The flag can overtake the
// data, and IBV_SEND_FENCE does not stop it.
// Fix: keep the flag in a strict region. A write to it lands after all earlier writes.
#include "example.h"

using namespace verbs;

namespace {

void server(const Side& side, bool fixed) {
    const Region buffer(side.domain, message_size, relaxed);
    const Region flag(side.domain, 1, fixed ? strict : relaxed);
    const Connection link(side);
    side.peer.exchange(buffer.remote());
    side.peer.exchange(flag.remote());

    for (uint8_t value = 1; value <= messages; ++value) {
        side.peer.barrier();
        spin_until("the flag", [&] { return flag.load(0) == value; });

        const volatile uint8_t* payload = contents(buffer);
        size_t wrong = 0;
        for (size_t i = 0; i < message_size; ++i) {
            const uint8_t byte = payload[i];
            wrong += byte != value;
        }
        if (wrong > 0) {
            fail("the flag had arrived, but {} bytes of the data had not", wrong);
        }
    }
    side.peer.barrier();
}

void client(const Side& side, bool /*fixed*/) {
    const Region source(side.domain, message_size);
    Connection link(side);
    const Remote target = side.peer.exchange(Remote{});
    const Remote flag = side.peer.exchange(Remote{});

    for (uint8_t value = 1; value <= messages; ++value) {
        fill(source, value);
        side.peer.barrier();
        link.qp.post({.opcode = IBV_WR_RDMA_WRITE, .local = {source.whole()}, .remote = target});
        link.qp.post({.opcode = IBV_WR_RDMA_WRITE,
                      .local = {source.part(0, 1)},
                      .remote = flag,
                      .flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE});
        link.sends.wait();
        link.sends.wait();
    }
    side.peer.barrier();
}

} // namespace

int main(int argc, char** argv) {
    return run_example<server, client>(argc, argv,
                                       "Polling a flag that is written after the data.");
}
