// SPDX-License-Identifier: GPL-2.0-or-later
// The rows in which the server polls memory.
#include "scenarios.h"

#include "common/patience.h"

namespace litmus {
namespace {

using namespace area;
using verbs::Request;

// Parts of one message: rows 1 to 3.

// A completion would land what is held, so these READs have none. This follows the observation,
// and frees their entries.
void retire_reads(Bench& bench) {
    bench.post(bench.read(constant, inbox.front(0), Key::strict));
}

bool last_word_then_rest(Bench& bench, Area written) {
    bench.cue();
    bench.await(written);
    return bench.is_stale(written);
}

bool last_byte_of_response(Bench& bench) {
    bench.memory.fill(inbox, 0);
    bench.post(bench.read(constant, inbox, Key::first), unsignaled);
    bench.await_change(inbox, 0);
    const bool stale = bench.is_stale(inbox, constant_value);
    retire_reads(bench);
    return stale;
}

bool last_byte(Bench& bench) {
    return bench.second_form() ? last_byte_of_response(bench) : last_word_then_rest(bench, message);
}

void write_message(Bench& bench) {
    bench.post(bench.write(message, Key::first));
}

// The smallest Max_Payload_Size.
constexpr Area one_tlp = data.front(128);

bool in_tlp(Bench& bench) {
    return last_word_then_rest(bench, one_tlp);
}

void write_one_tlp(Bench& bench) {
    bench.post(bench.write(one_tlp, Key::first));
}

// Every bit of the flag has to change.
uint64_t first_new_flag(Bench& bench) {
    bench.memory.fill(flag, ~bench.stamp());
    bench.cue();
    return bench.await_change(flag, ~bench.stamp());
}

bool torn_word(Bench& bench) {
    const bool torn = first_new_flag(bench) != bench.stamp();
    bench.await(flag);
    return torn;
}

void write_word(Bench& bench) {
    bench.post(bench.write(flag, Key::first));
}

// Data, and then a flag that the server polls.

bool flag_then_data(Bench& bench) {
    bench.cue();
    bench.await(flag);
    return bench.is_stale(data);
}

void write_data_and_flag(Bench& bench) {
    write_data(bench);
    bench.post(bench.write(flag, Key::second),
               bench.second_form() ? fenced : unsigned{IBV_SEND_SIGNALED});
}

bool flag_then_data_past_bystander(Bench& bench) {
    const bool stale = flag_then_data(bench);
    bench.is_stale(bystander);
    return stale;
}

void write_data_bystander_and_flag(Bench& bench) {
    write_data(bench);
    bench.post(bench.write(bystander, Key::strict));
    bench.post(bench.write(flag, Key::second));
}

void write_on_two_pairs(Bench& bench) {
    write_data(bench);
    bench.post_on_second_pair(bench.write(flag, Key::second));
}

// Adapters differ in the byte order of atomics, so only a change from zero is looked for.
void add_to(Bench& bench, Area counter, Key key) {
    bench.post({.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
                .local = {bench.local(inbox_flag, key)},
                .remote = bench.remote(counter, key),
                .compare_add = 1});
}

bool atomic_then_data(Bench& bench) {
    bench.memory.fill(flag, 0);
    bench.cue();
    bench.await_change(flag, 0);
    return bench.is_stale(data);
}

void write_data_and_add(Bench& bench) {
    write_data(bench);
    add_to(bench, flag, Key::second);
}

bool flag_then_atomic(Bench& bench) {
    bench.memory.fill(bystander, 0);
    bench.cue();
    bench.await(flag);
    const bool unchanged = bench.memory.holds(bystander, 0);
    bench.await_change(bystander, 0);
    return unchanged;
}

void add_and_write_flag(Bench& bench) {
    add_to(bench, bystander, Key::first);
    bench.post(bench.write(flag, Key::second));
}

bool whole_flag_then_data(Bench& bench) {
    const bool torn = first_new_flag(bench) != bench.stamp();
    const bool stale = bench.is_stale(data);
    bench.await(flag);
    return torn || stale;
}

void write_data_and_atomic_flag(Bench& bench) {
    write_data(bench);
    bench.post_atomic_write(flag, Key::second);
}

// Things that land held data: rows 13, 14, 18 and 28. The news travels as a relaxed WRITE in every
// column, for that lands nothing before it (row 4), while a SEND would.

void write_news(Bench& bench) {
    bench.post(bench.write(flag, Key::relaxed));
}

void write_data_and_news(Bench& bench) {
    write_data(bench);
    write_news(bench);
}

bool config_read_then_data(Bench& bench) {
    bench.cue();
    bench.await(flag);
    bench.session.read_config_space();
    return bench.is_stale(data);
}

bool deregistration_then_data(Bench& bench) {
    {
        const Registration key = bench.memory.register_again(bench.is_relaxed(Key::first));
        bench.cue(key->rkey);
        bench.await(flag);
    }
    return bench.is_stale(data);
}

void write_through_cued_key(Bench& bench) {
    Request request = bench.write(data, Key::first);
    request.remote.key = bench.cued_key();
    bench.post(request);
    write_news(bench);
}

void write_data_and_read(Bench& bench) {
    write_data(bench);
    bench.post(bench.read(constant, inbox.front(bench.second_form() ? 0 : word), Key::second));
    bench.complete();
    write_news(bench);
}

void write_data_and_flush(Bench& bench) {
    write_data(bench);
    bench.post_flush(data, Key::first);
    bench.complete();
    write_news(bench);
}

// Memory that changes before a completion is there: rows 9, 10 and 24.

bool payload_then_data(Bench& bench) {
    bench.post_receive(flag, Key::second);
    const bool stale = flag_then_data(bench);
    bench.completions.spin();
    return stale;
}

void write_data_and_send(Bench& bench) {
    write_data(bench);
    bench.post(bench.send(flag.size));
}

bool flag_then_completion(Bench& bench) {
    expect_message(bench, data, Key::first);
    bench.await(flag);
    if (const auto completion = bench.completions.poll()) {
        verbs::successful(*completion);
        return false;
    }
    bench.completions.wait();
    return true;
}

void send_data_and_write_flag(Bench& bench) {
    bench.post(bench.send(data.size));
    bench.post(bench.write(flag, Key::second));
}

bool read_landing(Bench& bench) {
    bench.memory.fill(fetched, 0);
    bench.memory.fill(inbox_flag, 0);
    bench.post(bench.read(constant, fetched, Key::first), unsignaled);
    bench.post(bench.read(constant, inbox_flag, Key::second), unsignaled);
    bench.await_change(inbox_flag, 0);
    const bool stale = bench.is_stale(fetched, constant_value);
    retire_reads(bench);
    return stale;
}

// Row 32. The completion proves that the flag has landed. An emulator may have another way to run
// an instruction that is not aligned.
bool locked_instruction(Bench& bench) {
    expect_message(bench, flag, Key::first);
    std::optional<ibv_wc> completion;
    verbs::spin_until("a completion", [&] {
        for (unsigned n = 0; n < 1000; ++n) {
            bench.memory.rewrite_atomically(flag.offset + (bench.second_form() ? 1 : 0));
        }
        return (completion = bench.completions.poll()).has_value();
    });
    verbs::successful(*completion);
    return !bench.memory.holds(flag, bench.stamp());
}

void send_word(Bench& bench) {
    bench.post(bench.send(flag.size));
}

constexpr Wiring plain = Wiring::one_pair;

constexpr Scenario scenarios[] = {
    {"last-byte", last_byte, write_message},
    {"in-tlp", in_tlp, write_one_tlp},
    {"torn-word", torn_word, write_word},
    {"data-flag", flag_then_data, write_data_and_flag},
    {"no-barrier", flag_then_data_past_bystander, write_data_bystander_and_flag},
    {"poll-receive", payload_then_data, write_data_and_send},
    {"data-before-completion", flag_then_completion, send_data_and_write_flag},
    {"register-flush", config_read_then_data, write_data_and_news, plain, config_space},
    {"teardown", deregistration_then_data, write_through_cued_key},
    {"read-flush", flag_then_data, write_data_and_read},
    {"data-atomic", atomic_then_data, write_data_and_add, plain, atomics},
    {"atomic-write", flag_then_atomic, add_and_write_flag, plain, atomics},
    {"read-landing", read_landing},
    {"two-queue-pairs", flag_then_data, write_on_two_pairs, Wiring::two_pairs},
    {"flush", flag_then_data, write_data_and_flush, plain, flush},
    {"data-atomic-write", whole_flag_then_data, write_data_and_atomic_flag, plain, atomic_write},
    {"locked-instruction", locked_instruction, send_word},
};

} // namespace

std::span<const Scenario> polling_scenarios() {
    return scenarios;
}

} // namespace litmus
