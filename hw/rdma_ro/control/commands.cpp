// SPDX-License-Identifier: GPL-2.0-or-later
#include "control/commands.h"

#include "transport/dispatch.h"

namespace rdma_ro::control {

using namespace objects;

namespace {

rdma_ro_result query_device(const Call& call) {
    const bool in_order = call.adapter.environment.settings.profile != RDMA_RO_PROFILE_FORCE_RO;
    call.reply.device_flags = (call.adapter.egress.up ? RDMA_RO_DEVICE_LINK_UP : 0) |
                              (in_order ? RDMA_RO_DEVICE_DATA_IN_ORDER : 0);
    return RDMA_RO_OK;
}

rdma_ro_result query_counters(const Call& call) {
    const Counters snapshot = call.adapter.environment.counters;
    const rdma_ro_cmd_counters& room = call.command.counters;
    const size_t count = std::min<uint64_t>(room.count, sizeof snapshot / sizeof(uint64_t));
    call.adapter.pcie.write_control(room.address,
                                    bytes_of(snapshot).first(count * sizeof(uint64_t)));
    return RDMA_RO_OK;
}

rdma_ro_result set_event_ring(const Call& call) {
    EventQueue& events = call.adapter.events;
    if (events.ring.depth != 0) {
        return RDMA_RO_ERR_EXISTS;
    }
    return call.load(events.ring, call.command.ring, EventQueue::shape);
}

rdma_ro_result set_port(const Call& call) {
    const rdma_ro_cmd_port& settings = call.command.port;
    if ((settings.flags & ~(RDMA_RO_PORT_ENABLED | RDMA_RO_PORT_PROMISCUOUS)) != 0) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    Port& port = call.adapter.port;
    port.mac = std::to_array(settings.mac);
    port.enabled = (settings.flags & RDMA_RO_PORT_ENABLED) != 0;
    port.promiscuous = (settings.flags & RDMA_RO_PORT_PROMISCUOUS) != 0;
    return RDMA_RO_OK;
}

rdma_ro_result stop_ethernet(const Call& call) {
    call.adapter.ethernet = {};
    return RDMA_RO_OK;
}

rdma_ro_result start_ethernet(const Call& call) {
    EthernetQueues& queues = call.adapter.ethernet;
    if (queues.send_ring.depth != 0) {
        return RDMA_RO_ERR_STATE;
    }
    rdma_ro_result result =
        call.load(queues.send_ring, call.command.ethernet.send, EthernetQueues::shape);
    if (result == RDMA_RO_OK) {
        result =
            call.load(queues.receive_ring, call.command.ethernet.receive, EthernetQueues::shape);
    }
    if (result != RDMA_RO_OK) {
        stop_ethernet(call);
    }
    return result;
}

rdma_ro_result set_or_clear_gid(const Call& call) {
    const rdma_ro_cmd_gid& entry = call.command.gid;
    if (call.command.object >= RDMA_RO_GID_TABLE_SIZE ||
        (entry.vlan_id != RDMA_RO_NO_VLAN && entry.vlan_id > wire::vlan_id_mask)) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    call.adapter.port.gids[call.command.object] =
        call.command.opcode == RDMA_RO_CMD_SET_GID ? std::optional(entry) : std::nullopt;
    return RDMA_RO_OK;
}

rdma_ro_result create_key(const Call& call) {
    Adapter& adapter = call.adapter;
    return adapter.keys.create(adapter.pcie, call.command.object, call.command.key,
                               adapter.pages_in_use);
}

rdma_ro_result modify_key(const Call& call) {
    Adapter& adapter = call.adapter;
    return adapter.keys.modify(adapter.pcie, call.command.object, call.command.key,
                               adapter.pages_in_use);
}

rdma_ro_result destroy_key(const Call& call) {
    return call.adapter.keys.destroy(call.command.object);
}

rdma_ro_result create_ah(const Call& call) {
    const std::optional<Path> path = call.adapter.port.path_to(call.command.ah.address);
    if (!path || call.command.ah.reserved != 0) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    const rdma_ro_result result = call.check_unused(call.adapter.address_handles);
    if (result == RDMA_RO_OK) {
        call.adapter.address_handles.add(call.command.object, {call.command.ah.pd, *path});
    }
    return result;
}

rdma_ro_result destroy_ah(const Call& call, AddressHandle& /*handle*/) {
    call.adapter.address_handles.remove(call.command.object);
    return RDMA_RO_OK;
}

// Wraps a function that needs the command's object: looks the object up, or refuses the command.
template <auto table, auto function>
rdma_ro_result on(const Call& call) {
    auto* object = (call.adapter.*table).find(call.command.object);
    return object == nullptr ? RDMA_RO_ERR_NO_OBJECT : function(call, *object);
}

constexpr auto cqs = &Adapter::completion_queues;
constexpr auto srqs = &Adapter::shared_receive_queues;
constexpr auto qps = &Adapter::queue_pairs;

struct Handler {
    uint32_t opcode;
    size_t payload_size;
    rdma_ro_result (*function)(const Call&);
    bool ends_delay = false; // a control verb: all late work runs first (rule 14)
};

constexpr Handler handlers[] = {
    {RDMA_RO_CMD_QUERY_DEVICE, 0, query_device},
    {RDMA_RO_CMD_QUERY_COUNTERS, sizeof(rdma_ro_cmd_counters), query_counters},
    {RDMA_RO_CMD_SET_EVENT_RING, sizeof(rdma_ro_ring), set_event_ring},
    {RDMA_RO_CMD_SET_PORT, sizeof(rdma_ro_cmd_port), set_port},
    {RDMA_RO_CMD_START_ETHERNET, sizeof(rdma_ro_cmd_ethernet), start_ethernet},
    {RDMA_RO_CMD_STOP_ETHERNET, 0, stop_ethernet},
    {RDMA_RO_CMD_SET_GID, sizeof(rdma_ro_cmd_gid), set_or_clear_gid},
    {RDMA_RO_CMD_CLEAR_GID, 0, set_or_clear_gid},
    {RDMA_RO_CMD_CREATE_KEY, sizeof(rdma_ro_cmd_key), create_key},
    {RDMA_RO_CMD_MODIFY_KEY, sizeof(rdma_ro_cmd_key), modify_key},
    {RDMA_RO_CMD_DESTROY_KEY, 0, destroy_key},
    {RDMA_RO_CMD_CREATE_CQ, sizeof(rdma_ro_cmd_cq), create_cq},
    {RDMA_RO_CMD_RESIZE_CQ, sizeof(rdma_ro_ring), on<cqs, resize_cq>, true},
    {RDMA_RO_CMD_DESTROY_CQ, 0, on<cqs, destroy_cq>},
    {RDMA_RO_CMD_CREATE_QP, sizeof(rdma_ro_cmd_qp), create_qp},
    {RDMA_RO_CMD_MODIFY_QP, sizeof(rdma_ro_cmd_modify_qp), on<qps, modify_qp>, true},
    {RDMA_RO_CMD_QUERY_QP, 0, on<qps, query_qp>},
    {RDMA_RO_CMD_DESTROY_QP, 0, on<qps, destroy_qp>, true},
    {RDMA_RO_CMD_CREATE_SRQ, sizeof(rdma_ro_cmd_srq), create_srq},
    {RDMA_RO_CMD_RESIZE_SRQ, sizeof(rdma_ro_ring), on<srqs, resize_srq>},
    {RDMA_RO_CMD_ARM_SRQ, sizeof(rdma_ro_command::srq_limit), on<srqs, arm_srq>},
    {RDMA_RO_CMD_QUERY_SRQ, 0, on<srqs, query_srq>},
    {RDMA_RO_CMD_DESTROY_SRQ, 0, on<srqs, destroy_srq>},
    {RDMA_RO_CMD_CREATE_AH, sizeof(rdma_ro_cmd_ah), create_ah},
    {RDMA_RO_CMD_DESTROY_AH, 0, on<&Adapter::address_handles, destroy_ah>, true},
    {RDMA_RO_CMD_ATTACH_GROUP, sizeof(rdma_ro_command::group), on<qps, attach_group>},
    {RDMA_RO_CMD_DETACH_GROUP, sizeof(rdma_ro_command::group), on<qps, detach_group>},
};

rdma_ro_result dispatch(const Call& call) {
    const auto* handler = std::ranges::find(handlers, call.command.opcode, &Handler::opcode);
    if (handler == std::end(handlers)) {
        return RDMA_RO_ERR_OPCODE;
    }
    if (!all_zero(Bytes(call.command.bytes).subspan(handler->payload_size))) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    if (handler->ends_delay) {
        transport::run_delayed_work(call.adapter);
    }
    return handler->function(call);
}

rdma_ro_reply execute(Adapter& adapter, const rdma_ro_command& command) {
    rdma_ro_reply reply{};
    const rdma_ro_result result = dispatch({adapter, command, reply});
    adapter.environment.observer.executed(command, result);
    reply.result = result;
    return reply;
}

} // namespace

void run_commands(Adapter& adapter) {
    static_assert(sizeof(rdma_ro_command_slot) * RDMA_RO_COMMAND_SLOTS == page_size);
    CommandQueue& queue = adapter.commands;
    while (queue.ring.waiting() > 0) {
        const uint32_t index = queue.ring.fetched++;
        const uint64_t slot =
            queue.address + index % RDMA_RO_COMMAND_SLOTS * sizeof(rdma_ro_command_slot);
        rdma_ro_command command{};
        if (adapter.pcie.read(slot, buffer_of(command))) {
            rdma_ro_reply reply = execute(adapter, command);
            reply.mark = RDMA_RO_MARK(index);
            adapter.pcie.write_at_once(slot + offsetof(rdma_ro_command_slot, reply),
                                       bytes_of(reply));
        }
    }
}

} // namespace rdma_ro::control
