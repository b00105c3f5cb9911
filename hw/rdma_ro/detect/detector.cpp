// SPDX-License-Identifier: GPL-2.0-or-later
// Follows the adapters' writes. detector_loads.cpp follows the CPUs' loads.
#include "detect/detector.h"

namespace rdma_ro::detect {

void Detector::holding(Writer& writer, const Write& write, uint64_t address, Bytes bytes,
                       Time due) {
    const Range range = Range::of(address, bytes);
    Page& page = pages_.watch(address, bytes.size());
    page.drop_reversals(range);
    StaleReads::note_new_write(page, write, range);
    page.pieces.push_back({&writer, write, address, range, due, bytes});
    writer.tracked.push_back({write.serial, address, write.message});
    ++tracked_writes_;
    if (writer.tracked.size() > writer.compact_at) {
        compact(writer);
    }
    if (write.starts_message) {
        ++tally_.messages_held;
        tally_.relaxed_messages += write.relaxed ? 1 : 0;
        tally_.relaxed_key_messages += write.target.relaxed() ? 1 : 0;
    }
}

// Behind one write that stays held, any number may come and go.
void Detector::compact(Writer& writer) {
    tracked_writes_ -= std::erase_if(writer.tracked, [&](const Writer::Tracked& tracked) {
        const Page* page = pages_.find(tracked.address);
        return page == nullptr || !page->knows(writer, tracked.serial);
    });
    writer.compact_at = std::max(Writer::few_tracked, 2 * writer.tracked.size());
}

void Detector::landing(Writer& writer, const Write& write, bool early, Time now) {
    writer.timeline.land(write.serial, now);
    for (const std::weak_ptr<Example>& open : writer.open_examples) {
        if (const std::shared_ptr<Example> example = open.lock()) {
            example->timeline.land(write.serial, std::max(now, example->time));
        }
    }

    const auto tracked = writer.tracked_from(write.serial);
    if (tracked == writer.tracked.end() || tracked->serial != write.serial) {
        return;
    }
    const uint64_t address = tracked->address / page_size * page_size + write.address % page_size;
    Page& page = *pages_.find(address);
    page.land(writer, write.serial, {address, address + write.length}, early);
    page.repeats = 0;
    tracked->has_landed_early |= early;
    reads_.note_landing(page, writer, write.serial);
    pages_.release(address, page);
}

// A write has landed early only for as long as an earlier one, or the rest of itself, is held. But
// an ask may land a whole packet and not the next, and the asker has yet to load it. So the writes
// of the oldest message that is held stay too.
void Detector::landed_before(Writer& writer, uint64_t serial) {
    const auto is_of_oldest_held = [&](const Message& message) {
        const auto held = writer.tracked_from(serial);
        return held != writer.tracked.end() && message.number != 0 && held->message == message;
    };
    while (!writer.tracked.empty() && writer.tracked.front().serial < serial) {
        const Writer::Tracked oldest = writer.tracked.front();
        if (oldest.has_landed_early && is_of_oldest_held(oldest.message)) {
            break;
        }
        if (Page* page = oldest.has_landed_early ? pages_.find(oldest.address) : nullptr) {
            std::erase_if(page->pieces,
                          [&](const Piece& piece) { return piece.is_of(&writer, oldest.serial); });
            pages_.release(oldest.address, *page);
        }
        writer.tracked.pop_front();
        --tracked_writes_;
    }
    if (writer.tracked.empty() && writer.overtaker_read.size() > max_threads) {
        writer.overtaker_read.clear();
    }
    std::erase_if(writer.open_examples, [&](const std::weak_ptr<Example>& open) {
        const std::shared_ptr<Example> example = open.lock();
        return !example || example->timeline.writes().empty() ||
               example->timeline.writes().back().write.serial < serial;
    });
}

void Detector::lost_all(Writer& writer) {
    if (writer.tracked.empty()) {
        return;
    }
    pages_.for_each([&](Page& page) {
        std::erase_if(page.pieces, [&](const Piece& piece) { return piece.writer == &writer; });
    });
    tracked_writes_ -= writer.tracked.size();
    writer.tracked.clear();
    writer.overtaker_read.clear();
}

void Detector::end_reads(const Writer& writer, std::optional<uint32_t> qpn) {
    const auto has_ended = [&](const Writer* other, const Write& write) {
        return other == &writer && qpn.value_or(write.message.qpn) == write.message.qpn;
    };
    reads_.conclude([&](const StaleRead& read) { return has_ended(read.writer, read.write); });
    pages_.for_each([&](Page& page) {
        std::erase_if(page.reversals, [&](const Reversal& reversal) {
            return has_ended(reversal.writer, reversal.older);
        });
    });
}

void Detector::queue_pair_destroyed(const Writer& writer, uint32_t qpn) {
    end_reads(writer, qpn);
}

void Detector::unplugged(Writer& writer) {
    lost_all(writer);
    end_reads(writer, std::nullopt);
    pages_.for_each([](Page& page) { page.notices.clear(); });
    pages_.unwatch_idle();
}

void Detector::interrupt_reads() {
    reads_.conclude([](const StaleRead&) { return true; }, Grade::saved);
    pages_.for_each([](Page& page) { page.reversals.clear(); });
}

void Detector::forget() {
    interrupt_reads();
    reads_.forget_threads();
    sites_.clear();
    pages_.unwatch_idle();
    tally_ = {};
}

std::string Detector::report(const Writer& writer) const {
    return to_json(reads_.final_verdicts(), tally_, writer.timeline);
}

} // namespace rdma_ro::detect
