// SPDX-License-Identifier: GPL-2.0-or-later
#include "control.h"

#include <cstring>

namespace litmus {
namespace {

constexpr uint32_t signal_every = 32;
constexpr uint32_t depth = 2 * signal_every;

} // namespace

Control::Control(const verbs::Side& side)
    : slots_(side.domain, depth * sizeof(Command)), link_(side, {.depth = depth}) {
    for (uint64_t slot = 0; !side.is_server && slot < depth; ++slot) {
        post_receive(slot);
    }
}

// Reusing a slot is safe: by then post() has polled the completion of a later request.
void Control::send(Command command) {
    const size_t offset = posted_ % depth * sizeof command;
    std::memcpy(&slots_.bytes()[offset], &command, sizeof command);
    post({.opcode = IBV_WR_SEND, .local = {slots_.part(offset, sizeof command)}});
}

void Control::land_held_writes() {
    post({.opcode = IBV_WR_RDMA_WRITE});
}

void Control::post(verbs::Request request) {
    const bool signaled = ++posted_ % signal_every == 0;
    if (signaled && posted_ > signal_every) {
        link_.sends.wait();
    }
    request.flags = signaled ? IBV_SEND_SIGNALED : 0;
    link_.qp.post(request);
}

Command Control::receive() {
    return pending_ ? *std::exchange(pending_, std::nullopt) : take(link_.receives.wait());
}

bool Control::has_command() {
    if (const auto completion = pending_ ? std::nullopt : link_.receives.poll()) {
        pending_ = take(verbs::successful(*completion));
    }
    return pending_.has_value();
}

void Control::post_receive(uint64_t slot) {
    link_.qp.post_receive({slots_.part(slot * sizeof(Command), sizeof(Command))}, slot);
}

Command Control::take(const ibv_wc& completion) {
    Command command;
    std::memcpy(&command, &slots_.bytes()[completion.wr_id * sizeof command], sizeof command);
    post_receive(completion.wr_id);
    return command;
}

} // namespace litmus
