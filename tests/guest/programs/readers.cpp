// SPDX-License-Identifier: GPL-2.0-or-later
// Ways to read a relaxed buffer that is being written, for the detector to judge: readers STYLE.
// Stale data is no error to any of them, so all exit with 0. A read is stale only if it comes while
// the write is held, and a busy host can make it come later. So the styles that have a bug go on
// until they have read enough stale messages.
#include "common/patience.h"
#include "common/program.h"

#include <immintrin.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

using namespace verbs;

namespace {

constexpr size_t size = 2048;
constexpr size_t line = 64;
constexpr unsigned least_messages = 40;
constexpr unsigned least_stale_messages = 8;

std::string style;
std::array<uint8_t, size> copy;
volatile size_t unknown_size = size; // so that memcpy stays a call

void await_byte(const Region& buffer, size_t offset, uint8_t value) {
    spin_until("a byte", [&] { return buffer.load(offset) == value; });
}

bool copy_is_stale(uint8_t value) {
    return std::ranges::count(copy, value) != size;
}

// Each style takes one message, which has the value in every byte, and returns whether it ended up
// with stale data. These three are correct.

bool poll_a_strict_flag(const Region& buffer, const Region& flag, uint8_t value) {
    await_byte(flag, 0, value);
    std::memcpy(copy.data(), buffer.bytes().data(), unknown_size);
    return copy_is_stale(value);
}

bool poll_every_line(const Region& buffer, const Region& /*flag*/, uint8_t value) {
    for (size_t end = size; end > 0; end -= line) {
        await_byte(buffer, end - 1, value);
        std::memcpy(&copy[end - line], &buffer.bytes()[end - line], line);
    }
    return copy_is_stale(value);
}

bool retry_on_a_checksum(const Region& buffer, const Region& /*flag*/, uint8_t value) {
    await_byte(buffer, size - 1, value);
    spin_until("a whole message", [&] {
        usleep(value % 2 == 0 ? 0 : 1500); // so that some retries come after the write has landed
        std::memcpy(copy.data(), buffer.bytes().data(), unknown_size);
        return !copy_is_stale(value);
    });
    return false;
}

// These have a bug. The tests find the line that the detector must name by its comment.

bool copy_with_memcpy(const Region& buffer, const Region& /*flag*/, uint8_t value) {
    await_byte(buffer, size - 1, value);
    std::memcpy(copy.data(), buffer.bytes().data(), unknown_size); // stale: memcpy
    return copy_is_stale(value);
}

[[gnu::target("avx")]] bool load_a_vector(const Region& buffer, const Region& /*flag*/,
                                          uint8_t value) {
    const auto* middle = reinterpret_cast<const volatile __m256i*>(&buffer.bytes()[size / 2]);
    await_byte(buffer, size - 1, value);
    const __m256i vector = *middle; // stale: vector
    return static_cast<uint8_t>(vector[0]) != value;
}

bool load_by_locked_instructions(const Region& buffer, const Region& /*flag*/, uint8_t value) {
    uint8_t* const bytes = buffer.bytes().data();
    spin_until("a byte", [&] { return __sync_bool_compare_and_swap(&bytes[size - 1], value, 0); });
    return __sync_val_compare_and_swap(&bytes[size / 2], 0xff, 0) != value; // stale: locked
}

bool copy_in_the_kernel(const Region& buffer, const Region& /*flag*/, uint8_t value) {
    static const int file = memfd_create("copy", 0);
    await_byte(buffer, size - 1, value);
    check_errno(pwrite(file, buffer.bytes().data(), size, 0) == size, "pwrite");
    check_errno(pread(file, copy.data(), size, 0) == size, "pread");
    return copy_is_stale(value);
}

struct Style {
    bool (*take_message)(const Region& buffer, const Region& flag, uint8_t value);
    bool has_bug;
};

const std::map<std::string, Style> styles{
    {"flag", {poll_a_strict_flag, false}},
    {"lines", {poll_every_line, false}},
    {"checksum", {retry_on_a_checksum, false}},
    {"memcpy", {copy_with_memcpy, true}},
    {"vector", {load_a_vector, true}},
    {"kernel", {copy_in_the_kernel, true}},
    {"locked", {load_by_locked_instructions, true}},
};

// Never 0 or 0xff, which load_by_locked_instructions uses for itself.
uint8_t value_of(unsigned message) {
    return static_cast<uint8_t>(1 + message % 200);
}

void receive(const Side& side, const Region& buffer, const Region& flag) {
    const Style& chosen = styles.at(style);
    const unsigned wanted = chosen.has_bug ? least_stale_messages : 0;
    unsigned message = 0, stale = 0;
    for (; message < least_messages || stale < wanted; ++message) {
        side.peer.exchange(true); // asks for another message
        stale += chosen.take_message(buffer, flag, value_of(message)) ? 1 : 0;
        await_byte(flag, 0, value_of(message));
    }
    side.peer.exchange(false);
    fmt::print("{} of {} messages were read stale\n", stale, message);
}

void take_part(const Side& side) {
    const Region buffer(side.domain, size, relaxed);
    const Region flag(side.domain, 1, strict);
    Connection link(side);
    const Remote their_buffer = side.peer.exchange(buffer.remote());
    const Remote their_flag = side.peer.exchange(flag.remote());
    if (side.is_server) {
        receive(side, buffer, flag);
        return;
    }
    for (unsigned message = 0; side.peer.exchange(false); ++message) {
        std::memset(buffer.bytes().data(), value_of(message), size);
        link.qp.post(
            {.opcode = IBV_WR_RDMA_WRITE, .local = {buffer.whole()}, .remote = their_buffer});
        link.sends.wait();
        // The flag is a strict write, so it lands the message. Give the reader a chance first.
        usleep(2000);
        link.qp.post(
            {.opcode = IBV_WR_RDMA_WRITE, .local = {buffer.part(0, 1)}, .remote = their_flag});
        link.sends.wait();
    }
}

} // namespace

int main(int argc, char** argv) {
    return run(argc, argv, "Reads a buffer that is being written.", take_part,
               {{"style",
                 "How to read",
                 &style,
                 0,
                 {"flag", "lines", "checksum", "memcpy", "vector", "kernel", "locked"}}});
}
