// SPDX-License-Identifier: GPL-2.0-or-later
#include "detect/stale_reads.h"

#include "detect/grade.h"

namespace rdma_ro::detect {
namespace {

constexpr size_t max_reads = 32768;
constexpr size_t max_reads_per_page = 1024;
constexpr size_t few_reads = 64;

constexpr size_t vector_size = 16;
// How far strlen and its like may load past the end of a string.
constexpr size_t longest_overshoot = 128;

// The kernel's own work runs in whatever thread it interrupts.
uint64_t thread_of(const Load& load) {
    return load.cpu.site().address_space == 0 ? 0 : load.cpu.thread();
}

bool is_by(const StaleRead& read, const Load& load) {
    return read.site->site == load.cpu.site() && read.thread == thread_of(load);
}

bool is_of(const StaleRead& read, const Load& load, const Piece& piece) {
    return piece.is_of(read.writer, read.write.serial) && is_by(read, load);
}

// The load is of landed bytes that the read got stale, and is no repeat of its own.
void note_second_read(StaleRead& read, const Load& load) {
    const Words others = ~load.range().words();
    read.unread &= others;
    // memcmp has one instruction to find a difference, and another to look at it.
    if (read.site->site.is_of_one_call_with(load.cpu.site())) {
        read.place.words &= others;
    }
}

// A whole version of the bytes has come and gone since the read.
void note_version_between(const Page& page, StaleRead& read, const Write& version) {
    const uint64_t address_space = read.site->site.address_space;
    read.was_outrun |= read.writer->overtaker_of(version, address_space) == nullptr;
    read.was_skipped |= std::ranges::none_of(page.reads, [&](auto other) {
        return other->writer == read.writer && other->write.serial == version.serial &&
               other->site->site.address_space == address_space;
    });
}

// Whether a site that loads these bytes again is reading the next message, and not retrying.
bool has_moved_on(const StaleRead& read, const Load& load, const Piece* held) {
    if (!read.is_suspect || !read.was_rewritten || read.site->last_retried == read.write.message ||
        read.site->unpolled(load.place()).none()) {
        return false;
    }
    return held == nullptr || (!held->is_of(read.writer, read.write.serial) &&
                               held->writer->told_of(held->write, read.site->site.address_space) >=
                                   std::max(read.told, Told::word));
}

} // namespace

StaleReads::Look StaleReads::revisit(Page& page, const Load& load, const Piece* held) {
    Look look = Look::first;
    // From the newest, since each may end.
    for (size_t index = page.reads.size(); index-- > 0;) {
        const Position read = page.reads[index];
        if (held != nullptr && look == Look::first && is_of(*read, load, *held)) {
            look = Look::further;
        }
        if (!read->range.overlaps(load.range()) || !load.can_use(read->write)) {
            continue;
        }
        const bool is_held = page.holds(read->writer, read->write.serial, load.range());
        if (!is_held && (read->place.words & load.range().words()).none()) {
            continue;
        }
        if (!read->starts.test(load.address % page_size) || !is_by(*read, load)) {
            if (!is_held && !read->was_rewritten) {
                note_second_read(*read, load);
            }
        } else if (read->last_start == load.address && read->excused_start != load.address &&
                   load.cpu.has_faulted()) {
            read->excused_start = load.address;
            read->starts.reset(load.address % page_size);
        } else if (!read->was_outrun && has_moved_on(*read, load, held)) {
            read->site->skips |= read->was_skipped;
            end(read);
            continue;
        } else {
            note_retry(page, *read, load, is_held);
            look = is_held ? Look::again : look;
        }
        end_if_settled(read);
    }
    return look;
}

void StaleReads::note_retry(Page& page, StaleRead& read, const Load& load, bool is_held) {
    // If the writer does not wait for a site, that site does not consume messages. It samples a
    // buffer that changes at any time, and must cope with whatever it gets.
    const bool samples = read.was_outrun || (is_held && read.refresh);
    const Words covered = samples ? Words().set() : load.range().whole_lines().words();
    // A helper that polls for the next message does not retry its read of this one.
    if (read.changed_bytes > max_poll_bytes && read.site->unpolled(load.place()).any()) {
        read.was_retried = true;
        read.site->last_retried = read.write.message;
    }
    sites_.note_poll(*read.site, load.place());
    read.last_start = 0;
    // A loop has several loads, and a fast path may have tried before it. The retry is theirs too.
    for (const Position other : page.reads) {
        const Words words = other->place.words & covered;
        if (other->writer == read.writer && other->write.serial == read.write.serial &&
            other->site->site.address_space == read.site->site.address_space && words.any()) {
            sites_.note_poll(*other->site, {other->place.page, words});
            other->place.words &= ~words;
            other->unread &= ~words;
        }
    }
}

void StaleReads::note_clean(const Load& load) {
    if (load.value.size() >= vector_size) {
        if (vector_ends_.size() == max_threads) {
            vector_ends_.clear();
        }
        vector_ends_[load.cpu.thread()] = load.range().end;
    } else if (!vector_ends_.empty()) {
        vector_ends_.erase(load.cpu.thread());
    }
}

// strlen and its like load whole vectors, and ignore what lies beyond the string.
bool StaleReads::is_overshoot(const Load& load, const Piece& held) {
    const Range written = Range::of(held.address, held.held);
    const auto last = vector_ends_.extract(load.cpu.thread());
    const bool runs_on = last && last.mapped() == load.address && held.write.starts_message &&
                         load.address < written.begin + longest_overshoot;
    const bool only_touches = load.address != written.begin && !written.covers(load.range());
    const bool overshoots = load.value.size() >= vector_size && (runs_on || only_touches);
    if (overshoots) {
        note_clean(load);
    }
    return overshoots;
}

StaleRead& StaleReads::open(Page& page, const Load& load, const Piece& held) {
    const auto known = std::find_if(page.reads.rbegin(), page.reads.rend(),
                                    [&](Position read) { return is_of(*read, load, held); });
    if (known != page.reads.rend()) {
        return **known;
    }
    if (page.reads.size() == max_reads_per_page) {
        evict(page.reads.front());
    } else if (reads_.size() == max_reads) {
        // A busy site gives way first, so that it cannot hide another's one read.
        for (size_t n = 0; n < few_reads && reads_.front().site->open_reads <= few_reads; ++n) {
            reads_.splice(reads_.end(), reads_, reads_.begin());
        }
        evict(reads_.begin());
    }
    SiteRecord& record = sites_.record_of(load.cpu.site());
    ++record.open_reads;
    reads_.push_back({.site = &record,
                      .thread = thread_of(load),
                      .page = &page,
                      .writer = held.writer,
                      .write = held.write,
                      .written = Range::of(held.address, held.held),
                      .range = load.range(),
                      .place = {load.place().page}});
    return *page.reads.emplace_back(std::prev(reads_.end()));
}

void StaleReads::add(Page& page, const Load& load, const Piece& held) {
    StaleRead& read = open(page, load, held);
    const Range stale = held.range & load.range();
    read.starts.set(load.address % page_size);
    read.last_start = load.address;
    read.range = {std::min(read.range.begin, stale.begin), std::max(read.range.end, stale.end)};

    const bool changes = held.would_change(load);
    if (is_overshoot(load, held) || (!changes && read.changed_bytes > 0)) {
        return;
    }
    const uint64_t address_space = read.site->site.address_space;
    const Told told = held.writer->told_of(held.write, address_space);
    // A better reason for suspicion replaces the looks that came before it.
    if ((changes && read.changed_bytes == 0) ||
        (told > read.told && read.changed_bytes <= max_poll_bytes)) {
        read.place.words = read.unread = {};
        read.changed_bytes = 0;
        read.is_suspect = false;
    }
    const Words words = stale.words();
    read.place.words |= words;
    read.unread |= words;
    read.changed_bytes += changes ? stale.size() : 0;

    const bool is_suspect = told == Told::overtaker ||
                            (read.changed_bytes > (told == Told::word ? 0 : max_poll_bytes) &&
                             read.site->unpolled(load.place()).any());
    const bool is_news = told > std::exchange(read.told, std::max(read.told, told));
    if (is_suspect && (is_news || !read.is_suspect)) {
        read.is_suspect = true;
        take_example(read, load, held);
    }
}

void StaleReads::take_example(StaleRead& read, const Load& load, const Piece& held) {
    const Range stale = held.range & load.range();
    Example draft =
        Example::draft(read.told, load, stale, stale.in(held.address, held.held), held.part());
    if (const Write* overtaker =
            held.writer->overtaker_of(held.write, read.site->site.address_space)) {
        draft.overtaker = *overtaker;
        read.told_by_its_queue_pair = overtaker->kind != Write::Kind::payload ||
                                      overtaker->message.qpn == held.write.message.qpn;
    }
    read.example = sites_.example_for(*read.site, std::move(draft), load.cpu, *held.writer);
}

void StaleReads::note_new_write(Page& page, const Write& write, Range range) {
    for (const Position read : page.reads) {
        read->was_rewritten |= read->range.overlaps(range);
        if (read->written == range) {
            if (const std::optional<Write> between = std::exchange(read->refresh, write)) {
                note_version_between(page, *read, *between);
            }
        }
    }
}

void StaleReads::note_landing(Page& page, const Writer& writer, uint64_t serial) {
    for (size_t index = page.reads.size(); index-- > 0;) {
        if (page.reads[index]->writer == &writer && page.reads[index]->write.serial == serial) {
            end_if_settled(page.reads[index]);
        }
    }
}

// While its write is held, a read must stay, so that the site can ask.
void StaleReads::end_if_settled(Position read) {
    if ((!read->is_suspect || read->unread.none()) &&
        !read->page->holds(read->writer, read->write.serial, read->written)) {
        end(read);
    }
}

void StaleReads::evict(Position read) {
    end(read, read->was_rewritten ? Grade::finding : Grade::no_room);
}

void StaleReads::end(Position read, Grade excuse) {
    judge(*read, excuse, sites_.verdicts);
    --read->site->open_reads;
    std::erase(read->page->reads, read);
    reads_.erase(read);
}

void StaleReads::conclude(const std::function<bool(const StaleRead&)>& which, Grade excuse) {
    for (auto next = reads_.begin(); next != reads_.end();) {
        if (const Position read = next++; which(*read)) {
            end(read, excuse);
        }
    }
}

Verdicts StaleReads::final_verdicts() const {
    Verdicts verdicts = sites_.verdicts;
    for (const StaleRead& read : reads_) {
        judge(read, Grade::finding, verdicts);
    }
    return verdicts;
}

} // namespace rdma_ro::detect
