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

// A SEND or a WRITE with immediate, for a receive that was posted at the same place.
Request notifying(const Bench& bench, Area to, Key key) {
    Request request = bench.write(to, key);
    request.opcode = bench.second_form() ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_SEND_WITH_IMM;
    request.immediate = bench.number();
    return request;
}

// For rows in which the data may stay wrong.
bool lacks_stamp_after_receive(Bench& bench, Area to, Key key) {
    expect_message(bench, to, key);
    bench.completions.wait();
    return !bench.memory.holds(data, bench.stamp());
}

bool final_value(Bench& bench) {
    return lacks_stamp_after_receive(bench, flag, Key::strict);
}

void write_earlier_value(Bench& bench) {
    bench.memory.fill(second_outbox, ~bench.stamp());
    Request request = bench.write(data, Key::first);
    request.local = {bench.local(second_outbox, Key::strict)};
    bench.post(request);
}

void write_final_value(Bench& bench) {
    bench.post(bench.write(data, Key::second));
    bench.post(bench.send(word));
}

void overwrite(Bench& bench) {
    write_earlier_value(bench);
    write_final_value(bench);
}

void overwrite_once_acked(Bench& bench) {
    write_earlier_value(bench);
    bench.complete_spinning();
    write_final_value(bench);
}

bool completion_then_data(Bench& bench) {
    expect_message(bench, flag, Key::second);
    bench.completions.spin();
    const bool flag_stale = !bench.memory.holds(flag, bench.stamp());
    const bool data_stale = bench.is_stale(data);
    bench.await(flag);
    return flag_stale || data_stale;
}

void write_data_and_notify(Bench& bench) {
    write_data(bench);
    bench.post(notifying(bench, flag, Key::second));
}

// The period is prime, so that the length differs from that in the same entry one lap before.
Area varying_data(const Bench& bench) {
    return data.front((1 + bench.number() % 61) * word);
}

