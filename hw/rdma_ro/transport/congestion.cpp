// SPDX-License-Identifier: GPL-2.0-or-later
#include "transport/congestion.h"

namespace rdma_ro::transport {

using namespace objects;

namespace {

constexpr uint32_t fast_recovery_periods = 5;
constexpr uint32_t additive_periods = 50;
// After those the target grows by this share in each period, so a free link is soon used again.
constexpr double hyper_increase = 1.0 / 16;
constexpr size_t typical_headers = 64;
// If the timer fires late, the QP may send faster to catch up, by at most this much time.
constexpr Time slack = 500 * microsecond;

Path path_back(const wire::Route& route) {
    constexpr uint8_t hop_limit = 64;
    wire::Route back = route;
    std::swap(back.source_mac, back.destination_mac);
    std::swap(back.source, back.destination);
    back.traffic_class = wire::ecn::made_capable(route.traffic_class);
    back.hop_limit = hop_limit;
    return {back};
}

} // namespace

// A marked ACK draws no CNP, since ACKs are not paced. Nor does a marked multicast packet, since
// one congested member should not slow the whole group.
void Congestion::handle_ecn_mark(const wire::Packet& packet) {
    Counters& counters = adapter_.environment.counters;
    ++counters.np_ecn_marked_roce_packets;
    const Path path = path_back(packet.route);
    if (!settings().enabled || now() < state_.next_cnp ||
        packet.header.opcode.operation == wire::Operation::acknowledge ||
        wire::is_multicast(packet.route.destination) || !adapter_.port.may_send(path, true)) {
        return;
    }
    state_.next_cnp = now() + settings().cnp_interval_us * microsecond;
    ++counters.np_cnp_sent;
    const bool datagram = qp_.type == RDMA_RO_QP_UD;
    adapter_.port.send(path,
                       {.opcode = wire::cnp_opcode,
                        .dest_qpn = datagram ? packet.header.source_qpn : qp_.attributes.dest_qpn});
}

void Congestion::handle_cnp() {
    recover();
    if (!limits()) {
        state_.rate = settings().max_mbps;
        state_.alpha = 1;
        record(now(), state_.rate);
    }
    state_.target = state_.rate;
    state_.rate = std::max<double>(state_.rate * (1 - state_.alpha / 2), settings().min_mbps);
    state_.alpha += (1 - state_.alpha) / settings().gain_divisor;
    state_.period_start = now();
    state_.quiet_periods = 0;
    record(now(), state_.rate);
}

// Programs destroy an address handle without waiting for its datagrams to leave. So for a UD queue
// pair the wait counts as a delay, which a control verb ends (rule 14).
bool Congestion::wait_for_slot() {
    if (qp_.type == RDMA_RO_QP_UD || state_.next_packet <= now()) {
        return adapter_.scheduler.delay_until(qp_, state_.next_packet);
    }
    adapter_.scheduler.wake_at(qp_, state_.next_packet);
    return true;
}

// A packet that a control verb has forced out early (rule 14) does not postpone later packets.
// Otherwise the QP could fall silent for long enough to trip a timer.
void Congestion::pace(size_t payload_size) {
    recover();
    if (limits()) {
        state_.next_packet = std::clamp(state_.next_packet, now() - std::min(now(), slack), now()) +
                             transmission_time(payload_size + typical_headers, state_.rate);
    }
}

// Applies the periods that have passed since the last call, so that recovery needs no timer. The
// loop is short, because the target soon grows geometrically and reaches the maximum.
void Congestion::recover() {
    const Time period = settings().period_us * microsecond;
    while (limits() && state_.period_start + period <= now()) {
        state_.period_start += period;
        end_quiet_period();
        const double most = settings().max_mbps;
        record(state_.period_start, std::min(state_.rate, most));
        if (state_.rate >= most || !settings().enabled) {
            state_.rate = 0;
        }
    }
}

void Congestion::end_quiet_period() {
    state_.alpha -= state_.alpha / settings().gain_divisor;
    if (++state_.quiet_periods > fast_recovery_periods) {
        state_.target += settings().increase_mbps;
    }
    if (state_.quiet_periods > fast_recovery_periods + additive_periods) {
        state_.target *= 1 + hyper_increase;
    }
    state_.rate = (state_.rate + state_.target) / 2;
}

void Congestion::record(Time time, double rate) const {
    adapter_.environment.rate_history.add(qp_.number, {time, static_cast<uint32_t>(rate)});
}

} // namespace rdma_ro::transport
