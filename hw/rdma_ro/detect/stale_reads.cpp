// SPDX-License-Identifier: GPL-2.0-or-later
#include "detect/stale_reads.h"

#include "detect/grade.h"

namespace rdma_ro::detect {
namespace {

constexpr size_t max_reads = 32768;
constexpr size_t max_reads_per_page = 1024;

constexpr unsigned refreshes_of_a_sampler = 2;

constexpr size_t vector_size = 16;
// How far strlen and its like may load past the end of a string.
constexpr size_t longest_overshoot = 128;

bool is_of(const StaleRead& read, const Site& site, const Piece& piece) {
    return piece.is_of(read.writer, read.write.serial) && read.site->site == site;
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
        if (held != nullptr && look == Look::first && is_of(*read, load.cpu.site(), *held)) {
            look = Look::further;
        }
        if (!read->range.overlaps(load.range()) || !load.can_use(read->write)) {
            continue;
        }
        const bool is_held = page.holds(read->writer, read->write.serial, load.range());
        if (!is_held && (read->place.words & load.range().words()).none()) {
            continue;
        }
        if (!read->starts.test(load.address % page_size) || read->site->site != load.cpu.site()) {
            if (!is_held && !read->was_rewritten) {
                read->unread &= ~load.range().words();
            }
        } else if (read->last_start == load.address && read->excused_start != load.address &&
                   load.cpu.has_faulted()) {
            read->excused_start = load.address;
            read->starts.reset(load.address % page_size);
        } else if (read->refreshes < refreshes_of_a_sampler && has_moved_on(*read, load, held)) {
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
    const bool samples = read.refreshes >= (is_held ? 1 : refreshes_of_a_sampler);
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
    vector_end_ = load.value.size() >= vector_size ? load.range().end : 0;
}

// strlen and its like load whole vectors, and ignore what lies beyond the string.
bool StaleReads::is_overshoot(const Load& load, const Piece& held) {
    const Range written = Range::of(held.address, held.held);
    const bool overshoots = load.value.size() >= vector_size &&
                            (!written.covers(load.range()) ||
                             (load.address == vector_end_ && held.write.starts_message &&
                              load.address < written.begin + longest_overshoot));
    vector_end_ = overshoots ? load.range().end : 0;
    return overshoots;
}

StaleRead& StaleReads::open(Page& page, const Load& load, const Piece& held) {
    const Site site = load.cpu.site();
    const auto known = std::find_if(page.reads.rbegin(), page.reads.rend(),
                                    [&](Position read) { return is_of(*read, site, held); });
    if (known != page.reads.rend()) {
        return **known;
    }
    if (page.reads.size() == max_reads_per_page) {
        evict(page.reads.front());
    } else if (reads_.size() == max_reads) {
        evict(reads_.begin());
    }
    SiteRecord& record = sites_.record_of(site);
    ++record.open_reads;
    record.last_read_stale = held.write.message;
    reads_.push_back({.site = &record,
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
    const Bytes loaded = stale.in(load.address, load.value);
    const Bytes expected = stale.in(held.address, held.held);
    Example draft{.told = read.told,
                  .virtual_address = load.virtual_address + (stale.begin - load.address),
                  .loaded = {loaded.begin(), loaded.end()},
                  .expected = {expected.begin(), expected.end()},
                  .write = held.part()};
    if (const Write* overtaker =
            held.writer->overtaker_of(held.write, read.site->site.address_space)) {
        draft.overtaker = *overtaker;
        read.told_by_its_queue_pair = overtaker->kind != Write::Kind::payload ||
                                      overtaker->message.qpn == held.write.message.qpn;
    }
    read.example = sites_.example_for(*read.site, std::move(draft), load.cpu, *held.writer);
}

void StaleReads::note_new_write(Page& page, Range range) {
    for (const Position read : page.reads) {
        read->was_rewritten |= read->range.overlaps(range);
        read->refreshes += read->written == range ? 1 : 0;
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
    const bool is_past = read->was_rewritten || read->site->last_read_stale != read->write.message;
    end(read, is_past ? Grade::finding : Grade::no_room);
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
