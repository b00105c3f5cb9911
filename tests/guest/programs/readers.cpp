// SPDX-License-Identifier: GPL-2.0-or-later
// Ways to read a relaxed buffer that is being written, for the detector to judge: readers STYLE.
// None checks its payload in the end, so all exit with 0.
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
constexpr uint8_t messages = 40; // message n has n in every byte

std::string style;
std::array<uint8_t, size> copy;
volatile size_t unknown_size = size; // so that memcpy stays a call

void await_byte(const Region& buffer, size_t offset, uint8_t value) {
    spin_until("a byte", [&] { return buffer.load(offset) == value; });
}

// These three are sound.

void poll_a_strict_flag(const Region& buffer, const Region& flag, uint8_t value) {
    await_byte(flag, 0, value);
    std::memcpy(copy.data(), buffer.bytes().data(), unknown_size);
}

void poll_every_line(const Region& buffer, const Region& /*flag*/, uint8_t value) {
    for (size_t end = size; end > 0; end -= line) {
        await_byte(buffer, end - 1, value);
        std::memcpy(&copy[end - line], &buffer.bytes()[end - line], line);
    }
}

void retry_on_a_checksum(const Region& buffer, const Region& /*flag*/, uint8_t value) {
    await_byte(buffer, size - 1, value);
    spin_until("a whole message", [&] {
        usleep(value % 2 == 0 ? 0 : 1500); // so that some retries come only after the landing
        std::memcpy(copy.data(), buffer.bytes().data(), unknown_size);
        return std::ranges::count(copy, value) == size;
    });
}

// These are not. The tests find their lines by the comments.

void copy_with_memcpy(const Region& buffer, const Region& /*flag*/, uint8_t value) {
    await_byte(buffer, size - 1, value);
    std::memcpy(copy.data(), buffer.bytes().data(), unknown_size); // stale: memcpy
    asm volatile("" ::: "memory"); // or it would be a jump, and leave no frame
}

[[gnu::target("avx")]] void load_a_vector(const Region& buffer, const Region& /*flag*/,
                                          uint8_t value) {
    const auto* middle = reinterpret_cast<const volatile __m256i*>(&buffer.bytes()[size / 2]);
    await_byte(buffer, size - 1, value);
    [[maybe_unused]] const __m256i vector = *middle; // stale: vector
}

void load_by_locked_instructions(const Region& buffer, const Region& /*flag*/, uint8_t value) {
    uint8_t* const bytes = buffer.bytes().data();
    spin_until("a byte", [&] { return __sync_bool_compare_and_swap(&bytes[size - 1], value, 0); });
    copy[0] = __sync_val_compare_and_swap(&bytes[size / 2], 0xff, 0); // stale: locked
}

void copy_in_the_kernel(const Region& buffer, const Region& /*flag*/, uint8_t value) {
    static const int file = memfd_create("copy", 0);
    await_byte(buffer, size - 1, value);
    check_errno(pwrite(file, buffer.bytes().data(), size, 0) == size, "pwrite");
}

const std::map<std::string, void (*)(const Region&, const Region&, uint8_t)> styles{
    {"flag", poll_a_strict_flag},
    {"lines", poll_every_line},
    {"checksum", retry_on_a_checksum},
    {"memcpy", copy_with_memcpy},
    {"vector", load_a_vector},
    {"kernel", copy_in_the_kernel},
    {"locked", load_by_locked_instructions},
};

void take_part(const Side& side) {
    const Region buffer(side.domain, size, relaxed);
    const Region flag(side.domain, 1, strict);
    Connection link(side);
    const Remote their_buffer = side.peer.exchange(buffer.remote());
    const Remote their_flag = side.peer.exchange(flag.remote());
    for (uint8_t value = 1; value <= messages; ++value) {
        side.peer.barrier();
        if (side.is_server) {
            styles.at(style)(buffer, flag, value);
            await_byte(flag, 0, value);
            continue;
        }
        std::memset(buffer.bytes().data(), value, size);
        link.qp.post(
            {.opcode = IBV_WR_RDMA_WRITE, .local = {buffer.whole()}, .remote = their_buffer});
        link.sends.wait();
        // The flag ends the hold, and keeps this message apart from the next.
        usleep(2000);
        link.qp.post(
            {.opcode = IBV_WR_RDMA_WRITE, .local = {buffer.part(0, 1)}, .remote = their_flag});
        link.sends.wait();
    }
    side.peer.barrier();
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
