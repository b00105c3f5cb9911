// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcie/engine.h"

#include <array>

namespace rdma_ro::pcie {
namespace {

struct CauseRecord {
    const char* name;
    uint64_t Counters::* counter;
};

// In the order of FlushCause.
constexpr std::array<CauseRecord, 6> causes{{
    {"strict write", &Counters::flushes_by_strict_write},
    {"device read", &Counters::flushes_by_device_read},
    {"register read", &Counters::flushes_by_register_read},
    {"config access", &Counters::flushes_by_config_access},
    {"capacity", &Counters::flushes_by_capacity},
    {"stop", &Counters::flushes_by_stop},
}};

Write payload(uint64_t address, bool relaxed) {
    return {.address = address, .kind = Write::Kind::payload, .relaxed = relaxed};
}

} // namespace

// Rules 3 and 4. The device checks Enable Relaxed Ordering itself, so the driver need not.
bool Engine::carries_ro(bool relaxed_key) const {
    const RdmaRoProfile profile = environment_.settings.profile;
    return environment_.bus.relaxed_ordering && profile != RDMA_RO_PROFILE_STRICT &&
           (relaxed_key || profile == RDMA_RO_PROFILE_FORCE_RO);
}

void Engine::count_tlps(uint64_t address, size_t length, bool relaxed) {
    Counters& counters = environment_.counters;
    (relaxed ? counters.relaxed_tlps : counters.strict_tlps) +=
        blocks_spanned(address, length, environment_.bus.max_payload);
}

void Engine::write_payload(uint64_t address, Bytes bytes, const Target& target,
                           const MessageTiming& timing, Part part) {
    Write write = payload(address, carries_ro(target.relaxed()));
    write.message = timing.message;
    write.target = target;
    write.starts_message = part.first;
    count_tlps(address, bytes.size(), write.relaxed);
    if (environment_.on_demand()) {
        write_on_demand(write, bytes, timing, part);
        return;
    }
    if (write.relaxed) {
        issue_relaxed(write, bytes, timing, part);
    } else {
        issue(write, bytes, timing.data_delay, timing.rank);
    }
    if (timing.blocking_time > 0 && holding()) {
        blocked_until_ = std::max(blocked_until_, environment_.now + timing.blocking_time);
    }
}

// The connection manager's messages are not held: they are the same for every program.
void Engine::write_on_demand(Write write, Bytes bytes, const MessageTiming& timing, Part part) {
    if (write.is_background()) {
        issue(write, bytes);
        return;
    }
    admit(write, bytes);
    const bool small = part.first && part.last && bytes.size() <= environment_.settings.granule;
    buffers_request_ = (buffers_request_ && held_.has_buffered()) ||
                       (loopback_ && write.message.kind != Message::Kind::read);
    on_demand_.note_payload(write, part, loopback_);
    hold_on_demand(write, bytes,
                   {.rank = timing.rank,
                    .buffered = loopback_,
                    .settles = write.relaxed && small && timing.data_delay > 0});
}

void Engine::hold_on_demand(const Write& write, Bytes bytes, Hold hold) {
    hold.since = environment_.now;
    hold.due = environment_.now + environment_.patience();
    held_.hold(write, bytes, hold);
}

// Every write comes through here once. Makes room to hold it, and numbers it.
void Engine::admit(Write& write, Bytes bytes) {
    while (environment_.on_demand() && !held_.has_room(bytes.size())) {
        ++environment_.counters.flushes_by_capacity;
        held_.land_oldest();
    }
    if (!held_.has_room(bytes.size())) {
        flush(FlushCause::capacity);
    }
    write.serial = next_serial_++;
    write.length = static_cast<uint32_t>(bytes.size());
}

// Lands first the bytes that a program is likely to poll: the last granule of a message, and for
// some messages the first too. The bytes between are held. A granule divides every
// Max_Payload_Size, so no cut falls inside a word that must land whole (rule 8).
void Engine::issue_relaxed(const Write& whole, Bytes bytes, const MessageTiming& timing,
                           Part part) {
    const uint64_t address = whole.address;
    const size_t granule = environment_.settings.granule;
    const size_t size = bytes.size();
    const size_t tail = part.last ? std::min(size, (address + size - 1) % granule + 1) : 0;
    const size_t first_granule = granule - address % granule;
    const size_t head =
        part.first && timing.head_first && first_granule < size - tail ? first_granule : 0;
    const Time body_delay =
        std::max(timing.data_delay + environment_.hold_time(), timing.blocking_time);

    const auto issue_range = [&](size_t from, size_t to, Time delay, uint64_t rank) {
        if (from < to) {
            issue(whole.part(from, to - from), bytes.subspan(from, to - from), delay, rank);
        }
    };
    issue_range(0, head, timing.data_delay, timing.rank);
    issue_range(head, size - tail, body_delay, timing.rank + 1);
    issue_range(size - tail, size, timing.data_delay, timing.rank);
}

void Engine::write_frame(uint64_t address, Bytes bytes) {
    const bool relaxed = carries_ro(true);
    count_tlps(address, bytes.size(), relaxed);
    issue(payload(address, relaxed), bytes);
}

void Engine::write_control(uint64_t address, Bytes bytes, bool send_completion) {
    Write write{.address = address, .kind = Write::Kind::control};
    count_tlps(address, bytes.size(), false);
    admit(write, bytes);
    if (environment_.on_demand() && !held_.empty()) {
        buffers_request_ |= !send_completion; // it may be the store of an ATOMIC WRITE
        hold_on_demand(write, bytes,
                       {.buffered = held_.has_buffered(), .send_completion = send_completion});
    } else {
        issue_admitted(write, bytes);
    }
}

void Engine::interrupt(unsigned vector) {
    ++environment_.counters.strict_tlps;
    Write write{.address = vector, .kind = Write::Kind::interrupt};
    if (held_.has_room(0) && on_demand_.delays_interrupt()) {
        admit(write, {});
        hold_on_demand(write, {}, {.buffered = held_.has_buffered()});
        review_interrupt_at_ = std::min(review_interrupt_at_, environment_.now + millisecond);
    } else {
        issue(write, {});
    }
}

void Engine::write_at_once(uint64_t address, Bytes bytes) {
    flush(FlushCause::strict_write);
    count_tlps(address, bytes.size(), false);
    issue({.address = address, .kind = Write::Kind::control}, bytes);
}

void Engine::issue(Write write, Bytes bytes, Time delay, uint64_t rank) {
    admit(write, bytes);
    issue_admitted(write, bytes, delay, rank);
}

void Engine::issue_admitted(const Write& write, Bytes bytes, Time delay, uint64_t rank) {
    const Time now = environment_.now;
    const Time due = write.relaxed ? now + delay : std::max(now + delay, blocked_until());
    if (due > now) {
        held_.hold(write, bytes, {.due = due, .rank = rank});
        return;
    }
    held_.issue_buffered();
    environment_.observer.issued(write);
    if (!write.relaxed) {
        flush(FlushCause::strict_write);
    }
    held_.pass(write, bytes);
}

bool Engine::read(uint64_t address, Buffer into, ReadFor user) {
    if (!held_.has_buffered() || user == ReadFor::anyone ||
        (user == ReadFor::responder && buffers_request_)) {
        flush(FlushCause::device_read);
    } else if (held_.has_issued()) {
        count_flush(FlushCause::device_read);
        held_.land_issued();
    }
    return read_passing(address, into);
}

// PCIe 2.4.1, C2b: an AtomicOp with RO may pass posted writes. No later write passes its store.
bool Engine::read_for_atomic(uint64_t address, uint64_t& value, bool relaxed_key) {
    return atomic_carries_ro(relaxed_key) ? read_passing(address, buffer_of(value))
                                          : read(address, buffer_of(value));
}

void Engine::write_atomic(uint64_t address, uint64_t value, bool relaxed_key, uint32_t qpn) {
    const bool relaxed = atomic_carries_ro(relaxed_key);
    count_tlps(address, sizeof value, relaxed);
    Write write = payload(address, relaxed);
    write.message.qpn = qpn;
    // This lands at once. Either it is relaxed, or its read has just landed all held writes.
    issue(write, bytes_of(value));
}

bool Engine::read_passing(uint64_t address, Buffer into) {
    if (into.empty() || bus_.read(address, into)) {
        return true;
    }
    ++environment_.counters.dma_faults;
    environment_.guest_error("DMA read of an address that is not mapped to RAM", address);
    return false;
}

void Engine::count_flush(FlushCause cause) {
    const CauseRecord& record = causes[static_cast<size_t>(cause)];
    ++(environment_.counters.*record.counter);
    environment_.observer.flushing(record.name, held_.size());
}

void Engine::flush(FlushCause cause) {
    if (cause == FlushCause::stop) {
        blocked_until_ = 0; // a snapshot may turn the clock back
        review_interrupt_at_ = never;
        on_demand_.forget_waste();
    }
    if (held_.empty()) {
        return;
    }
    count_flush(cause);
    held_.issue_buffered();
    if (cause == FlushCause::strict_write) {
        held_.push_out();
    } else {
        held_.land_due(never);
    }
    blocked_until_ = 0;
}

void Engine::land_due() {
    if (review_interrupt_at_ <= environment_.now) {
        review_interrupt_at_ = never;
        if (held_.has_interrupt() && on_demand_.delays_interrupt()) {
            review_interrupt_at_ = environment_.now + millisecond;
        } else if (held_.has_interrupt()) {
            flush(FlushCause::strict_write);
        }
    }
    if (held_.next_due() <= environment_.now) {
        ++environment_.counters.flushes_by_timer;
        held_.land_due(environment_.now);
    }
}

} // namespace rdma_ro::pcie
