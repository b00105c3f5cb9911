// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/program.h"

namespace litmus {

// What the server wants of the client next.
struct Command {
    enum class Kind : uint32_t { act, renew, finish };

    Kind kind;
    uint32_t number; // of the try
    uint32_t key;    // an rkey, if the row registers memory for each try
};

// Carries commands from the server to the client, over a queue pair of its own. That lasts for the
// whole run, because rdma-ro seldom delays the messages of a queue pair that has sent many. Nearly
// all of its requests are unsignalled: a completion is a strict write, so it would land the held
// writes that the server is about to look for.
class Control {
public:
    explicit Control(const verbs::Side& side);

    void send(Command command);
    // Posts an empty WRITE. The server's adapter must read that work request, and no read may pass
    // a write, so all its held writes land.
    void land_held_writes();

    // Sleeps until there is a command.
    Command receive();
    bool has_command();

private:
    void post(verbs::Request request);
    void post_receive(uint64_t slot);
    Command take(const ibv_wc& completion);

    verbs::Region slots_;
    verbs::Connection link_;
    uint64_t posted_ = 0;
    std::optional<Command> pending_;
};

} // namespace litmus
