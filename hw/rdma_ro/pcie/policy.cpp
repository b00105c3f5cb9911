// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcie/policy.h"

namespace rdma_ro::pcie {
namespace {

enum class Lateness { data, data_blocking, blocking, fetch, completion, kinds };

// Message n is late with probability min(1/2, 32/n): a short test is hit at once, and the median
// of a long benchmark is not.
bool is_late(Dice& dice, uint64_t n) {
    constexpr uint64_t scale = 32;
    return dice.below(std::max(n, 2 * scale)) < scale;
}

void make_late(Fate& fate, Lateness kind, Time hold, Time duration) {
    // The body of a relaxed message follows its tail by one hold time, and must land within ten.
    const Time data_delay = std::min(duration, 9 * hold);
    switch (kind) {
    case Lateness::data:
        fate.data_delay = data_delay;
        break;
    case Lateness::data_blocking:
        fate.data_delay = data_delay;
        fate.blocking_time = data_delay + hold;
        break;
    case Lateness::blocking:
        fate.blocking_time = duration;
        break;
    case Lateness::fetch:
        fate.fetch_delay = duration;
        break;
    default:
        fate.completion_delay = duration;
    }
}

} // namespace

Fate next_fate(const Environment& environment, Stream& stream, Message::Kind message_kind) {
    const uint64_t n = ++stream.messages;
    Fate fate{.message = {stream.id, n, stream.qpn, message_kind}};
    if (environment.settings.profile == RDMA_RO_PROFILE_STRICT) {
        return fate;
    }
    Dice dice(mix(mix(environment.own_seed(), stream.id), n));
    fate.rank = dice.roll() >> 1;
    fate.head_first = dice.below(2) == 0;
    if (is_late(dice, n)) {
        const Time hold = environment.hold_time();
        const auto kind = static_cast<Lateness>(dice.below(static_cast<uint64_t>(Lateness::kinds)));
        make_late(fate, kind, hold, dice.below(4) == 0 ? 10 * hold : hold);
    }
    return fate;
}

// Not always: a program that sleeps for each completion is to meet late ones too.
bool completions_beat_arming(const Environment& environment, uint32_t entries) {
    return mix(environment.own_seed(), ~uint64_t{entries}) % 2 == 0;
}

} // namespace rdma_ro::pcie
