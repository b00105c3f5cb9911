// SPDX-License-Identifier: GPL-2.0-or-later
#include "targets.h"

#include "wire/frame.h"
#include "wire/transport_header.h"

namespace rdma_ro::fuzz {
namespace {

using namespace sim;

rdma_ro_ring new_ring(Scene& scene, Guest& guest, uint32_t stride) {
    return Ring(guest.node.memory, scene.input.pick({4, 1, 64}), stride).describe();
}

void fill_in(rdma_ro_command& command, Scene& scene, Guest& guest) {
    Input& input = scene.input;
    const Qp& qp = scene.any_qp(guest);
    const rdma_ro_address address = scene.any_guest().node.address(qp.options.address);
    switch (command.opcode) {
    case RDMA_RO_CMD_QUERY_COUNTERS:
        command.counters = {guest.region.bus_address(0), 10};
        break;
    case RDMA_RO_CMD_START_ETHERNET:
        command.ethernet = {guest.frames_out.describe(), guest.frames_in.describe()};
        break;
    case RDMA_RO_CMD_CREATE_KEY:
    case RDMA_RO_CMD_MODIFY_KEY:
        command.key = {static_cast<uint8_t>(1 + input.below(RDMA_RO_KEY_WINDOW_2)),
                       static_cast<uint8_t>(guest.region.key),
                       relaxed_access,
                       default_pd,
                       guest.region.address,
                       input.below(guest.region.size),
                       guest.region.list()};
        break;
    case RDMA_RO_CMD_CREATE_CQ:
    case RDMA_RO_CMD_RESIZE_CQ:
        command.ring = new_ring(scene, guest, sizeof(rdma_ro_cqe));
        break;
    case RDMA_RO_CMD_SET_EVENT_RING:
    case RDMA_RO_CMD_CREATE_SRQ:
    case RDMA_RO_CMD_RESIZE_SRQ:
        command.ring = new_ring(scene, guest, input.pick({512, 16}));
        break;
    case RDMA_RO_CMD_CREATE_QP:
        command.qp = {qp.send_ring.describe(),
                      qp.receive_ring.describe(),
                      default_pd,
                      qp.sends.number,
                      qp.receives.number,
                      guest.srq.number,
                      0,
                      static_cast<uint8_t>(qp.options.type),
                      static_cast<uint8_t>(input.below(4))};
        break;
    case RDMA_RO_CMD_MODIFY_QP:
        command.modify_qp = {.address = address,
                             .fields = input.below(size_t{2} * RDMA_RO_QPF_DRAINED_EVENT),
                             .remote_qpn = qp.number,
                             .path_mtu = input.pick<uint16_t>({256, 4096}),
                             .access = qp.options.access,
                             .state = static_cast<uint8_t>(input.below(8))};
        break;
    case RDMA_RO_CMD_CREATE_AH:
        command.ah = {address, default_pd};
        break;
    case RDMA_RO_CMD_ATTACH_GROUP:
    case RDMA_RO_CMD_DETACH_GROUP:
        std::ranges::copy(group, command.group);
        break;
    default:
        break;
    }
}

void touch_registers(Scene& scene, Node& node) {
    Input& input = scene.input;
    const uint64_t offset = input.one_in(4) ? input.below(page_size) : 4 * input.below(8);
    switch (input.below(8)) {
    case 0:
        node.device.read_register(offset, node.now());
        return;
    case 1:
        return node.device.write_register(offset, input.pick({1U, 0U, input.any<uint32_t>()}),
                                          node.now());
    case 2:
        return node.set_bus_control({!input.one_in(4), input.one_in(2), 128U << input.below(6)});
    case 3:
        return node.device.set_link_up(input.one_in(2), node.now());
    default:
        return node.ring(input.pick({8, 8, 8, 1}) * input.below(12), input.below(32),
                         input.one_in(4) ? input.any<uint32_t>() : input.below(16),
                         input.one_in(8) ? input.below(RDMA_RO_DOORBELL_PAGES) : 0);
    }
}

// The last entry of a ring.
void damage_entry(Input& input, const Ring& ring, size_t size) {
    const size_t offset = ring.offset(ring.index - 1);
    Data entry = ring.read(offset, size);
    input.damage(entry);
    ring.write(offset, entry);
}

void post_frame(Scene& scene, Guest& guest, Ring& ring, rdma_ro_doorbell doorbell) {
    const rdma_ro_frame_descriptor descriptor{guest.region.bus_address(0),
                                              scene.input.pick({1500U, 14U})};
    guest.region.write(0, scene.any_guest().node.mac());
    ring.write(ring.offset(ring.index++), bytes_of(descriptor));
    damage_entry(scene.input, ring, sizeof descriptor);
    guest.node.ring(doorbell, 0, ring.index);
}

wire::Header any_header(Scene& scene, Guest& guest, const Qp& qp) {
    Input& input = scene.input;
    // The device's own reader tells which opcodes there are.
    std::array<uint8_t, 64> bytes{0, 0, 0xff, 0xff};
    bytes[0] = static_cast<uint8_t>(input.pick({0x00, 0x00, 0x20, 0x60, 0x80}) + input.below(32));
    wire::Reader reader(bytes);
    wire::Header header;
    if (size_t padding = 0; !wire::read_header(reader, header, padding)) {
        header = {};
    }
    const rdma_ro_reply_qp state = guest.node.require({RDMA_RO_CMD_QUERY_QP, qp.number}).qp;
    const rdma_ro_sge range = scene.any_range(guest);
    return {.opcode = header.opcode,
            .solicited = input.one_in(2),
            .ack_request = input.one_in(2),
            .dest_qpn = qp.number,
            .psn = (header.opcode.is_response() ? state.send_psn : state.receive_psn) -
                   input.pick({0, 1, 2, 3, 20, -1}),
            .virtual_address = range.address,
            .rkey = range.key,
            .dma_length = range.length,
            .flush_type = 1,
            .invalidate_rkey = scene.any_key(guest),
            .qkey = default_qkey,
            .syndrome = input.pick({wire::syndrome::ack, input.any<uint8_t>()})};
}

} // namespace

void commands(Scene& scene) {
    Guest& guest = scene.guests.front();
    if (scene.input.one_in(4)) {
        return touch_registers(scene, guest.node);
    }
    rdma_ro_command command{scene.input.below(RDMA_RO_CMD_DETACH_GROUP + 2), scene.input.below(32)};
    fill_in(command, scene, guest);
    scene.input.damage(buffer_of(command));
    guest.node.execute(command);
}

void work_requests(Scene& scene) {
    Guest& guest = scene.any_guest();
    Qp& qp = scene.any_qp(guest);
    switch (scene.input.below(8)) {
    case 0:
        return post_frame(scene, guest, guest.frames_out, RDMA_RO_DB_ETHERNET_SEND);
    case 1:
        return post_frame(scene, guest, guest.frames_in, RDMA_RO_DB_ETHERNET_RECEIVE);
    case 2:
    case 3: {
        const bool shared = qp.options.srq != nullptr;
        Ring& ring = shared ? guest.srq.ring : qp.receive_ring;
        ring.put_receive(0, {scene.any_range(guest), scene.any_range(guest)});
        damage_entry(scene.input, ring, sizeof(rdma_ro_receive_wqe) + 2 * sizeof(rdma_ro_sge));
        return guest.node.ring(shared ? RDMA_RO_DB_SRQ : RDMA_RO_DB_RECEIVE,
                               shared ? guest.srq.number : qp.number, ring.index);
    }
    default:
        do {
            qp.put(scene.any_work(guest, qp));
            damage_entry(scene.input, qp.send_ring,
                         sizeof(rdma_ro_send_wqe) + 2 * sizeof(rdma_ro_sge));
        } while (scene.input.one_in(2));
        return qp.post_all({});
    }
}

void frames(Scene& scene) {
    Input& input = scene.input;
    Guest& guest = scene.guests.front();
    Node& node = guest.node;
    if (input.one_in(8)) {
        Data frame(6);
        std::ranges::copy(node.mac(), frame.begin());
        std::ranges::copy(input.bytes(100), std::back_inserter(frame));
        return node.receive(frame);
    }
    const Qp& qp = scene.any_qp(guest);
    const Node& peer = scene.guests.back().node;
    const Address address = qp.options.address;
    const wire::Route route{.source_mac = peer.mac(),
                            .destination_mac = node.mac(),
                            .source = peer.gid(address),
                            .destination = input.one_in(16) ? group : node.gid(address),
                            .tagged = address == Address::vlan,
                            .vlan_tag = Node::vlan_id,
                            .traffic_class = static_cast<uint8_t>(input.below(4))};
    const wire::Header header = any_header(scene, guest, qp);
    const size_t size = input.pick<size_t>(
        {0, qp.options.mtu, 8, header.dma_length % qp.options.mtu, input.below(wire::max_mtu)});

    // The damage is to the headers, and comes before the ICRC, which would give it away.
    Data buffer(wire::max_frame);
    wire::FrameBuilder builder(buffer, route, header, size);
    input.damage(Buffer(buffer.data(), builder.payload().data()));
    const Bytes whole = builder.finish();
    const Data frame(whole.begin(),
                     whole.end() - (input.one_in(16) ? input.below(whole.size()) : 0));
    node.receive(frame);
}

bool takes_a_damaged_stream(Scene& scene) {
    Node& node = scene.guests.front().node;
    const Data sound = node.save();
    Data stream = sound;
    do {
        scene.input.damage(stream);
    } while (scene.input.one_in(2));
    if (scene.input.one_in(16)) {
        stream.resize(scene.input.below(stream.size()));
    }
    try {
        node.load(stream);
        return true;
    } catch (const std::runtime_error&) {
        Scene::load_sound_stream(node, sound);
        return false;
    }
}

void migration_stream(Scene& scene) {
    takes_a_damaged_stream(scene);
}

Counters play(void (*target)(Scene&), Bytes bytes) {
    Input input(bytes);
    Scene scene(input);
    while (!input.ended()) {
        try {
            input.one_in(3) ? target(scene) : scene.do_something_sound();
        } catch (const std::runtime_error&) {
            // The simulated driver relied on something that the input has taken away.
        }
    }
    scene.migrate(scene.guests.front());
    scene.run_for(1000 * millisecond);
    return scene.guests.front().node.counters();
}

} // namespace rdma_ro::fuzz
