// SPDX-License-Identifier: GPL-2.0-or-later
// Mistake: writing the same relaxed memory twice. The second WRITE can land first, and then the
// first one's data stays, even after a completion.
// Fix: post a READ between the two, and fence the second WRITE. The READ makes the first WRITE
// land, and the fence waits for the READ. Waiting for the first WRITE's completion is not enough.
#include "example.h"

using namespace verbs;

namespace {

void server(const Side& side, bool /*fixed*/) {
    const Region buffer(side.domain, message_size, relaxed);
    Connection link(side);
    side.peer.exchange(buffer.remote());

    for (uint8_t value = 1; value <= messages; ++value) {
        link.qp.post_receive();
        side.peer.barrier();
        link.receives.wait();

        const volatile uint8_t* payload = contents(buffer);
        size_t wrong = 0;
        for (size_t i = 0; i < message_size; ++i) {
            const uint8_t byte = payload[i];
            wrong += byte != value;
        }
        if (wrong > 0) {
            fail("after both WRITEs, {} bytes were still those of the first", wrong);
        }
    }
    side.peer.barrier();
}

void client(const Side& side, bool fixed) {
    const Region zeros(side.domain, message_size);
    const Region scratch(side.domain, 1);
    const Region source(side.domain, message_size);
    Connection link(side);
    const Remote target = side.peer.exchange(Remote{});

    for (uint8_t value = 1; value <= messages; ++value) {
        fill(source, value);
        side.peer.barrier();
        link.qp.post(
            {.opcode = IBV_WR_RDMA_WRITE, .local = {zeros.whole()}, .remote = target, .flags = 0});
        if (fixed) {
            link.qp.post({.opcode = IBV_WR_RDMA_READ,
                          .local = {scratch.whole()},
                          .remote = target,
                          .flags = 0});
        }
        link.qp.post({.opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
                      .local = {source.whole()},
                      .remote = target,
                      .flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE});
        link.sends.wait();
    }
    side.peer.barrier();
}

} // namespace

int main(int argc, char** argv) {
    return run_example<server, client>(argc, argv, "Overwriting relaxed memory.");
}
