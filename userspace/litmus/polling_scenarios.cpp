// SPDX-License-Identifier: GPL-2.0-or-later
// The rows in which the server polls memory.
#include "scenarios.h"

#include "common/patience.h"

namespace litmus {
namespace {

using namespace area;
using verbs::Request;

// Parts of one message: rows 1 to 3, and 33.

// The READs under test are unsignalled, because a completion would land their held data. This posts
// a signalled READ after the observation, whose completion frees their send queue entries.
void retire_reads(Fixture& fixture) {
    fixture.post(fixture.read(constant, results.front(0), Key::strict));
}

bool last_word_then_rest(Fixture& fixture, Area written) {
    fixture.start_client();
    fixture.await(written);
    return fixture.is_stale(written);
}

bool last_byte_of_response(Fixture& fixture) {
    fixture.memory.fill(results, 0);
    fixture.post(fixture.read(constant, results, Key::first), unsignaled);
    fixture.await_change(results, 0);
    const bool stale = fixture.is_stale(results, constant_value);
    retire_reads(fixture);
    return stale;
}

bool last_byte(Fixture& fixture) {
    return fixture.uses_second_form() ? last_byte_of_response(fixture)
                                      : last_word_then_rest(fixture, message);
}

void write_message(Fixture& fixture) {
    fixture.post(fixture.write(message, Key::first));
}

bool first_word_then_last(Fixture& fixture) {
    fixture.start_client();
    fixture.await(long_message.front(word));
    return fixture.is_stale(long_message.back(word));
}

// Only its ends change, so the rest may land during the next try.
void write_long_message(Fixture& fixture) {
    fixture.memory.fill(long_message.front(word), fixture.pattern());
    fixture.memory.fill(long_message.back(word), fixture.pattern());
    fixture.post({.opcode = IBV_WR_RDMA_WRITE,
                  .local = {fixture.local(long_message, Key::strict)},
                  .remote = fixture.remote(long_message, Key::first)});
}

// The smallest Max_Payload_Size.
constexpr Area one_tlp = data.front(128);

bool in_tlp(Fixture& fixture) {
    return last_word_then_rest(fixture, one_tlp);
}

void write_one_tlp(Fixture& fixture) {
    fixture.post(fixture.write(one_tlp, Key::first));
}

// Returns the first new value that the flag takes. It starts as the complement of the pattern, so
// that a partial write shows in any byte.
uint64_t first_new_flag(Fixture& fixture) {
    fixture.memory.fill(flag, ~fixture.pattern());
    fixture.start_client();
    return fixture.await_change(flag, ~fixture.pattern());
}

bool torn_word(Fixture& fixture) {
    const bool torn = first_new_flag(fixture) != fixture.pattern();
    fixture.await(flag);
    return torn;
}

void write_word(Fixture& fixture) {
    fixture.post(fixture.write(flag, Key::first));
}

// Data, and then a flag that the server polls.

bool flag_then_data(Fixture& fixture) {
    fixture.start_client();
    fixture.await(flag);
    return fixture.is_stale(data);
}

void write_data_and_flag(Fixture& fixture) {
    write_data(fixture);
    fixture.post(fixture.write(flag, Key::second),
                 fixture.uses_second_form() ? fenced : unsigned{IBV_SEND_SIGNALED});
}

bool flag_then_data_past_strict_write(Fixture& fixture) {
    const bool stale = flag_then_data(fixture);
    fixture.is_stale(other_word);
    return stale;
}

void write_data_strict_word_and_flag(Fixture& fixture) {
    write_data(fixture);
    fixture.post(fixture.write(other_word, Key::strict));
    fixture.post(fixture.write(flag, Key::second));
}

void write_on_two_pairs(Fixture& fixture) {
    write_data(fixture);
    fixture.post_on_second_pair(fixture.write(flag, Key::second));
}

// Adapters differ in the byte order of atomics, so only a change from zero is looked for.
void add_to(Fixture& fixture, Area counter, Key key) {
    fixture.post({.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
                  .local = {fixture.local(result_flag, key)},
                  .remote = fixture.remote(counter, key),
                  .compare_add = 1});
}

bool atomic_then_data(Fixture& fixture) {
    fixture.memory.fill(flag, 0);
    fixture.start_client();
    fixture.await_change(flag, 0);
    return fixture.is_stale(data);
}

void write_data_and_add(Fixture& fixture) {
    write_data(fixture);
    add_to(fixture, flag, Key::second);
}

bool flag_then_atomic(Fixture& fixture) {
    fixture.memory.fill(other_word, 0);
    fixture.start_client();
    fixture.await(flag);
    const bool unchanged = fixture.memory.holds(other_word, 0);
    fixture.await_change(other_word, 0);
    return unchanged;
}

void add_and_write_flag(Fixture& fixture) {
    add_to(fixture, other_word, Key::first);
    fixture.post(fixture.write(flag, Key::second));
}

bool whole_flag_then_data(Fixture& fixture) {
    const bool torn = first_new_flag(fixture) != fixture.pattern();
    const bool stale = fixture.is_stale(data);
    fixture.await(flag);
    return torn || stale;
}

void write_data_and_atomic_flag(Fixture& fixture) {
    write_data(fixture);
    fixture.post_atomic_write(flag, Key::second);
}

// Operations that must land held data: rows 13, 14, 18 and 28. In every column the client tells the
// server with a relaxed WRITE, which lands nothing that came before it (row 4). A SEND's completion
// would land the data by itself, and the row would prove nothing.

void write_relaxed_flag(Fixture& fixture) {
    fixture.post(fixture.write(flag, Key::relaxed));
}

void write_data_and_relaxed_flag(Fixture& fixture) {
    write_data(fixture);
    write_relaxed_flag(fixture);
}

bool config_read_then_data(Fixture& fixture) {
    fixture.start_client();
    fixture.await(flag);
    fixture.session.read_config_space();
    return fixture.is_stale(data);
}

bool deregistration_then_data(Fixture& fixture) {
    {
        const Registration key = fixture.memory.register_again(fixture.is_relaxed(Key::first));
        fixture.start_client(key->rkey);
        fixture.await(flag);
    }
    return fixture.is_stale(data);
}

void write_through_server_rkey(Fixture& fixture) {
    Request request = fixture.write(data, Key::first);
    request.remote.key = fixture.server_rkey();
    fixture.post(request);
    write_relaxed_flag(fixture);
}

void write_data_and_read(Fixture& fixture) {
    write_data(fixture);
    fixture.post(
        fixture.read(constant, results.front(fixture.uses_second_form() ? 0 : word), Key::second));
    fixture.complete();
    write_relaxed_flag(fixture);
}

void write_data_and_flush(Fixture& fixture) {
    write_data(fixture);
    fixture.post_flush(data, Key::first);
    fixture.complete();
    write_relaxed_flag(fixture);
}

// Memory that changes before a completion is there: rows 9, 10 and 24.

bool payload_then_data(Fixture& fixture) {
    fixture.post_receive(flag, Key::second);
    const bool stale = flag_then_data(fixture);
    fixture.completions.spin();
    return stale;
}

void write_data_and_send(Fixture& fixture) {
    write_data(fixture);
    fixture.post(fixture.send(flag.size));
}

bool flag_then_completion(Fixture& fixture) {
    expect_message(fixture, data, Key::first);
    fixture.await(flag);
    if (const auto completion = fixture.completions.poll()) {
        verbs::successful(*completion);
        return false;
    }
    fixture.completions.wait();
    return true;
}

void send_data_and_write_flag(Fixture& fixture) {
    fixture.post(fixture.send(data.size));
    fixture.post(fixture.write(flag, Key::second));
}

bool read_landing(Fixture& fixture) {
    fixture.memory.fill(fetched, 0);
    fixture.memory.fill(result_flag, 0);
    fixture.post(fixture.read(constant, fetched, Key::first), unsignaled);
    fixture.post(fixture.read(constant, result_flag, Key::second), unsignaled);
    fixture.await_change(result_flag, 0);
    const bool stale = fixture.is_stale(fetched, constant_value);
    retire_reads(fixture);
    return stale;
}

// Row 32. The completion proves that the flag has landed. An emulator may have another way to run
// an instruction that is not aligned.
bool locked_instruction(Fixture& fixture) {
    expect_message(fixture, flag, Key::first);
    std::optional<ibv_wc> completion;
    verbs::spin_until("a completion", [&] {
        for (unsigned n = 0; n < 1000; ++n) {
            fixture.memory.rewrite_atomically(flag.offset + (fixture.uses_second_form() ? 1 : 0));
        }
        return (completion = fixture.completions.poll()).has_value();
    });
    verbs::successful(*completion);
    return !fixture.memory.holds(flag, fixture.pattern());
}

void send_word(Fixture& fixture) {
    fixture.post(fixture.send(flag.size));
}

constexpr Connections one_pair = Connections::one_pair;

constexpr Scenario scenarios[] = {
    {"last-byte", last_byte, write_message},
    {"in-tlp", in_tlp, write_one_tlp},
    {"torn-word", torn_word, write_word},
    {"data-flag", flag_then_data, write_data_and_flag},
    {"no-barrier", flag_then_data_past_strict_write, write_data_strict_word_and_flag},
    {"poll-receive", payload_then_data, write_data_and_send},
    {"data-before-completion", flag_then_completion, send_data_and_write_flag},
    {"register-flush", config_read_then_data, write_data_and_relaxed_flag, one_pair, config_space},
    {"teardown", deregistration_then_data, write_through_server_rkey},
    {"read-flush", flag_then_data, write_data_and_read},
    {"data-atomic", atomic_then_data, write_data_and_add, one_pair, atomics},
    {"atomic-write", flag_then_atomic, add_and_write_flag, one_pair, atomics},
    {"read-landing", read_landing},
    {"two-queue-pairs", flag_then_data, write_on_two_pairs, Connections::two_pairs},
    {"flush", flag_then_data, write_data_and_flush, one_pair, flush},
    {"data-atomic-write", whole_flag_then_data, write_data_and_atomic_flag, one_pair, atomic_write},
    {"locked-instruction", locked_instruction, send_word},
    {"first-byte", first_word_then_last, write_long_message},
};

} // namespace

std::span<const Scenario> polling_scenarios() {
    return scenarios;
}

} // namespace litmus
