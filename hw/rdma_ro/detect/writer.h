// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <map>

#include "detect/example.h"

namespace rdma_ro::detect {

// What the detector knows of one adapter. Serials of two adapters cannot be compared.
struct Writer {
    // A write that is held, or that has landed while an earlier one still is.
    struct Tracked {
        uint64_t serial;
        uint64_t address; // in RAM
        Message message;
        bool has_landed_early = false;
    };

    static constexpr size_t few_tracked = 1 << 15;

    void* owner = nullptr; // see Demand::adapter
    std::deque<Tracked> tracked;
    size_t compact_at = few_tracked;
    Timeline timeline;
    // Examples whose copy of the timeline has writes that are still held.
    std::deque<std::weak_ptr<Example>> open_examples;

    Time steal_time = 0;
    uint64_t next_serial = 0;
    uint64_t word_before = 0; // another NIC has had a frame since the writes before this serial
    // By thread, the newest strict write that it has read, such as a completion.
    std::map<uint64_t, uint64_t> strict_read;
    // By address space, the newest write that has landed early and been read. The kernel's entry,
    // 0, covers the loads of every process, since the kernel works on their behalf.
    std::map<uint64_t, Write> overtaker_read;

    void add(const Write& write, Time now) {
        if (write.serial >= next_serial) {
            timeline.add(write, now);
            next_serial = write.serial + 1;
        }
    }

    // The writes that are still held stay.
    void forget_history() {
        timeline = {};
        open_examples.clear();
        overtaker_read.clear();
        strict_read.clear();
    }

    // The first whose serial is not less. Most writes land in order.
    std::deque<Tracked>::iterator tracked_from(uint64_t serial) {
        return tracked.empty() || tracked.front().serial >= serial
                   ? tracked.begin()
                   : std::ranges::lower_bound(tracked, serial, {}, &Tracked::serial);
    }

    void note_overtaker_read(uint64_t address_space, const Write& write) {
        for (const uint64_t reader : {address_space, uint64_t{0}}) {
            Write& newest = overtaker_read[reader];
            newest = newest.serial <= write.serial ? write : newest;
        }
    }

    void note_strict_read(uint64_t thread, uint64_t serial) {
        if (strict_read.size() == max_threads) {
            strict_read.clear();
        }
        strict_read[thread] = std::max(strict_read[thread], serial);
    }

    // What has told this process that a held write has landed, if anything has.
    const Write* overtaker_of(const Write& held, uint64_t address_space) const {
        const auto read = overtaker_read.find(address_space);
        return read != overtaker_read.end() &&
                       (read->second.serial > held.serial || read->second.message == held.message)
                   ? &read->second
                   : nullptr;
    }

    Told told_of(const Write& held, uint64_t address_space) const {
        if (overtaker_of(held, address_space) != nullptr) {
            return Told::overtaker;
        }
        return held.serial < word_before || overtaker_of(held, 0) != nullptr ? Told::word
                                                                             : Told::nothing;
    }
};

} // namespace rdma_ro::detect
