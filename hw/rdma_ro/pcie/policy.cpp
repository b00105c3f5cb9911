// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcie/policy.h"

namespace rdma_ro::pcie {
namespace {

enum class Lateness { data, data_blocking, blocking, fetch, completion, kinds };

constexpr uint64_t first_messages = 64;

// Message n is late with probability min(1/2, 32/n): a short test is hit at once, and the median
// of a long benchmark is not.
bool is_late(Random& random, uint64_t n) {
    return random.below(std::max(n, first_messages)) < first_messages / 2;
}

// On demand, a bug must show in its first message, so the first ones are all chosen.
bool is_first_or_late(Random& random, uint64_t n) {
    return n <= first_messages || is_late(random, n);
}

Random random_for(const Environment& environment, const MessageFlow& flow, uint64_t n) {
    return Random(mix(mix(environment.own_seed(), flow.id), n));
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
    Random random = random_for(environment, flow, n);
    timing.rank = random.next() >> 1;
    timing.head_first = random.below(2) == 0;
    if (is_late(random, n)) {
        const Time hold = environment.hold_time();
        const auto kind =
            static_cast<Lateness>(random.below(static_cast<uint64_t>(Lateness::kinds)));
        make_late(timing, kind, hold, random.below(4) == 0 ? 10 * hold : hold);
    }
    if (environment.on_demand()) {
        timing.data_delay = is_first_or_late(random, n) ? environment.hold_time() : 0;
        timing.blocking_time = 0;
    }
    return timing;
}

bool next_post_waits(const Environment& environment, const MessageFlow& flow) {
    Random random = random_for(environment, flow, flow.messages + 1);
    return is_first_or_late(random, flow.messages + 1);
}

// Only half the time. If arming always landed the late CQEs, an event-driven program would never
// meet one.
bool completions_beat_arming(const Environment& environment, uint32_t entries) {
    return mix(environment.own_seed(), ~uint64_t{entries}) % 2 == 0;
}

} // namespace rdma_ro::pcie
