// SPDX-License-Identifier: GPL-2.0-or-later
// Mistake: reusing a SEND's buffer as soon as the SEND is posted. The adapter may read the buffer
// at any time until the completion. Fix: wait for the completion first.
#include "example.h"

using namespace verbs;

namespace {

void server(const Side& side, bool /*fixed*/) {
    const Region buffer(side.domain, message_size);
    Connection link(side);

    for (uint8_t value = 1; value <= messages; ++value) {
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
            fail("the SEND carried {} bytes that were stored after it was posted", wrong);
        }
    }
    side.peer.barrier();
}

void client(const Side& side, bool fixed) {
    const Region source(side.domain, message_size);
    Connection link(side);

    for (uint8_t value = 1; value <= messages; ++value) {
        fill(source, value);
        side.peer.barrier();
        link.qp.post({.opcode = IBV_WR_SEND, .local = {source.whole()}});
        if (fixed) {
            link.sends.wait();
            fill(source, 0);
        } else {
            fill(source, 0);
            link.sends.wait();
        }
    }
    side.peer.barrier();
}

} // namespace

int main(int argc, char** argv) {
    return run_example<server, client>(argc, argv, "Reusing a source before its completion.");
}
