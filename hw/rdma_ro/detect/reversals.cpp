// SPDX-License-Identifier: GPL-2.0-or-later
#include "detect/reversals.h"

namespace rdma_ro::detect {
namespace {

constexpr unsigned loads_of_a_spinner = 16;
// Steal time can hold up the write that would mend the bytes. Naps may count as steal time too, and
// must not put off the verdict for ever.
constexpr Time longest_respite = 250 * millisecond;

// A later write may still mend the bytes, and a spinner that skips old values is correct.
Told told_of(const Reversal& reversal, const Load& load, bool polls, const Machine& machine) {
    if (!polls) {
        const auto read = reversal.writer->strict_read.find(load.cpu.thread());
        return read != reversal.writer->strict_read.end() && read->second > reversal.newer.serial
                   ? Told::completion
                   : Told::nothing;
    }
    const Time respite =
        std::min(reversal.writer->steal_time - reversal.steal_time, longest_respite);
    return reversal.loads >= loads_of_a_spinner && !reversal.newer_was_read &&
                   machine.now() >= reversal.due + respite
               ? Told::spinning
               : Told::nothing;
}

// Returns whether there is no more to learn from the reversal.
bool judge_reversal(Reversal& reversal, const Load& load, Sites& sites, const Machine& machine) {
    const Range both = reversal.range & load.range();
    if (both.empty() || !load.can_use(reversal.older)) {
        return false;
    }
    const Bytes expected = both.in(reversal.range.begin, reversal.newer_bytes);
    if (std::ranges::equal(both.in(load.address, load.value), expected)) {
        return false;
    }
    // The detector sees no stores. If memory has other bytes than the older write's, they are the
    // program's own.
    const uint64_t page_address = load.address - load.address % page_size;
    if (!std::ranges::equal(reversal.range.in(page_address, load.page), reversal.older_bytes)) {
        return true;
    }

    SiteRecord& record = sites.record_of(load.cpu.site());
    const Place place = load.place();
    if (reversal.loads == 0) {
        reversal.site = record.site;
        reversal.address = load.address;
    }
    if (reversal.site == record.site && reversal.address == load.address && ++reversal.loads == 2) {
        sites.note_poll(record, place);
    }
    const Told told = told_of(reversal, load, record.unpolled(place).none(), machine);
    if (told == Told::nothing) {
        return false;
    }
    Example draft = Example::draft(told, load, both, expected, reversal.older);
    draft.overtaker = reversal.newer;
    sites.verdicts.add(record.site, {.grade = Grade::finding,
                                     .example = sites.example_for(record, std::move(draft),
                                                                  load.cpu, *reversal.writer),
                                     .place = place,
                                     .last_counted = reversal.older.message});
    return told == Told::spinning;
}

} // namespace

void judge_reversals(Page& page, const Load& load, Sites& sites, const Machine& machine) {
    for (auto reversal = page.reversals.begin(); reversal != page.reversals.end();) {
        reversal = judge_reversal(*reversal, load, sites, machine) ? page.reversals.erase(reversal)
                                                                   : reversal + 1;
    }
}

} // namespace rdma_ro::detect
