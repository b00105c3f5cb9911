// SPDX-License-Identifier: GPL-2.0-or-later
#include "idioms.h"

#include <algorithm>

namespace idioms {

using namespace verbs;

Mailbox::Mailbox(const Side& side, unsigned access)
    : data(side.domain, size, access), flags(side.domain, line, strict), link(side),
      their_data(side.peer.exchange(data.remote())),
      their_flags(side.peer.exchange(flags.remote())), side_(side) {}

void Mailbox::write(size_t offset, size_t length, ibv_wr_opcode opcode) {
    post({.opcode = opcode, .local = {data.part(offset, length)}, .remote = their_data + offset});
}

void Mailbox::write_message(uint8_t value) {
    std::ranges::fill(data.bytes(), value);
    write(0, size);
}

void Mailbox::write_flag(uint8_t value, size_t index) {
    flags.bytes()[index] = value;
    post({.opcode = IBV_WR_RDMA_WRITE,
          .local = {flags.part(index, 1)},
          .remote = their_flags + index});
}

void Mailbox::post(const Request& request) {
    link.qp.post(request);
    ++outstanding_;
}

void Mailbox::await_completions() {
    for (; outstanding_ > 0; --outstanding_) {
        link.sends.wait();
    }
}

bool is_all(std::span<const uint8_t> bytes, uint8_t value) {
    return std::ranges::count(bytes, value) == std::ssize(bytes);
}

void require_all(std::span<const uint8_t> bytes, uint8_t value) {
    if (!is_all(bytes, value)) {
        fail("message {} is wrong", value);
    }
}

} // namespace idioms
