// SPDX-License-Identifier: GPL-2.0-or-later
// Mistake: polling the last byte of a message. In a relaxed region it can land before the rest.
// Fix: WRITE with immediate, and wait for the receive completion.
#include "example.h"

using namespace verbs;

namespace {

void server(const Side& side, bool fixed) {
    const Region buffer(side.domain, message_size, relaxed);
    Connection link(side);
    side.peer.exchange(buffer.remote());

    for (uint8_t value = 1; value <= messages; ++value) {
        if (fixed) {
            link.qp.post_receive();
            side.peer.barrier();
            link.receives.wait();
        } else {
            side.peer.barrier();
            spin_until("the last byte", [&] { return buffer.load(message_size - 1) == value; });
        }

        const volatile uint8_t* payload = contents(buffer);
        size_t wrong = 0;
        for (size_t i = 0; i < message_size; ++i) {
            const uint8_t byte = payload[i];
            wrong += byte != value;
        }
        if (wrong > 0) {
            fail("the last byte had arrived, but {} bytes before it had not", wrong);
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
        link.qp.post({.opcode = fixed ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE,
                      .local = {source.whole()},
                      .remote = target});
        link.sends.wait();
    }
    side.peer.barrier();
}

} // namespace

int main(int argc, char** argv) {
    return run_example<server, client>(argc, argv, "Polling the last byte of a message.");
}
