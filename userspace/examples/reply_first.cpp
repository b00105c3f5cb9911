// SPDX-License-Identifier: GPL-2.0-or-later
// Mistake: assuming that a request's completion comes before that of its reply. Nothing orders the
// completions of a send queue against those of a receive queue, even in one completion queue.
// Fix: tell completions apart by their wr_id, and accept them in either order.
#include "example.h"

using namespace verbs;

namespace {

void server(const Side& side, bool fixed) {
    enum Id : uint64_t { request_id, reply_id };
    const Region request(side.domain, message_size);
    const Region reply(side.domain, message_size);
    CompletionQueue completions(side.device);
    QueuePair qp(side.domain, completions.get(), completions.get());
    qp.connect(side.peer);

    for (uint8_t value = 1; value <= messages; ++value) {
        fill(request, value);
        qp.post_receive({reply.whole()}, reply_id);
        side.peer.barrier();
        qp.post({.opcode = IBV_WR_SEND, .local = {request.whole()}, .id = request_id});

        if (fixed) {
            for (bool done[2] = {}; !done[request_id] || !done[reply_id];) {
                done[completions.wait().wr_id] = true;
            }
        } else if (completions.wait().wr_id != request_id || completions.wait().wr_id != reply_id) {
            fail("the reply completed while the adapter still owned the request's buffer");
        }
    }
    side.peer.barrier();
}

void client(const Side& side, bool /*fixed*/) {
    const Region buffer(side.domain, message_size);
    Connection link(side);

    for (uint8_t value = 1; value <= messages; ++value) {
        link.qp.post_receive({buffer.whole()});
        side.peer.barrier();
        link.receives.spin();
        link.qp.post({.opcode = IBV_WR_SEND, .local = {buffer.whole()}});
        link.sends.wait();
    }
    side.peer.barrier();
}

} // namespace

int main(int argc, char** argv) {
    return run_example<server, client>(argc, argv,
                                       "Expecting a request's completion before its reply's.");
}
