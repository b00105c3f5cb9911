// SPDX-License-Identifier: GPL-2.0-or-later
#include "scene.h"

namespace rdma_ro::fuzz {
namespace {

using namespace sim;

constexpr uint32_t depth = 8;
constexpr size_t region_size = 6 * page_size;
constexpr size_t looping_qp = 4;

} // namespace

Guest::Guest(Node& owner, uint16_t mtu)
    : node(owner), region(owner, region_size), srq(owner, depth),
      frames_out(owner.memory, depth, sizeof(rdma_ro_frame_descriptor)),
      frames_in(owner.memory, depth, sizeof(rdma_ro_frame_descriptor)),
      keys{region.key,
           Region(region, strict_access).key,
           create_key(owner, RDMA_RO_KEY_PHYSICAL, relaxed_access),
           create_key(owner, RDMA_RO_KEY_FAST),
           create_key(owner, RDMA_RO_KEY_WINDOW_1),
           create_key(owner, RDMA_RO_KEY_WINDOW_2)} {
    const auto add = [&](rdma_ro_qp_type type, Address address, const Srq* shared = nullptr) {
        qps.emplace_back(owner, QpOptions{.type = type,
                                          .depth = depth,
                                          .send_stride = 512,
                                          .privileged = shared == nullptr,
                                          .srq = shared,
                                          .address = address,
                                          .mtu = mtu,
                                          .psn = wire::number_mask - 3,
                                          .retries = 2,
                                          .rnr_retries = 2,
                                          .reads = 4});
    };
    add(RDMA_RO_QP_RC, Address::ipv4);
    add(RDMA_RO_QP_RC, Address::ipv6, &srq);
    add(RDMA_RO_QP_UC, Address::vlan);
    add(RDMA_RO_QP_UD, Address::ipv4);
    rdma_ro_command command{RDMA_RO_CMD_ATTACH_GROUP, qps.back().number};
    std::ranges::copy(group, command.group);
    owner.require(command);
    add(RDMA_RO_QP_RC, Address::ipv4);

    command = {RDMA_RO_CMD_START_ETHERNET};
    command.ethernet = {frames_out.describe(), frames_in.describe()};
    owner.require(command);
}

// Both guests give their objects the same numbers and addresses.
Scene::Scene(Input& choices) : input(choices) {
    const Settings settings = seeded(input.any<uint8_t>());
    const auto mtu = input.pick<uint16_t>({1024, 256, 4096});
    network.capacity = input.pick({64, 2});
    guests.emplace_back(network.add_node(settings), mtu);
    guests.emplace_back(network.add_node(settings), mtu);
    for (size_t side = 0; side < guests.size(); ++side) {
        Guest& guest = guests[side];
        const Guest& peer = guests[1 - side];
        for (size_t i = 0; i < guest.qps.size(); ++i) {
            guest.qps[i].connect(i == looping_qp ? guest.qps[i] : peer.qps[i]);
        }
        rdma_ro_address address = peer.node.address(Address::ipv4);
        guest.handle = create_ah(guest.node, address);
        std::ranges::copy(group, address.gid);
        address.mac[0] = 1;
        guest.group_handle = create_ah(guest.node, address);
    }
}

rdma_ro_sge Scene::any_range(const Guest& guest) {
    rdma_ro_sge range =
        guest.region.sge(size_t{8} * input.below(256), input.pick({8, 0, 100, 1024, 2500, 20'000}));
    range.key = input.one_in(4) ? any_key(guest) : range.key;
    return range;
}

Work Scene::any_work(Guest& guest, const Qp& qp) {
    Work work{.opcode = static_cast<uint8_t>(RDMA_RO_OP_SEND + input.below(RDMA_RO_OP_BIND)),
              .local = {any_range(guest)},
              .remote = any_range(guest),
              .flags = static_cast<uint8_t>(input.below(RDMA_RO_SEND_INLINE)),
              .immediate = any_key(guest)};
    if (qp.options.type == RDMA_RO_QP_UD) {
        work.opcode = input.pick({RDMA_RO_OP_SEND, RDMA_RO_OP_SEND_IMMEDIATE});
        work.datagram = {guest.handle, qp.number, default_qkey};
        if (input.one_in(2)) {
            work.datagram = {guest.group_handle, wire::multicast_qpn, default_qkey};
        }
    } else if (work.opcode == RDMA_RO_OP_BIND || work.opcode == RDMA_RO_OP_FAST_REGISTER) {
        const rdma_ro_pages pages = guest.region.list();
        work.map = {guest.region.address, region_size,
                    any_key(guest),       strict_access & ~RDMA_RO_ACCESS_BIND,
                    guest.region.key,     pages.count,
                    pages.first_chunk};
    }
    if (work.opcode <= RDMA_RO_OP_WRITE_IMMEDIATE && input.one_in(4)) {
        work.flags |= RDMA_RO_SEND_INLINE;
        work.inline_data = pattern(input.below(400), 1);
    }
    return work;
}

void Scene::run_for(Time duration) {
    constexpr unsigned most_steps = 600, most_idle_steps = 500;
    const auto progress = [&] {
        uint64_t sum = network.now();
        for (const Guest& guest : guests) {
            const Counters& counters = guest.node.counters();
            sum += counters.strict_tlps + counters.tx_roce_packets + counters.rx_roce_packets +
                   counters.dma_faults;
        }
        return sum;
    };
    unsigned steps = 0, idle_steps = 0;
    uint64_t last = 0;
    network.run_until(
        [&] {
            const uint64_t sum = progress();
            idle_steps = std::exchange(last, sum) == sum ? idle_steps + 1 : 0;
            if (idle_steps == most_idle_steps) {
                throw Defect("a device spins");
            }
            return ++steps == most_steps;
        },
        duration);
}

void Scene::load_sound_stream(Node& node, const Data& stream) {
    try {
        node.load(stream);
    } catch (const std::runtime_error& refusal) {
        throw Defect(refusal.what());
    }
}

void Scene::migrate(Guest& guest) {
    const Data stream = guest.node.save();
    load_sound_stream(guest.node, stream);
    if (guest.node.save() != stream) {
        throw Defect("a migration changed the state");
    }
}

void Scene::poll(Guest& guest) {
    guest.node.take_events();
    for (Qp& qp : guest.qps) {
        for (Cq* cq : {&qp.sends, &qp.receives}) {
            while (cq->poll()) {
            }
        }
    }
    (input.one_in(2) ? any_qp(guest).sends : any_qp(guest).receives).arm(input.one_in(2));
}

void Scene::change_state(Qp& qp) {
    const auto state = static_cast<rdma_ro_qp_state>(input.below(RDMA_RO_QPS_ERROR + 1));
    qp.move_to(state, RDMA_RO_QPF_DRAINED_EVENT);
    if (state == RDMA_RO_QPS_RESET) {
        qp.connect(qp, input.pick({RDMA_RO_QPS_RTS, RDMA_RO_QPS_RTR}));
    }
}

void Scene::change_settings(Guest& guest) {
    Settings settings = seeded(input.any<uint8_t>(), static_cast<RdmaRoProfile>(input.below(3)));
    settings.relaxed_atomics = input.one_in(2);
    settings.broken_root_complex = input.one_in(4);
    settings.flush_before_ack = input.one_in(4);
    const auto chance = [&] { return input.pick({0.0, 0.2, 1.0}); };
    settings.link = {.loss = chance() / 2,
                     .duplication = chance(),
                     .reordering = chance(),
                     .corruption = chance() / 4,
                     .ecn = chance(),
                     .mbps = input.pick({0U, 100U}),
                     .queue_kib = 8,
                     .direction = RDMA_RO_DIRECTION_BOTH};
    guest.node.change_settings(settings);
}

void Scene::do_something_sound() {
    Guest& guest = any_guest();
    Qp& qp = any_qp(guest);
    switch (input.below(16)) {
    case 0:
    case 1:
    case 2:
        return run_for(input.pick({20 * microsecond, millisecond, 300 * millisecond}));
    case 3:
    case 4:
    case 5:
        return qp.options.srq != nullptr ? guest.srq.post(0, {guest.region.whole()})
                                         : qp.post_receive(0, {guest.region.whole()});
    case 6:
        return poll(guest);
    case 7:
        return input.one_in(2) ? change_state(qp) : change_settings(guest);
    case 8:
        return migrate(guest);
    default:
        return qp.post(any_work(guest, qp));
    }
}

} // namespace rdma_ro::fuzz
