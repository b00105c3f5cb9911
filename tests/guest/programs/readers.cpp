// SPDX-License-Identifier: GPL-2.0-or-later
// One bug, a poll of the last byte, with each kind of load that the detector must see:
// readers STYLE. Stale data is no error, so it exits with 0.
#include "common/patience.h"
#include "common/program.h"
#include "names.h"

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
constexpr uint8_t messages = 4;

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
// with stale data. The tests find the line that the detector must name by its comment.

bool copy_with_memcpy(const Region& buffer, uint8_t value) {
    await_byte(buffer, size - 1, value);
    std::memcpy(copy.data(), buffer.bytes().data(), unknown_size); // stale: memcpy
    return copy_is_stale(value);
}

[[gnu::target("avx")]] bool load_a_vector(const Region& buffer, uint8_t value) {
    const auto* middle = reinterpret_cast<const volatile __m256i*>(&buffer.bytes()[size / 2]);
    await_byte(buffer, size - 1, value);
    const __m256i vector = *middle; // stale: vector
    return static_cast<uint8_t>(vector[0]) != value;
}

bool load_by_locked_instructions(const Region& buffer, uint8_t value) {
    uint8_t* const bytes = buffer.bytes().data();
    spin_until("a byte", [&] { return __sync_bool_compare_and_swap(&bytes[size - 1], value, 0); });
    return __sync_val_compare_and_swap(&bytes[size / 2], 0xff, 0) != value; // stale: locked
}

bool copy_in_the_kernel(const Region& buffer, uint8_t value) {
    static const int file = memfd_create("copy", 0);
    await_byte(buffer, size - 1, value);
    check_errno(pwrite(file, buffer.bytes().data(), size, 0) == size, "pwrite"); // stale: kernel
    check_errno(pread(file, copy.data(), size, 0) == size, "pread");
    return copy_is_stale(value);
}

const std::map<std::string, bool (*)(const Region&, uint8_t)> styles{
    {"memcpy", copy_with_memcpy},
    {"vector", load_a_vector},
    {"kernel", copy_in_the_kernel},
    {"locked", load_by_locked_instructions},
};

void take_part(const Side& side) {
    const Region buffer(side.domain, size, relaxed);
    Connection link(side);
    const Remote their_buffer = side.peer.exchange(buffer.remote());
    unsigned stale = 0;
    for (uint8_t value = 1; value <= messages; ++value) {
        side.peer.barrier();
        if (side.is_server) {
            stale += styles.at(style)(buffer, value) ? 1 : 0;
        } else {
            std::memset(buffer.bytes().data(), value, size);
            link.qp.post(
                {.opcode = IBV_WR_RDMA_WRITE, .local = {buffer.whole()}, .remote = their_buffer});
            link.sends.wait();
        }
    }
    side.peer.barrier();
    if (side.is_server) {
        fmt::print("{} of {} messages were read stale\n", stale, messages);
    }
}

} // namespace

int main(int argc, char** argv) {
    return run(argc, argv, "Reads a buffer that is being written.", take_part,
               {{"style", "How to read", &style, 0, names_in(styles)}});
}
