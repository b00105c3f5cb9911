// SPDX-License-Identifier: GPL-2.0-or-later
// The client writes with its own key in place of the server's, which must fail. Both sides have
// made the same objects in the same order.
#include "common/program.h"
#include "expect.h"

using namespace verbs;

namespace {

void take_part(const Side& side) {
    const Region buffer(side.domain, 8);
    Connection link(side);
    const Remote theirs = side.peer.exchange(buffer.remote());
    expect_equal("the queue pairs have one number",
                 link.qp.local().number == link.qp.remote().number, false);
    if (!side.is_server) {
        link.qp.post({.opcode = IBV_WR_RDMA_WRITE,
                      .local = {buffer.whole()},
                      .remote = {theirs.address, buffer.remote().key}});
        expect_equal("the status", link.sends.wait_for_any().status, IBV_WC_REM_ACCESS_ERR);
    }
    side.peer.barrier();
}

} // namespace

int main(int argc, char** argv) {
    return run(argc, argv, "Uses its own key for the peer's.", take_part);
}
