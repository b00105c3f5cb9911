// SPDX-License-Identifier: GPL-2.0-or-later
// The rows in which the server waits for a completion.
#include "scenarios.h"

#include "common/patience.h"

namespace litmus {
namespace {

using namespace area;
using verbs::fail;
using verbs::Request;

// Receive completions.

// A SEND or a WRITE, both with immediate. The server has posted a receive for the same area, so
// either puts the data there and gives it a receive completion.
Request notifying(const Fixture& fixture, Area to, Key key) {
    Request request = fixture.write(to, key);
    request.opcode = fixture.uses_second_form() ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_SEND_WITH_IMM;
    request.immediate = fixture.number();
    return request;
}

// For rows in which the right data may never arrive, so that is_stale() would wait in vain.
bool lacks_pattern_after_receive(Fixture& fixture, Area to, Key key) {
    expect_message(fixture, to, key);
    fixture.completions.wait();
    return !fixture.memory.holds(data, fixture.pattern());
}

bool final_value(Fixture& fixture) {
    return lacks_pattern_after_receive(fixture, flag, Key::strict);
}

void write_earlier_value(Fixture& fixture) {
    fixture.memory.fill(second_source, ~fixture.pattern());
    Request request = fixture.write(data, Key::first);
    request.local = {fixture.local(second_source, Key::strict)};
    fixture.post(request);
}

void write_final_value(Fixture& fixture) {
    fixture.post(fixture.write(data, Key::second));
    fixture.post(fixture.send(word));
}

void overwrite(Fixture& fixture) {
    write_earlier_value(fixture);
    write_final_value(fixture);
}

void overwrite_once_acked(Fixture& fixture) {
    write_earlier_value(fixture);
    fixture.complete_spinning();
    write_final_value(fixture);
}

bool completion_then_data(Fixture& fixture) {
    expect_message(fixture, flag, Key::second);
    fixture.completions.spin();
    const bool flag_stale = !fixture.memory.holds(flag, fixture.pattern());
    const bool data_stale = fixture.is_stale(data);
    fixture.await(flag);
    return flag_stale || data_stale;
}

void write_data_and_notify(Fixture& fixture) {
    write_data(fixture);
    fixture.post(notifying(fixture, flag, Key::second));
}

// The length repeats every 61 tries. That is prime, so when the completion queue wraps around, the
// new byte_len differs from the old one in the same entry.
Area varying_data(const Fixture& fixture) {
    return data.front((1 + fixture.number() % 61) * word);
}

bool torn_completion(Fixture& fixture) {
    expect_message(fixture, data, Key::first);
    const ibv_wc completion = fixture.completions.spin();
    fixture.is_stale(varying_data(fixture));
    return completion.wr_id != fixture.number() || completion.imm_data != fixture.number() ||
           completion.byte_len != varying_data(fixture).size ||
           completion.qp_num != fixture.pair().local().number ||
           completion.opcode !=
               (fixture.uses_second_form() ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
}

void notify_with_varying_data(Fixture& fixture) {
    fixture.post(notifying(fixture, varying_data(fixture), Key::first));
}

// The queue is armed only here, while it is empty, so each event is that of the try's completion.
bool event_then_completion(Fixture& fixture) {
    fixture.completions.arm();
    expect_message(fixture, data, Key::first);
    fixture.completions.sleep_until_event();
    const auto completion = fixture.completions.poll();
    const bool stale = fixture.is_stale(data);
    verbs::successful(completion ? *completion : fixture.completions.spin());
    return !completion || stale;
}

void notify_with_data(Fixture& fixture) {
    fixture.post(notifying(fixture, data, Key::first));
}

// The sender's completion: rows 15, 16, 30 and 31.

bool tcp_message_then_data(Fixture& fixture) {
    fixture.start_client();
    fixture.session.side.peer.barrier();
    return fixture.is_stale(data);
}

void write_data_and_tell_by_tcp(Fixture& fixture) {
    write_data(fixture);
    fixture.complete_spinning();
    fixture.session.side.peer.barrier();
}

bool own_completion_then_data(Fixture& fixture) {
    write_data(fixture);
    fixture.complete_spinning();
    return fixture.is_stale(data);
}

constexpr Area small_data = data.front(inline_bytes);

bool reused_bytes_arrive(Fixture& fixture) {
    expect_message(fixture, small_data, Key::first);
    fixture.completions.wait();
    const uint64_t reused = ~fixture.pattern();
    if (fixture.memory.any_word(small_data, [&](uint64_t found) { return found == reused; })) {
        return true;
    }
    fixture.is_stale(small_data);
    return false;
}

template <unsigned flags>
void notify_and_reuse(Fixture& fixture) {
    fixture.post(notifying(fixture, small_data, Key::first), IBV_SEND_SIGNALED | flags);
    fixture.memory.fill(source.front(small_data.size), ~fixture.pattern());
}

// The client first says that it is ready, so that its reply is prompt. One completion queue keeps
// the order of the two completions, however late the server looks.
bool reply_first(Fixture& fixture) {
    fixture.post_receive(flag, Key::first);
    expect_message(fixture, data, Key::first);
    fixture.completions.wait();
    fixture.pair().post(fixture.send(word));
    const bool reply_was_first = fixture.completions.wait().opcode == IBV_WC_RECV;
    fixture.completions.wait();
    fixture.is_stale(data);
    return reply_was_first;
}

void reply(Fixture& fixture) {
    fixture.post_receive(flag, Key::first);
    fixture.post(fixture.send(word), unsignaled);
    fixture.completions.spin();
    fixture.post(fixture.send(data.size));
}

// READs. The server is the requester, except where a SEND brings it the result.

void fetch_data(Fixture& fixture, Key key) {
    fixture.post(fixture.read(data, fetched, key));
}

bool read_after_write(Fixture& fixture) {
    write_data(fixture);
    fetch_data(fixture, Key::second);
    fixture.complete();
    return !fixture.memory.holds(fetched, fixture.pattern());
}

// The last READ shows that the WRITE did arrive.
bool read_sees_later_write(Fixture& fixture, unsigned write_flags) {
    const uint64_t pattern = fixture.pattern();
    const Area fetched_again = results.back(data.size);
    // If the first READ brought nothing, that counts as an observation rather than a pass.
    fixture.memory.fill(fetched, pattern);
    fetch_data(fixture, Key::first);
    fixture.post(fixture.write(data, Key::second), write_flags);
    fixture.post(fixture.read(data, fetched_again, Key::strict));
    fixture.complete();
    if (!fixture.memory.holds(fetched_again, pattern)) {
        fail("a READ after the WRITE returned other data");
    }
    return fixture.memory.any_word(fetched, [&](uint64_t found) { return found == pattern; });
}

bool write_after_read(Fixture& fixture) {
    return read_sees_later_write(fixture, IBV_SEND_SIGNALED);
}

bool send_carries_old(Fixture& fixture) {
    return lacks_pattern_after_receive(fixture, data, Key::second);
}

template <unsigned flags>
void read_and_send_back(Fixture& fixture) {
    fixture.post(fixture.read(source, fetched, Key::first));
    fixture.post({.opcode = IBV_WR_SEND, .local = {fixture.local(fetched, Key::second)}}, flags);
}

bool fence_fails(Fixture& fixture) {
    return fixture.uses_second_form() ? send_carries_old(fixture)
                                      : read_sees_later_write(fixture, fenced);
}

// The client stores a rising count into every word, in address order, so the last word is the flag.
// The upper half of the count is the number of the try.
void keep_counting(Fixture& fixture) {
    uint64_t count = uint64_t{fixture.number()} << 32;
    verbs::spin_until("the next command", [&] {
        fixture.memory.fill(counters, ++count);
        return fixture.session.control.has_command();
    });
}

// Repeats the READs until the flag shows that the client has begun this try. The observation is a
// word that is older than the flag.
template <void (*read_counters)(Fixture&, Area)>
bool counters_behind_flag(Fixture& fixture) {
    constexpr Area copy = results.front(counters.size);
    const auto deadline = std::chrono::steady_clock::now() + verbs::patience;
    fixture.start_client();
    while (std::chrono::steady_clock::now() < deadline) {
        read_counters(fixture, copy);
        fixture.complete();
        const uint64_t count = fixture.memory.last_word(copy);
        if (count >> 32 == fixture.number()) {
            return fixture.memory.any_word(copy, [&](uint64_t found) { return found < count; });
        }
    }
    fail("waited {} s for the client's stores", verbs::patience.count());
}

void read_at_once(Fixture& fixture, Area copy) {
    fixture.post(fixture.read(counters, copy, Key::first));
}

void read_flag_first(Fixture& fixture, Area copy) {
    fixture.post(fixture.read(counters.back(word), copy.back(word), Key::first));
    fixture.post(fixture.read(counters, copy.front(copy.size - word), Key::first));
}

constexpr Scenario scenarios[] = {
    {"overwrite", final_value, overwrite},
    {"overwrite-acked", final_value, overwrite_once_acked},
    {"data-completion", completion_then_data, write_data_and_notify},
    {"torn-completion", torn_completion, notify_with_varying_data},
    {"interrupt", event_then_completion, notify_with_data},
    {"acked-remote", tcp_message_then_data, write_data_and_tell_by_tcp},
    {"acked-loopback", own_completion_then_data, nullptr, Connections::loopback},
    {"read-after-write", read_after_write},
    {"write-after-read", write_after_read},
    {"fenced", fence_fails, read_and_send_back<fenced>},
    {"unfenced-send", send_carries_old, read_and_send_back<IBV_SEND_SIGNALED>},
    {"read-snapshot", counters_behind_flag<read_at_once>, keep_counting},
    {"read-read", counters_behind_flag<read_flag_first>, keep_counting},
    {"early-reuse", reused_bytes_arrive, notify_and_reuse<0>},
    {"early-reuse-inline", reused_bytes_arrive, notify_and_reuse<IBV_SEND_INLINE>},
    {"reply-first", reply_first, reply},
};

} // namespace

std::span<const Scenario> completion_scenarios() {
    return scenarios;
}

} // namespace litmus
