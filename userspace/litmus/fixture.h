// SPDX-License-Identifier: GPL-2.0-or-later
// The queue pairs, memory and helpers that the scenarios use. The server is the observer. The
// client sleeps until the server tells it to do its part of a try.
#pragma once

#include "control.h"
#include "memory.h"
#include "table.h"

#include <cstdio>

namespace litmus {

// Features that some adapters lack. A row that needs a missing one is reported as unsupported.
enum Capability : unsigned { atomics = 1, flush = 2, atomic_write = 4, config_space = 8 };

// The state that lasts for the whole run, over all cells.
struct Session {
    explicit Session(const verbs::Side& own_side);

    // Reads the PCI status register of the server's adapter. The answer cannot pass the adapter's
    // earlier writes.
    void read_config_space() const;

    const verbs::Side& side;
    const unsigned capabilities; // that both sides have
    const Memory memory;
    const RemoteMemory remote;
    Control control;
    uint32_t tries = 0;

private:
    verbs::Handle<FILE, fclose> config_;
};

// Which registration of the memory a request uses. The column says whether `first` and `second` are
// relaxed.
enum class Key { first, second, strict, relaxed };

enum class Connections { one_pair, two_pairs, loopback };

constexpr unsigned unsignaled = 0;
constexpr unsigned fenced = IBV_SEND_SIGNALED | IBV_SEND_FENCE;
constexpr uint32_t inline_bytes = 64;

// What the server or the client uses to try one cell of the table.
class Fixture {
public:
    Fixture(Session& own_session, const litmus_table::Column& column, Connections connections);

    // Both sides call these three. The client does so on the server's command.
    void renew_queue_pairs();
    void begin_try(uint32_t number, uint32_t key = 0);
    void finish();

    uint32_t number() const { return number_; }
    // The word with which this try fills its data. Both 32-bit halves differ from the previous
    // try's, so that a torn word shows.
    uint64_t pattern() const { return number_ * 0x9e3779b97f4a7c15; }
    // Some rows have two forms, such as WRITE and READ. The tries alternate between them.
    bool uses_second_form() const { return number_ % 2 == 0; }
    bool is_relaxed(Key key) const;
    // At the client: the key that the server gave to start_client().
    uint32_t server_rkey() const { return server_rkey_; }

    ibv_sge local(Area area, Key key) const { return memory.part(area, is_relaxed(key)); }
    verbs::Remote remote(Area area, Key key) const;

    // These build signalled work requests. The payload of the first two is the pattern.
    verbs::Request write(Area to, Key key) const;
    verbs::Request send(size_t size) const;
    verbs::Request read(Area from, Area to, Key key) const;

    // Makes the client run the scenario's `act`.
    void start_client(uint32_t key = 0) {
        session.control.send({Command::Kind::act, number_, key});
    }
    void post(verbs::Request request, unsigned flags = IBV_SEND_SIGNALED);
    void post_on_second_pair(const verbs::Request& request);
    void post_flush(Area area, Key key);
    void post_atomic_write(Area to, Key key);
    void post_receive(Area to, Key key) { pair().post_receive({local(to, key)}, number_); }
    verbs::QueuePair& pair() { return *pairs_[0]; }

    // Waits for the completions of all signalled requests that were posted above, but not for those
    // of receives.
    void complete();
    void complete_spinning();

    // Spins until the pattern is in the last word.
    void await(Area area) const;
    // Spins until the last word is no longer the old value, and returns what it became.
    uint64_t await_change(Area area, uint64_t old) const;
    // Whether any word of the area differs from the value at the time of the call. It then waits
    // until all of the data has landed. That proves that the try ran, and leaves no write to land
    // during the next try.
    bool is_stale(Area area, uint64_t value);
    bool is_stale(Area area) { return is_stale(area, pattern()); }

    Session& session;
    const Memory& memory;
    verbs::CompletionQueue completions; // shared by all send and receive queues

private:
    std::unique_ptr<verbs::QueuePair> new_queue_pair();
    template <typename Build>
    void post_extended(Build build);

    const litmus_table::Column& column_;
    Connections connections_;
    std::array<std::unique_ptr<verbs::QueuePair>, 2> pairs_;
    uint32_t number_ = 0;
    uint32_t server_rkey_ = 0;
    unsigned outstanding_ = 0;
};

} // namespace litmus
