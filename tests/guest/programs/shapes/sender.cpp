// SPDX-License-Identifier: GPL-2.0-or-later
#include "sides.h"

namespace shapes {

using namespace verbs;

Sender::Sender(const Side& side, const Plan& plan)
    : peer_(side.peer), plan_(plan), source_(side.domain, plan.shape.size), flag_(side.domain, 1),
      scratch_(side.domain, 8), link_(side), targets_(side.peer.exchange(Targets{})) {}

void Sender::post(unsigned message) {
    const Notice notice = plan_.notice(message);
    plan_.compose(message, source_.bytes().data());
    if (plan_.shape.replies_first) {
        link_.qp.post_receive({scratch_.whole()});
    }

    submit({.opcode = notice == Notice::completion ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE,
            .local = {source_.whole()},
            .remote = targets_.data});
    if (notice == Notice::relaxed_flag || notice == Notice::strict_flag) {
        flag_.bytes()[0] = Plan::stamp(message);
        submit({.opcode = IBV_WR_RDMA_WRITE,
                .local = {flag_.whole()},
                .remote =
                    notice == Notice::relaxed_flag ? targets_.relaxed_flag : targets_.strict_flag});
    } else if (notice == Notice::tcp_after_read) {
        submit(
            {.opcode = IBV_WR_RDMA_READ, .local = {scratch_.part(0, 1)}, .remote = targets_.data});
    }
    if (plan_.shape.has_send_behind) {
        submit({.opcode = IBV_WR_SEND, .local = {flag_.whole()}});
    }
}

void Sender::finish(unsigned message) {
    for (; outstanding_ > 0; --outstanding_) {
        link_.sends.wait();
    }
    const Notice notice = plan_.notice(message);
    if (notice == Notice::tcp || notice == Notice::tcp_after_read) {
        peer_.barrier();
    }
    if (plan_.shape.replies_first) {
        link_.receives.wait();
    }
}

void Sender::submit(const Request& request) {
    link_.qp.post(request);
    ++outstanding_;
}

} // namespace shapes
