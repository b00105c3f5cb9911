// SPDX-License-Identifier: GPL-2.0-or-later
// Follows the CPUs' loads. detector.h explains the terms, with an example.
#include "detect/detector.h"
#include "detect/reversals.h"

namespace rdma_ro::detect {
namespace {

// A CPU waits if it has loaded one address so many times in a row. It says so again now and then.
constexpr unsigned repeats_of_a_wait = 8;
constexpr unsigned repeats_between_waits = 64;

RdmaRoDemand demand_on(const Piece& held, RdmaRoDemandKind kind, const Load& load) {
    return {.kind = kind,
            .thread = load.cpu.thread(),
            .adapter = held.writer->owner,
            .address = held.write.address + load.address - held.address,
            .length = static_cast<uint32_t>(load.value.size())};
}

void note_overtakers(Page& page, const Load& load) {
    for (Piece& piece : page.pieces) {
        if (!piece.is_held() && piece.range.overlaps(load.range()) && load.can_use(piece.write)) {
            piece.was_read = true;
            piece.writer->note_overtaker_read(load.cpu.site().address_space, piece.part());
        }
    }
}

} // namespace

RdmaRoDemand Detector::loaded(const Load& load) {
    Page* page = pages_.find(load.address);
    if (page == nullptr) {
        return {};
    }
    page->repeats =
        std::exchange(page->last_load, load.address) == load.address ? page->repeats + 1 : 0;
    if (tracked_writes_ > 0 && page->repeats % repeats_between_waits == repeats_of_a_wait &&
        !page->would_change(load)) {
        return {.kind = RDMA_RO_DEMAND_WAIT, .thread = load.cpu.thread()};
    }
    return examine(*page, load, true);
}

void Detector::judge(const Load& load) {
    if (Page* page = pages_.find(load.address)) {
        examine(*page, load, false);
    }
}

RdmaRoDemand Detector::examine(Page& page, const Load& load, bool may_demand) {
    for (const Notice& notice : page.notices) {
        if (page.repeats <= 1 && notice.range.overlaps(load.range())) {
            notice.writer->note_strict_read(load.cpu.thread(), notice.serial);
        }
    }
    if (page.is_idle()) {
        pages_.charge_idle_load(load.address, page);
        return {};
    }
    Piece* held = page.held_for(load);
    const bool is_control = held != nullptr && held->write.kind != Write::Kind::payload;
    const StaleReads::Look look = reads_.revisit(page, load, is_control ? nullptr : held);
    const bool asks = is_control || (look == StaleReads::Look::again && page.would_change(load));
    if (may_demand && held != nullptr && (asks || look == StaleReads::Look::first)) {
        // An ask that the adapter puts off is repeated, and counts once.
        if (asks && !std::exchange(held->was_asked_for, true)) {
            ++tally_.asks;
            ++tally_.reads_judged;
        }
        return demand_on(*held, asks ? RDMA_RO_DEMAND_ASK : RDMA_RO_DEMAND_LOOK, load);
    }

    if (held == nullptr) {
        reads_.note_clean(load);
    } else if (!is_control && look != StaleReads::Look::again) {
        ++tally_.reads_judged;
        reads_.add(page, load, *held);
    }
    tally_.reads_judged += page.repeats == 0 && page.has_reversal(load.range()) ? 1 : 0;
    judge_reversals(page, load, sites_, machine_);
    note_overtakers(page, load);
    return {};
}

} // namespace rdma_ro::detect
