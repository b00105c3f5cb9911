// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcie/on_demand.h"

#include <utility>

namespace rdma_ro::pcie {
namespace {

constexpr Time longest_post_delay = 10 * millisecond;
// How long one thread's completion waits for another thread to finish reading.
constexpr Time longest_turn = 100 * millisecond;
// In loopback, how long a sender's completion waits for the receiver to look: several time slices
// of a guest with one CPU.
constexpr Time longest_wait_for_reader = 40 * millisecond;
// With more WRITEs than this under way, the sender is streaming, and waits for no reader.
constexpr unsigned most_awaited_writes = 16;
// A program that asks for more of one message checks all of it. It then gets a packet for each ask,
// or a long message would take all its patience.
constexpr unsigned asks_by_granule = 32;

} // namespace

void OnDemand::note_payload(const Write& write, Part part, bool looped) {
    const Message& message = write.message;
    const bool fresh = held_.empty();
    if (fresh) {
        arriving_.clear();
        reader_.reset();
        withheld_.reset();
        loopback_ = {};
    }
    if (part.last) {
        arriving_.erase(message.flow);
    } else if (part.first || fresh) {
        arriving_[message.flow] = message.number;
    }
    if (part.first && !is_readers_turn()) {
        reader_.reset();
    }
    if (looped && part.last) {
        loopback_.ends_with_write = message.kind == Message::Kind::write;
        if (loopback_.ends_with_write) {
            loopback_.last_write = write;
            loopback_.has_immediate = part.immediate;
            ++loopback_.writes;
        }
    }
}

// Steal time prolongs a wait only until the oldest write has used four fifths of its patience. A
// wait in vain must run out first, or it would never count as waste.
Time OnDemand::end_of(const GuestWait& wait, Time length) const {
    const Time end = wait.start() + length;
    return std::clamp(held_.next_due() - environment_.patience() / 5, end,
                      end + wait.stolen(environment_));
}

// A thread has got what it asked for, such as a flag, and data that came before is still held. If
// the program has a bug, that thread is now about to read the data.
bool OnDemand::is_readers_turn() const {
    return reader_ && reader_->answer && !reader_->done && !held_.empty() &&
           (held_.oldest().serial <= reader_->answer->serial ||
            held_.oldest().message == reader_->answer->message);
}

void OnDemand::note_post(const MessageFlow& flow) {
    waste_.of_posters.earn(poster_);
    if (!posts_ && held_.has_issued() &&
        ((is_readers_turn() && waste_.of_posters.may_wait(poster_)) ||
         next_post_waits(environment_, flow))) {
        posts_ = {GuestWait(environment_)};
    }
}

Time OnDemand::posts_wait_until() const {
    if (!posts_ || posts_->is_over || !held_.has_issued()) {
        return 0;
    }
    const Time end = end_of(posts_->wait, longest_post_delay);
    return end > environment_.now ? end : 0;
}

// The detector does not see every kind of waiting, such as a loop over several addresses.
void OnDemand::end_post_delay() {
    if (posts_ && !std::exchange(posts_->is_over, true) && is_readers_turn()) {
        waste_.of_posters.waste(poster_);
    }
}

void OnDemand::release_posts() {
    end_post_delay();
    posts_.reset();
}

// In a reader's turn, only that thread's waiting counts. Others may be waiting all the time.
void OnDemand::note_wait(const Demand& demand) {
    const bool by_reader = reader_ && reader_->thread == demand.thread;
    if (posts_ && (by_reader || demand.kind == RDMA_RO_DEMAND_HALT || !is_readers_turn())) {
        posts_->is_over = true;
    }
    if (by_reader && demand.kind == RDMA_RO_DEMAND_WAIT) {
        reader_->done = reader_->answer.has_value();
    }
}

// A thread that gets the payload that it asks for has not waited, and is about to read.
bool OnDemand::serve(const Demand& demand) {
    const auto writes = demand.kind == RDMA_RO_DEMAND_ASK
                            ? held_.writes_to(demand.address, demand.length)
                            : std::vector<HeldWrites::Position>();
    if (demand.kind == RDMA_RO_DEMAND_POST) {
        poster_ = demand.thread;
    } else if (demand.kind == RDMA_RO_DEMAND_LOOK) {
        if (!is_readers_turn()) {
            reader_ = {demand.thread, GuestWait(environment_)};
        }
    } else if (writes.empty() || writes.back()->write.kind != Write::Kind::payload) {
        note_wait(demand);
    }
    if (writes.empty()) {
        return false;
    }
    const HeldWrites::Entry& newest = *writes.back();
    if (newest.write.kind != Write::Kind::payload) {
        if (withholds(newest.hold, demand.thread)) {
            return false;
        }
        withheld_.reset();
    } else if (is_ready(writes)) {
        reader_ = {demand.thread, GuestWait(environment_), newest.write};
        if (loopback_.last_write) {
            waste_.of_senders.forgive(poster_);
            waste_.of_patterns.earn(loopback_pattern());
        }
    } else {
        reader_ = {demand.thread, GuestWait(environment_)};
        return false;
    }
    asks_ =
        std::exchange(asked_message_, newest.write.message) == newest.write.message ? asks_ + 1 : 1;
    if (asks_ > asks_by_granule && newest.write.kind == Write::Kind::payload) {
        const uint64_t address = newest.write.address;
        const size_t length = newest.write.length;
        held_.land_asked(held_.writes_to(address, length), address, length);
    } else {
        held_.land_asked(writes, demand.address, demand.length);
    }
    return true;
}

// A message must have arrived whole. Or a program that polls its first byte could read the rest
// before the adapter has it, and no write would be there to judge the read by.
//
// A write that settles waits until none has followed it to the same bytes for a hold time. Or a
// spinning CPU would land each before the next came, and they could never swap (rule 2).
bool OnDemand::is_ready(const std::vector<HeldWrites::Position>& writes) const {
    const Time now = environment_.now, hold = environment_.hold_time();
    const bool may_settle = now < writes.front()->hold.since + 10 * hold;
    return std::ranges::none_of(writes, [&](HeldWrites::Position entry) {
        const auto arriving = arriving_.find(entry->write.message.flow);
        return (arriving != arriving_.end() && arriving->second == entry->write.message.number) ||
               (may_settle && entry->hold.settles && now < entry->hold.since + hold);
    });
}

// A completion is a strict write, so it lands all the data. That would hide the bug of another
// thread, which polls the data itself.
bool OnDemand::withholds(const Hold& completion, uint64_t thread) {
    if (!reader_) {
        return completion.send_completion && waits_for_a_reader(thread);
    }
    if (reader_->thread == thread || (reader_->answer && !is_readers_turn())) {
        return false;
    }
    waste_.of_senders.forgive(thread);
    return waits_for_the_reader(*reader_);
}

// A thread that has only looked may now be asleep, and waiting for this very interrupt. So it gets
// no more time than one that has yet to look.
bool OnDemand::delays_interrupt() {
    if (!environment_.on_demand() || held_.empty()) {
        return false;
    }
    if (reader_ && reader_->answer) {
        return is_readers_turn() && waits_for_the_reader(*reader_);
    }
    return waits_for_a_reader(poster_);
}

// A reader that goes on asking, such as a sampler, gets no more time than one that asked once.
bool OnDemand::waits_for_the_reader(const Reader& reader) {
    withheld_ = withheld_.value_or(GuestWait(environment_));
    if (waste_.of_readers.may_wait(reader.thread) &&
        environment_.now <
            std::min(end_of(reader.turn, longest_turn), end_of(*withheld_, longest_turn))) {
        return true;
    }
    waste_.of_readers.waste(reader.thread);
    return false;
}

// In loopback, a sender that posts and then waits for its completion may get there before the
// receiver has run. It may be that nobody polls the data at all, which only waiting can show.
bool OnDemand::waits_for_a_reader(uint64_t thread) {
    if (!loopback_.last_write || loopback_.last_write->serial < held_.oldest().serial ||
        loopback_.writes > most_awaited_writes) {
        return false;
    }
    if (!loopback_.wait) {
        if (!waste_.of_senders.may_wait(thread) ||
            !waste_.of_patterns.may_wait(loopback_pattern())) {
            return false;
        }
        loopback_.wait.emplace(environment_);
    }
    if (environment_.now < end_of(*loopback_.wait, longest_wait_for_reader)) {
        return true;
    }
    loopback_.wait.reset();
    waste_.of_senders.waste(thread);
    waste_.of_patterns.waste(loopback_pattern());
    return false;
}

// A program that changes its way of sending may have begun to poll the data, and gets a new chance.
uint64_t OnDemand::loopback_pattern() const {
    const Write& write = loopback_.last_write.value();
    const bool is_flag = write.starts_message && write.length <= environment_.settings.granule;
    return mix(write.message.flow, (write.relaxed ? 1 : 0) | (loopback_.ends_with_write ? 2 : 0) |
                                       (loopback_.writes > 1 ? 4 : 0) | (is_flag ? 8 : 0) |
                                       (loopback_.has_immediate ? 16 : 0));
}

} // namespace rdma_ro::pcie
