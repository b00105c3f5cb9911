// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/program.h"

namespace litmus {

// What the server wants of the client next.
struct Cue {
    enum class Order : uint32_t { act, renew, finish };

    Order order;
    uint32_t number; // of the try
    uint32_t key;    // for a row that makes its own
};

// Carries cues from the server to the client. Its queue pair lasts for the whole run, so that it
// is soon too old to be late, and nearly all of its work is unsignalled: a completion would land
// the writes that the server is about to look for.
class Control {
public:
    explicit Control(const verbs::Side& side);

    void send(Cue cue);
    // Makes the server's adapter read memory, which lands all that it holds.
    void end_holds();

    // Sleeps until there is a cue.
    Cue receive();
    bool has_cue();

private:
    void post(verbs::Request request);
    void post_receive(uint64_t slot);
    Cue take(const ibv_wc& completion);

    verbs::Region slots_;
    verbs::Connection link_;
    uint64_t posted_ = 0;
    std::optional<Cue> pending_;
};

} // namespace litmus
