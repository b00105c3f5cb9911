// SPDX-License-Identifier: GPL-2.0-or-later
// Has the CPU restore its registers from an area that ends on a watched page, as the kernel does
// when it reuses an old buffer. QEMU takes another path for that than for a load.
#include "common/program.h"

#include <immintrin.h>

using namespace verbs;

namespace {

constexpr size_t page = 4096;

void take_part(const Side& side) {
    const Region pages(side.domain, 2 * page, relaxed);
    Connection link(side);
    Remote theirs = side.peer.exchange(pages.remote());
    theirs.address += page;
    link.qp.post({.opcode = IBV_WR_RDMA_WRITE, .local = {pages.part(0, 1024)}, .remote = theirs});
    link.sends.wait();
    side.peer.barrier();
    uint8_t* const area = &pages.bytes()[page - 256];
    _fxsave64(area);
    _fxrstor64(area);
    side.peer.barrier();
}

} // namespace

int main(int argc, char** argv) {
    return run(argc, argv, "Restores registers from a watched page.", take_part);
}
