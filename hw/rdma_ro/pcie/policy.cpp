// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcie/policy.h"

namespace rdma_ro::pcie {
namespace {

enum class Lateness { data, data_blocking, blocking, fetch, completion, kinds };

// Message n is late with probability min(1/2, 32/n): a short test is hit at once, and the median
// of a long benchmark is not.
bool is_late(Random& random, uint64_t n) {
    constexpr uint64_t scale = 32;
    return random.below(std::max(n, 2 * scale)) < scale;
}

void make_late(MessageTiming& timing, Lateness kind, Time hold, Time duration) {
    // The body of a relaxed message lands one hold time after its last granule. Rule 10 allows ten
    // hold times in all.
    const Time data_delay = std::min(duration, 9 * hold);
    switch (kind) {
    case Lateness::data:
        timing.data_delay = data_delay;
        break;
    case Lateness::data_blocking:
        timing.data_delay = data_delay;
        timing.blocking_time = data_delay + hold;
        break;
    case Lateness::blocking:
        timing.blocking_time = duration;
        break;
    case Lateness::fetch:
        timing.fetch_delay = duration;
        break;
    default:
        timing.completion_delay = duration;
    }
}

} // namespace

MessageTiming next_timing(const Environment& environment, MessageFlow& flow,
                          Message::Kind message_kind) {
    const uint64_t n = ++flow.messages;
    MessageTiming timing{.message = {flow.id, n, flow.qpn, message_kind}};
    if (environment.settings.profile == RDMA_RO_PROFILE_STRICT) {
        return timing;
    }
    Random random(mix(mix(environment.own_seed(), flow.id), n));
    timing.rank = random.next() >> 1;
    timing.head_first = random.below(2) == 0;
    if (is_late(random, n)) {
        const Time hold = environment.hold_time();
        const auto kind =
            static_cast<Lateness>(random.below(static_cast<uint64_t>(Lateness::kinds)));
        make_late(timing, kind, hold, random.below(4) == 0 ? 10 * hold : hold);
    }
    return timing;
}

// Only half the time. If arming always landed the late CQEs, an event-driven program would never
// meet one.
bool completions_beat_arming(const Environment& environment, uint32_t entries) {
    return mix(environment.own_seed(), ~uint64_t{entries}) % 2 == 0;
}

} // namespace rdma_ro::pcie
