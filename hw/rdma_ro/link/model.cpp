// SPDX-License-Identifier: GPL-2.0-or-later
#include "link/model.h"

#include <cstring>

#include "wire/frame.h"

namespace rdma_ro::link {
namespace {

using wire::Operation;

constexpr size_t max_bytes = 64 << 20;
constexpr size_t max_flows = RDMA_RO_QP_TABLE_SIZE;
constexpr Time longest_detour = millisecond;

RdmaRoPacketKind kind_of(const wire::Header& header) {
    switch (header.opcode.operation) {
    case Operation::send:
        return RDMA_RO_PACKET_SEND;
    case Operation::write:
        return RDMA_RO_PACKET_WRITE;
    case Operation::read:
    case Operation::flush:
        return RDMA_RO_PACKET_READ;
    case Operation::read_response:
    case Operation::atomic_acknowledge:
        return RDMA_RO_PACKET_RESPONSE;
    case Operation::acknowledge:
        return (header.syndrome & wire::syndrome::kind_mask) == 0 ? RDMA_RO_PACKET_ACK
                                                                  : RDMA_RO_PACKET_NAK;
    case Operation::congestion_notification:
        return RDMA_RO_PACKET_CNP;
    default:
        return RDMA_RO_PACKET_ATOMIC;
    }
}

bool counted(bool happens, uint64_t& counter) {
    counter += happens ? 1 : 0;
    return happens;
}

// Flips a bit that only the ICRC protects.
void flip_a_bit(Buffer frame, const wire::Packet& packet, Random& random) {
    constexpr size_t unchecked = 8 + 5; // UDP, and the BTH up to byte 4, which the ICRC masks
    const Buffer checked =
        frame.subspan(std::to_address(packet.ip_header.end()) - frame.data() + unchecked);
    checked[random.below(checked.size())] ^= static_cast<uint8_t>(1 << random.below(8));
}

} // namespace

void Model::clear() {
    restart();
    bottleneck_.clear();
    frames_.clear();
    bytes_ = 0;
    stalled_until_ = 0;
}

bool Model::is_perfect() const {
    const RdmaRoLinkSettings& link = settings();
    return (link.direction != direction_ && link.direction != RDMA_RO_DIRECTION_BOTH) ||
           (link.loss + link.duplication + link.reordering + link.corruption + link.ecn == 0 &&
            (link.delay_us | link.mbps | link.stall_ms) == 0 && link.drop == RDMA_RO_PACKET_NONE);
}

// The choices about a packet depend on its place in its flow. They cannot depend on its PSN or QPN,
// which differ from run to run.
Random Model::random_for(const wire::Packet& packet) {
    const wire::Opcode& opcode = packet.header.opcode;
    const size_t kind = opcode == wire::cnp_opcode ? 2 : size_t{opcode.is_response()};
    auto& flows = counts_.flows[kind];
    if (flows.size() == max_flows) {
        flows.clear();
    }
    const wire::Mac& source = packet.route.source_mac;
    PacketFlow& flow =
        flows.try_emplace({source, packet.header.dest_qpn}, PacketFlow{flows.size()}).first->second;
    uint64_t sender = 0;
    std::memcpy(&sender, source.data(), source.size());
    return Random(
        mix(mix(mix(environment_.settings.seed, sender), mix(kind, flow.number)), flow.packets++));
}

// Whether this is the nth packet of a kind, which the user has asked to drop. The connection
// manager's packets are not counted, since the program did not post them.
bool Model::is_chosen(const wire::Header& header) {
    return kind_of(header) == settings().drop && header.dest_qpn != gsi_qpn &&
           ++counts_.of_chosen_kind == settings().drop_nth;
}

Time Model::after_stall(const wire::Header& header, Time due) {
    if (settings().stall_ms == 0 || !header.opcode.is_response()) {
        return due;
    }
    if (++counts_.responses == settings().stall_from) {
        stalled_until_ = environment_.now + settings().stall_ms * millisecond;
    }
    return counted(due < stalled_until_, environment_.counters.link_stalled) ? stalled_until_ : due;
}

bool Model::intercept(Bytes frame) {
    wire::Packet packet;
    if (is_perfect() || wire::decode_frame(frame, packet) != wire::Decoded::packet) {
        return false;
    }
    Counters& counters = environment_.counters;
    QueuedFrame queued{{frame.begin(), frame.end()}, random_for(packet), environment_.now};
    const bool chosen = is_chosen(packet.header);
    if (counted(queued.random.chance(settings().loss) || chosen, counters.link_lost) ||
        counted(bytes_ >= max_bytes, counters.link_queue_drops)) {
        return true;
    }
    drain_bottleneck();
    if (settings().mbps == 0) {
        send_on(std::move(queued), 0);
    } else if (!bottleneck_.admit(std::move(queued), environment_.now)) {
        ++counters.link_queue_drops;
    }
    return true;
}

void Model::drain_bottleneck() {
    while (bottleneck_.next_departure() <= environment_.now) {
        QueuedFrame queued = bottleneck_.take();
        send_on(std::move(queued), bottleneck_.mark_chance());
    }
}

void Model::send_on(QueuedFrame queued, double mark_chance) {
    const RdmaRoLinkSettings& link = settings();
    Counters& counters = environment_.counters;
    auto& [frame, random, departure] = queued;
    wire::Packet packet;
    wire::decode_frame(frame, packet);

    const bool capable = (packet.route.traffic_class & wire::ecn::mask) != 0;
    if (counted(random.chance(std::max(link.ecn, mark_chance)) && capable, counters.link_marked)) {
        wire::mark_congested(frame);
    }
    Time due = after_stall(packet.header, departure + link.delay_us * microsecond);
    if (counted(random.chance(link.duplication), counters.link_duplicated)) {
        hold(due, frame);
    }
    if (counted(random.chance(link.reordering), counters.link_reordered)) {
        due += 1 + random.below(longest_detour);
    }
    if (counted(random.chance(link.corruption), counters.link_corrupted)) {
        flip_a_bit(frame, packet, random);
    }
    hold(due, std::move(frame));
}

void Model::hold(Time due, std::vector<uint8_t> frame) {
    bytes_ += frame.size();
    frames_.emplace(due, std::move(frame));
}

std::optional<std::vector<uint8_t>> Model::take_due() {
    drain_bottleneck();
    if (next_arrival() > environment_.now) {
        return std::nullopt;
    }
    auto node = frames_.extract(frames_.begin());
    bytes_ -= node.mapped().size();
    return std::move(node.mapped());
}

} // namespace rdma_ro::link
