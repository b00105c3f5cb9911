// SPDX-License-Identifier: GPL-2.0-or-later
// Commands for queue pairs, and their state machine (IBTA 10.3.1).
#include "control/commands.h"
#include "transport/completions.h"
#include "transport/requester.h"

namespace rdma_ro::control {

using namespace objects;

namespace {

constexpr uint32_t known_fields = 2 * RDMA_RO_QPF_DRAINED_EVENT - 1;
// PSNs start far from zero, so that a duplicate from before the first PSN does not wrap below it.
constexpr Psn psn_base = Psn{1} << 32;

bool is_valid(const rdma_ro_cmd_qp& request, uint32_t number) {
    const bool may_be_gsi =
        request.type == RDMA_RO_QP_UD && (request.flags & RDMA_RO_QP_PRIVILEGED) != 0;
    return request.type >= RDMA_RO_QP_RC && request.type <= RDMA_RO_QP_UD &&
           (request.flags & ~(RDMA_RO_QP_PRIVILEGED | RDMA_RO_QP_USES_SRQ)) == 0 &&
           request.reserved == 0 && request.doorbell_page < RDMA_RO_DOORBELL_PAGES &&
           (number != gsi_qpn || may_be_gsi);
}

bool may_move(rdma_ro_qp_state from, uint8_t to) {
    switch (to) {
    case RDMA_RO_QPS_RESET:
    case RDMA_RO_QPS_ERROR:
        return true;
    case RDMA_RO_QPS_INIT:
        return from <= RDMA_RO_QPS_INIT;
    case RDMA_RO_QPS_RTR:
        return from == RDMA_RO_QPS_INIT;
    case RDMA_RO_QPS_RTS:
        return from >= RDMA_RO_QPS_RTR && from <= RDMA_RO_QPS_SQE;
    case RDMA_RO_QPS_SQD:
        return from == RDMA_RO_QPS_RTS || from == RDMA_RO_QPS_SQD;
    default:
        return false;
    }
}

// Once a QP can have packets in flight, their size and numbering must not change.
bool may_change(const QueuePair& qp, uint32_t fields) {
    const uint32_t fixed_by_rtr =
        RDMA_RO_QPF_RECEIVE_PSN | (qp.type == RDMA_RO_QP_UD ? 0 : RDMA_RO_QPF_PATH_MTU);
    return (qp.state < RDMA_RO_QPS_RTR || (fields & fixed_by_rtr) == 0) &&
           (qp.state < RDMA_RO_QPS_RTS || (fields & RDMA_RO_QPF_SEND_PSN) == 0);
}

std::optional<QpAttributes> changed_attributes(const Call& call, QpAttributes attributes) {
    const rdma_ro_cmd_modify_qp& request = call.command.modify_qp;
    const auto take = [&](rdma_ro_qp_field field, auto& attribute, auto value) {
        if ((request.fields & field) != 0) {
            attribute = value;
        }
    };
    take(RDMA_RO_QPF_ACCESS, attributes.access, request.access);
    take(RDMA_RO_QPF_PATH_MTU, attributes.path_mtu, request.path_mtu);
    take(RDMA_RO_QPF_REMOTE_QPN, attributes.dest_qpn, request.remote_qpn);
    take(RDMA_RO_QPF_QKEY, attributes.qkey, request.qkey);
    take(RDMA_RO_QPF_TIMEOUT, attributes.timeout, request.timeout);
    take(RDMA_RO_QPF_RETRIES, attributes.retry_count, request.retries);
    take(RDMA_RO_QPF_RNR_RETRIES, attributes.rnr_retry, request.rnr_retries);
    take(RDMA_RO_QPF_RNR_TIMER, attributes.min_rnr_timer, request.rnr_timer);
    take(RDMA_RO_QPF_READS_OUT, attributes.max_rd_atomic, request.reads_out);
    take(RDMA_RO_QPF_READS_IN, attributes.max_dest_rd_atomic, request.reads_in);
    if ((request.fields & RDMA_RO_QPF_ADDRESS) != 0) {
        const std::optional<Path> path = call.adapter.port.path_to(request.address);
        if (!path) {
            return std::nullopt;
        }
        attributes.path = *path;
    }
    return attributes.are_valid() ? std::optional(attributes) : std::nullopt;
}

void set_sequence_numbers(QueuePair& qp, const rdma_ro_cmd_modify_qp& request) {
    if ((request.fields & RDMA_RO_QPF_SEND_PSN) != 0) {
        RequesterState& state = qp.requester;
        state.unacked_psn = state.next_psn = state.unsent_psn = psn_base + request.send_psn;
    }
    if ((request.fields & RDMA_RO_QPF_RECEIVE_PSN) != 0) {
        qp.responder.expected_psn = psn_base + request.receive_psn;
    }
}

void reset(Adapter& adapter, QueuePair& qp) {
    adapter.scheduler.forget(qp);
    if (std::exchange(qp.has_bound_windows, false)) {
        adapter.keys.unbind_windows_of(qp.number);
    }
    qp.state = RDMA_RO_QPS_RESET;
    qp.attributes = {};
    qp.owes_drained_event = qp.owes_last_wqe_event = false;
    qp.send_ring.posted = qp.send_ring.fetched = 0;
    qp.receives.clear();
    qp.requester = {.flow = qp.requester.flow};
    qp.responder = {.flow = qp.responder.flow};
    qp.congestion = {};
    qp.late_sends = {};
    qp.late_receives = {};
}

bool leave(Port& port, const wire::Gid& gid, uint32_t qpn) {
    const auto group = port.groups.find(gid);
    if (group == port.groups.end() || std::erase(group->second, qpn) == 0) {
        return false;
    }
    if (group->second.empty()) {
        port.groups.erase(group);
    }
    return true;
}

} // namespace

rdma_ro_result create_qp(const Call& call) {
    const rdma_ro_cmd_qp& request = call.command.qp;
    if (!is_valid(request, call.command.object)) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    QueuePair qp{
        .number = call.command.object,
        .type = static_cast<rdma_ro_qp_type>(request.type),
        .privileged = (request.flags & RDMA_RO_QP_PRIVILEGED) != 0,
        .pd = request.pd,
        .send_cq = request.send_cq,
        .receive_cq = request.receive_cq,
        .srq =
            (request.flags & RDMA_RO_QP_USES_SRQ) != 0 ? std::optional(request.srq) : std::nullopt,
        .doorbell_page = request.doorbell_page,
    };
    rdma_ro_result result = call.adapter.has_queues_of(qp)
                                ? call.check_unused(call.adapter.queue_pairs)
                                : RDMA_RO_ERR_NO_OBJECT;
    if (result == RDMA_RO_OK) {
        result = call.load(qp.send_ring, request.send, SendRequest::shape);
    }
    if (result == RDMA_RO_OK && !qp.srq) {
        result = call.load(qp.receives.ring, request.receive, ReceiveQueue::shape);
    }
    if (result == RDMA_RO_OK) {
        call.adapter.count_as_user(qp, 1);
        call.adapter.number_flows(qp);
        call.adapter.queue_pairs.add(call.command.object, std::move(qp));
    }
    return result;
}

rdma_ro_result modify_qp(const Call& call, QueuePair& qp) {
    const rdma_ro_cmd_modify_qp& request = call.command.modify_qp;
    const bool moves = (request.fields & RDMA_RO_QPF_STATE) != 0;
    const std::optional<QpAttributes> attributes = changed_attributes(call, qp.attributes);
    if (!attributes || (request.fields & ~known_fields) != 0 || request.reserved != 0) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    if ((moves && !may_move(qp.state, request.state)) || !may_change(qp, request.fields)) {
        return RDMA_RO_ERR_STATE;
    }
    qp.attributes = *attributes;
    set_sequence_numbers(qp, request);
    if (moves && request.state == RDMA_RO_QPS_RESET) {
        reset(call.adapter, qp);
    } else if (moves && request.state == RDMA_RO_QPS_ERROR) {
        transport::enter_error_state(call.adapter, qp);
    } else if (moves) {
        qp.state = static_cast<rdma_ro_qp_state>(request.state);
        qp.owes_drained_event = (request.fields & RDMA_RO_QPF_DRAINED_EVENT) != 0;
        call.adapter.scheduler.wake(qp);
    }
    return RDMA_RO_OK;
}

rdma_ro_result query_qp(const Call& call, QueuePair& qp) {
    call.reply.qp = {
        .send_psn = static_cast<uint32_t>(qp.requester.unsent_psn & wire::number_mask),
        .receive_psn = static_cast<uint32_t>(qp.responder.expected_psn & wire::number_mask),
        .state = static_cast<uint8_t>(qp.state),
        .draining = transport::Requester(call.adapter, qp).draining(),
    };
    return RDMA_RO_OK;
}

rdma_ro_result destroy_qp(const Call& call, QueuePair& qp) {
    Adapter& adapter = call.adapter;
    for (auto group = adapter.port.groups.begin(); group != adapter.port.groups.end();) {
        leave(adapter.port, wire::Gid((group++)->first), qp.number);
    }
    reset(adapter, qp);
    adapter.count_as_user(qp, -1);
    adapter.events.forget(qp.number, RDMA_RO_EVENT_QP_FATAL, RDMA_RO_EVENT_QP_LAST_WQE);
    adapter.queue_pairs.remove(qp.number);
    return RDMA_RO_OK;
}

rdma_ro_result attach_group(const Call& call, QueuePair& qp) {
    auto& groups = call.adapter.port.groups;
    const wire::Gid gid = std::to_array(call.command.group);
    if (qp.type != RDMA_RO_QP_UD || !wire::is_multicast(gid)) {
        return RDMA_RO_ERR_ARGUMENT;
    }
    if (!groups.contains(gid) && groups.size() == RDMA_RO_MAX_GROUPS) {
        return RDMA_RO_ERR_LIMIT;
    }
    std::vector<uint32_t>& members = groups[gid];
    if (std::ranges::find(members, qp.number) != members.end()) {
        return RDMA_RO_OK;
    }
    if (members.size() == RDMA_RO_MAX_GROUP_MEMBERS) {
        return RDMA_RO_ERR_LIMIT;
    }
    members.push_back(qp.number);
    return RDMA_RO_OK;
}

rdma_ro_result detach_group(const Call& call, QueuePair& qp) {
    return leave(call.adapter.port, std::to_array(call.command.group), qp.number)
               ? RDMA_RO_OK
               : RDMA_RO_ERR_NO_OBJECT;
}

} // namespace rdma_ro::control
