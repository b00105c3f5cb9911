// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/region.h"

#include <algorithm>

namespace litmus {

// A range of aligned 8-byte words. Both sides lay out their memory in the same way.
struct Area {
    size_t offset;
    size_t size;

    constexpr Area front(size_t bytes) const { return {offset, bytes}; }
    constexpr Area back(size_t bytes) const { return {offset + size - bytes, bytes}; }
};

constexpr size_t word = sizeof(uint64_t);

namespace area {

// The other side's WRITEs, SENDs and atomics go here.
constexpr Area message{0, 2048}; // several TLPs
constexpr Area data = message.front(512);
constexpr Area flag{2048, word};
constexpr Area other_word{2560, word};
// READs and atomics put their results here.
constexpr Area results{4096, 2048};
constexpr Area fetched = results.front(data.size);
constexpr Area result_flag{6144, word};
// Only the CPU writes these.
constexpr Area source{8192, 2048};
constexpr Area second_source{10240, 512};
constexpr Area counters{10752, 512 + word};
constexpr Area constant{12288, 2048};
// The client WRITEs its own to the server's. It takes more packets than rdma-ro sends in one go.
constexpr Area long_message{16384, 256 << 10};

constexpr Area all{0, long_message.offset + long_message.size};

} // namespace area

constexpr uint64_t constant_value = 0x0123456789abcdef;

// Where the other side's memory is.
struct RemoteMemory {
    uint64_t address;
    uint32_t strict_key;
    uint32_t relaxed_key;
};

using Registration = verbs::Handle<ibv_mr, ibv_dereg_mr>;

// One buffer, registered twice: with and without Relaxed Ordering. Loads are acquire loads and
// stores are release stores, so that any reordering that a scenario sees is the adapter's.
class Memory {
public:
    Memory(const verbs::Domain& domain, unsigned access)
        : domain_(domain), access_(access), strict_(domain, area::all.size, access),
          relaxed_(register_again(true)) {
        fill(area::constant, constant_value);
    }

    Registration register_again(bool relaxed) const {
        const unsigned access = relaxed ? access_ | IBV_ACCESS_RELAXED_ORDERING : access_;
        return {ibv_reg_mr(domain_.get(), strict_.bytes().data(), area::all.size, access),
                "ibv_reg_mr"};
    }

    RemoteMemory remote() const {
        return {strict_.remote().address, strict_.remote().key, relaxed_->rkey};
    }

    ibv_sge part(Area area, bool relaxed) const {
        ibv_sge entry = strict_.part(area.offset, area.size);
        entry.lkey = relaxed ? relaxed_->lkey : entry.lkey;
        return entry;
    }

    uint64_t last_word(Area area) const { return load(words(area).back()); }

    template <typename Test>
    bool any_word(Area area, Test test) const {
        return std::ranges::any_of(words(area), [&](uint64_t& at) { return test(load(at)); });
    }

    bool holds(Area area, uint64_t value) const {
        return !any_word(area, [&](uint64_t found) { return found != value; });
    }

    void fill(Area area, uint64_t value) const {
        for (uint64_t& at : words(area)) {
            __atomic_store_n(&at, value, __ATOMIC_RELEASE);
        }
    }

    // A locked instruction that writes back what it read. It takes the four bytes at that offset,
    // which need not be aligned.
    void rewrite_atomically(size_t offset) const {
        auto* bytes = reinterpret_cast<uint32_t*>(&strict_.bytes()[offset]);
        asm volatile("lock addl $0, %0" : "+m"(*bytes) : : "memory", "cc");
    }

private:
    static uint64_t load(const uint64_t& at) { return __atomic_load_n(&at, __ATOMIC_ACQUIRE); }

    std::span<uint64_t> words(Area area) const {
        return {reinterpret_cast<uint64_t*>(&strict_.bytes()[area.offset]), area.size / word};
    }

    const verbs::Domain& domain_;
    unsigned access_;
    verbs::Region strict_;
    Registration relaxed_;
};

} // namespace litmus
