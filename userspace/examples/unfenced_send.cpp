// SPDX-License-Identifier: GPL-2.0-or-later
// Mistake: posting a READ, and then a SEND from the READ's buffer. Requests start in order, but the
// SEND does not wait for the READ's response.
// Fix: set IBV_SEND_FENCE on the SEND, which makes it wait for earlier READs.
#include "example.h"

using namespace verbs;

namespace {

void server(const Side& side, bool /*fixed*/) {
    const Region original(side.domain, message_size);
    const Region buffer(side.domain, message_size);
    Connection link(side);
    side.peer.exchange(original.remote());

    for (uint8_t value = 1; value <= messages; ++value) {
        fill(original, value);
        link.qp.post_receive({buffer.whole()});
        side.peer.barrier();
        link.receives.wait();

        const volatile uint8_t* payload = contents(buffer);
        size_t wrong = 0;
        for (size_t i = 0; i < message_size; ++i) {
            const uint8_t byte = payload[i];
            wrong += byte != value;
        }
        if (wrong > 0) {
            fail("the SEND carried {} bytes from before the READ", wrong);
        }
    }
    side.peer.barrier();
}

void client(const Side& side, bool fixed) {
    const Region copy(side.domain, message_size);
    Connection link(side);
    const Remote original = side.peer.exchange(Remote{});
    const unsigned fence = fixed ? IBV_SEND_FENCE : 0;

    for (uint8_t value = 1; value <= messages; ++value) {
        side.peer.barrier();
        link.qp.post({.opcode = IBV_WR_RDMA_READ, .local = {copy.whole()}, .remote = original});
        link.qp.post(
            {.opcode = IBV_WR_SEND, .local = {copy.whole()}, .flags = IBV_SEND_SIGNALED | fence});
        link.sends.wait();
        link.sends.wait();
    }
    side.peer.barrier();
}

} // namespace

int main(int argc, char** argv) {
    return run_example<server, client>(argc, argv, "Sending a READ's buffer without a fence.");
}
