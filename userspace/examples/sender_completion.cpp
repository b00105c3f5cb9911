// SPDX-License-Identifier: GPL-2.0-or-later
// Mistake: taking a WRITE's completion to mean that the other side's CPU can see the data. It means
// only that the other adapter has received it. A strict region makes the bug rarer, but it remains.
// Fix: READ from that adapter before you tell the other side. A READ cannot pass the WRITE, so when
// it completes, the data is in memory.
#include "example.h"

using namespace verbs;

namespace {

void server(const Side& side, bool /*fixed*/) {
    const Region buffer(side.domain, message_size, relaxed);
    Connection link(side);
    side.peer.exchange(buffer.remote());

    for (uint8_t value = 1; value <= messages; ++value) {
        side.peer.barrier(); // the buffer is free
        side.peer.barrier(); // over TCP, the client says that it has written

        const volatile uint8_t* payload = contents(buffer);
        size_t wrong = 0;
        for (size_t i = 0; i < message_size; ++i) {
            const uint8_t byte = payload[i];
            wrong += byte != value;
        }
        if (wrong > 0) {
            fail("the WRITE had completed at the sender, but {} bytes had not landed", wrong);
        }
    }
    side.peer.barrier();
}

void client(const Side& side, bool fixed) {
    const Region source(side.domain, message_size);
    Connection link(side);
    const Remote target = side.peer.exchange(Remote{});

    for (uint8_t value = 1; value <= messages; ++value) {
        fill(source, value);
        side.peer.barrier();
        link.qp.post({.opcode = IBV_WR_RDMA_WRITE, .local = {source.whole()}, .remote = target});
        link.sends.spin();
        if (fixed) {
            link.qp.post(
                {.opcode = IBV_WR_RDMA_READ, .local = {source.part(0, 1)}, .remote = target});
            link.sends.wait();
        }
        side.peer.barrier();
    }
    side.peer.barrier();
}

} // namespace

int main(int argc, char** argv) {
    return run_example<server, client>(argc, argv,
                                       "Taking the sender's completion for remote visibility.");
}