bool torn_completion(Bench& bench) {
    expect_message(bench, data, Key::first);
    const ibv_wc completion = bench.completions.spin();
    bench.is_stale(varying_data(bench));
    return completion.wr_id != bench.number() || completion.imm_data != bench.number() ||
           completion.byte_len != varying_data(bench).size ||
           completion.qp_num != bench.pair().local().number ||
           completion.opcode != (bench.second_form() ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
}

void notify_with_varying_data(Bench& bench) {
    bench.post(notifying(bench, varying_data(bench), Key::first));
}

// The queue is armed only here, while it is empty, so each event is that of the try's completion.
bool event_then_completion(Bench& bench) {
    bench.completions.arm();
    expect_message(bench, data, Key::first);
    bench.completions.sleep_until_event();
    const auto completion = bench.completions.poll();
    const bool stale = bench.is_stale(data);
    verbs::successful(completion ? *completion : bench.completions.spin());
    return !completion || stale;
}

void notify_with_data(Bench& bench) {
    bench.post(notifying(bench, data, Key::first));
}

// The sender's completion: rows 15, 16, 30 and 31.

bool word_of_mouth_then_data(Bench& bench) {
    bench.cue();
    bench.session.side.peer.barrier();
    return bench.is_stale(data);
}

void write_data_and_tell(Bench& bench) {
    write_data(bench);
    bench.complete_spinning();
    bench.session.side.peer.barrier();
}

bool own_completion_then_data(Bench& bench) {
    write_data(bench);
    bench.complete_spinning();
    return bench.is_stale(data);
}

constexpr Area small_data = data.front(inline_bytes);

bool reused_bytes_arrive(Bench& bench) {
    expect_message(bench, small_data, Key::first);
    bench.completions.wait();
    const uint64_t reused = ~bench.stamp();
    if (bench.memory.any_word(small_data, [&](uint64_t found) { return found == reused; })) {
        return true;
    }
    bench.is_stale(small_data);
    return false;
}

template <unsigned flags>
void notify_and_reuse(Bench& bench) {
    bench.post(notifying(bench, small_data, Key::first), IBV_SEND_SIGNALED | flags);
    bench.memory.fill(outbox.front(small_data.size), ~bench.stamp());
}

// The client first says that it is ready, so that its reply is prompt. One completion queue keeps
// the order of the two completions, however late the server looks.
bool reply_first(Bench& bench) {
    bench.post_receive(flag, Key::first);
    expect_message(bench, data, Key::first);
    bench.completions.wait();
    bench.pair().post(bench.send(word));
    const bool reply_was_first = bench.completions.wait().opcode == IBV_WC_RECV;
    bench.completions.wait();
    bench.is_stale(data);
    return reply_was_first;
}

void reply(Bench& bench) {
    bench.post_receive(flag, Key::first);
    bench.post(bench.send(word), unsignaled);
    bench.completions.spin();
    bench.post(bench.send(data.size));
}

// READs. The server is the requester, except where a SEND brings it the result.

void fetch_data(Bench& bench, Key key) {
    bench.post(bench.read(data, fetched, key));
}

bool read_after_write(Bench& bench) {
    write_data(bench);
    fetch_data(bench, Key::second);
    bench.complete();
    return !bench.memory.holds(fetched, bench.stamp());
}

// The last READ shows that the WRITE did arrive.
bool read_sees_later_write(Bench& bench, unsigned write_flags) {
    const uint64_t stamp = bench.stamp();
    const Area fetched_again = inbox.back(data.size);
    // If the first READ brought nothing, that counts as an observation rather than a pass.
    bench.memory.fill(fetched, stamp);
    fetch_data(bench, Key::first);
    bench.post(bench.write(data, Key::second), write_flags);
    bench.post(bench.read(data, fetched_again, Key::strict));
    bench.complete();
    if (!bench.memory.holds(fetched_again, stamp)) {
        fail("a READ after the WRITE returned other data");
    }
    return bench.memory.any_word(fetched, [&](uint64_t found) { return found == stamp; });
}

bool write_after_read(Bench& bench) {
    return read_sees_later_write(bench, IBV_SEND_SIGNALED);
}

bool send_carries_old(Bench& bench) {
    return lacks_stamp_after_receive(bench, data, Key::second);
}

template <unsigned flags>
void read_and_send_back(Bench& bench) {
    bench.post(bench.read(outbox, fetched, Key::first));
    bench.post({.opcode = IBV_WR_SEND, .local = {bench.local(fetched, Key::second)}}, flags);
}

bool fence_fails(Bench& bench) {
    return bench.second_form() ? send_carries_old(bench) : read_sees_later_write(bench, fenced);
}

// The last word of the counters is the flag. The upper half of each is the number of the try.
void keep_counting(Bench& bench) {
    uint64_t count = uint64_t{bench.number()} << 32;
    verbs::spin_until("the next cue", [&] {
        bench.memory.fill(counters, ++count);
        return bench.session.control.has_cue();
    });
}

// READs count only once they find that the client is storing.
template <void (*read_counters)(Bench&, Area)>
bool counters_behind_flag(Bench& bench) {
    constexpr Area copy = inbox.front(counters.size);
    const auto deadline = std::chrono::steady_clock::now() + verbs::patience;
    bench.cue();
    while (std::chrono::steady_clock::now() < deadline) {
        read_counters(bench, copy);
        bench.complete();
        const uint64_t count = bench.memory.last_word(copy);
        if (count >> 32 == bench.number()) {
            return bench.memory.any_word(copy, [&](uint64_t found) { return found < count; });
        }
    }
    fail("waited {} s for the client's stores", verbs::patience.count());
}

void read_at_once(Bench& bench, Area copy) {
    bench.post(bench.read(counters, copy, Key::first));
}

void read_flag_first(Bench& bench, Area copy) {
    bench.post(bench.read(counters.back(word), copy.back(word), Key::first));
    bench.post(bench.read(counters, copy.front(copy.size - word), Key::first));
}

constexpr Scenario scenarios[] = {
    {"overwrite", final_value, overwrite},
    {"overwrite-acked", final_value, overwrite_once_acked},
    {"data-completion", completion_then_data, write_data_and_notify},
    {"torn-completion", torn_completion, notify_with_varying_data},
    {"interrupt", event_then_completion, notify_with_data},
    {"acked-remote", word_of_mouth_then_data, write_data_and_tell},
    {"acked-loopback", own_completion_then_data, nullptr, Wiring::loopback},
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
