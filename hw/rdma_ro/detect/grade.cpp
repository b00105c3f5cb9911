// SPDX-License-Identifier: GPL-2.0-or-later
// The table of verdicts in docs/detector.md.
#include "detect/grade.h"

namespace rdma_ro::detect {
namespace {

// As if nobody had read the words again.
std::optional<Grade> grade_by_reason(const StaleRead& read, const Words& words) {
    if (read.changed_bytes == 0) {
        return Grade::unchanged;
    }
    const bool is_few = std::min(read.changed_bytes, 8 * words.count()) <= max_poll_bytes;
    switch (read.told) {
    case Told::overtaker:
        // An event loop glances at each of its connections, whatever it has had from another.
        return is_few && read.site->polls() && !read.told_by_its_queue_pair ? Grade::few_bytes
                                                                            : Grade::finding;
    case Told::word:
        // The word may be about something else, and the load a glance at a flag. But memcmp also
        // stops after a few bytes of a long message.
        return is_few && (read.site->polls() || read.write.length <= max_poll_bytes)
                   ? Grade::few_bytes
                   : Grade::finding;
    default:
        return is_few ? std::nullopt : std::optional(Grade::untold);
    }
}

std::optional<Grade> grade_of(const StaleRead& read, const Words& unpolled) {
    if (unpolled.none()) {
        // A poller's last look may have missed something that it had been told of.
        const bool gave_up = read.told == Told::overtaker && read.told_by_its_queue_pair &&
                             read.unread.any() && !read.was_rewritten && read.changed_bytes > 0 &&
                             read.changed_bytes <= max_poll_bytes;
        return gave_up ? std::optional(Grade::polls) : std::nullopt;
    }
    const std::optional<Grade> grade = grade_by_reason(read, unpolled);
    if (read.was_retried || (read.unread & unpolled).none()) {
        return grade == Grade::finding ? std::optional(Grade::read_again) : std::nullopt;
    }
    return grade == Grade::finding && read.site->skips ? Grade::skips : grade;
}

} // namespace

void judge(const StaleRead& read, Grade excuse, Verdicts& verdicts) {
    if (!read.is_suspect) {
        return;
    }
    const Words unpolled = read.site->unpolled(read.place);
    if (const std::optional<Grade> grade = grade_of(read, unpolled)) {
        verdicts.add(read.site->site, {.grade = grade == Grade::finding ? excuse : *grade,
                                       .example = read.example,
                                       .place = {read.place.page, unpolled},
                                       .last_counted = read.write.message});
    }
}

} // namespace rdma_ro::detect
