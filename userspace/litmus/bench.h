// SPDX-License-Identifier: GPL-2.0-or-later
// What the rows are written with. The server observes; the client acts on its cue, and otherwise
// sleeps.
#pragma once

#include "control.h"
#include "memory.h"
#include "table.h"

#include <cstdio>

namespace litmus {

// What not every adapter can do.
enum Ability : unsigned { atomics = 1, flush = 2, atomic_write = 4, config_space = 8 };

// What lasts for the whole run.
struct Session {
    explicit Session(const verbs::Side& own_side);

    // The server's adapter, if it is a PCI device, answers a read of its status register.
    void read_config_space() const;

    const verbs::Side& side;
    const unsigned abilities; // that both sides have
    const Memory memory;
    const RemoteMemory remote;
    Control control;
    uint32_t tries = 0;

private:
    verbs::Handle<FILE, fclose> config_;
};

// The first two depend on the column.
enum class Key { first, second, strict, relaxed };

enum class Wiring { one_pair, two_pairs, loopback };

constexpr unsigned unsignaled = 0;
constexpr unsigned fenced = IBV_SEND_SIGNALED | IBV_SEND_FENCE;
constexpr uint32_t inline_bytes = 64;

// One side of one cell.
class Bench {
public:
    Bench(Session& own_session, const litmus_table::Column& column, Wiring wiring);

    // Both sides call these, the client when it is told to.
    void renew_queue_pairs();
    void begin_try(uint32_t number, uint32_t key = 0);
    void finish();

    uint32_t number() const { return number_; }
    // What this try writes. Both halves differ from those of the try before.
    uint64_t stamp() const { return number_ * 0x9e3779b97f4a7c15; }
    // A row that has two forms takes them in turn.
    bool second_form() const { return number_ % 2 == 0; }
    bool is_relaxed(Key key) const;
    uint32_t cued_key() const { return cued_key_; }

    ibv_sge local(Area area, Key key) const { return memory.part(area, is_relaxed(key)); }
    verbs::Remote remote(Area area, Key key) const;

    // Signalled requests. The first two carry the stamp.
    verbs::Request write(Area to, Key key) const;
    verbs::Request send(size_t size) const;
    verbs::Request read(Area from, Area to, Key key) const;

    void cue(uint32_t key = 0) { session.control.send({Cue::Order::act, number_, key}); }
    void post(verbs::Request request, unsigned flags = IBV_SEND_SIGNALED);
    void post_on_second_pair(const verbs::Request& request);
    void post_flush(Area area, Key key);
    void post_atomic_write(Area to, Key key);
    void post_receive(Area to, Key key) { pair().post_receive({local(to, key)}, number_); }
    verbs::QueuePair& pair() { return *pairs_[0]; }

    // Takes the completions of all that was posted above, receives apart.
    void complete();
    void complete_spinning();

    // Spins until the stamp is in the last word.
    void await(Area area) const;
    // Spins until the last word is no longer the old value, and returns what it became.
    uint64_t await_change(Area area, uint64_t old) const;
    // Whether any of the area lacks the value now. Returns only once all of it has arrived, which
    // proves that the try ran, and leaves nothing to land in the next one.
    bool is_stale(Area area, uint64_t value);
    bool is_stale(Area area) { return is_stale(area, stamp()); }

    Session& session;
    const Memory& memory;
    verbs::CompletionQueue completions; // of all its queues

private:
    std::unique_ptr<verbs::QueuePair> new_pair();
    template <typename Build>
    void post_extended(Build build);

    const litmus_table::Column& column_;
    Wiring wiring_;
    std::array<std::unique_ptr<verbs::QueuePair>, 2> pairs_;
    uint32_t number_ = 0;
    uint32_t cued_key_ = 0;
    unsigned outstanding_ = 0;
};

} // namespace litmus
