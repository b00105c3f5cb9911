// SPDX-License-Identifier: GPL-2.0-or-later
#include "sim/verbs.h"

#include <stdexcept>

namespace rdma_ro::sim {
namespace {

constexpr uint8_t first_tag = 0x5a;
constexpr uint32_t receive_stride = 512;

template <typename T>
Bytes bytes_in(const std::vector<T>& items) {
    return {reinterpret_cast<const uint8_t*>(items.data()), items.size() * sizeof(T)};
}

rdma_ro_send_wqe encode(const Work& work) {
    const bool is_inline = (work.flags & RDMA_RO_SEND_INLINE) != 0;
    rdma_ro_send_wqe wqe{
        work.id, work.opcode, work.flags,
        static_cast<uint16_t>(is_inline ? work.inline_data.size() : work.local.size())};
    wqe.immediate = work.immediate;
    wqe.remote = {work.remote.address, work.remote.key, work.remote.length, work.operand,
                  work.compare};
    wqe.remote.flush_type = work.opcode == RDMA_RO_OP_FLUSH ? 1 : 0;
    if (work.datagram) {
        wqe.datagram = *work.datagram;
    } else if (work.map) {
        wqe.map = *work.map;
    }
    return wqe;
}

} // namespace

uint32_t create_key(Node& node, rdma_ro_key_kind kind, uint16_t access) {
    rdma_ro_command command{RDMA_RO_CMD_CREATE_KEY, node.new_number()};
    command.key = {static_cast<uint8_t>(kind), first_tag, access, default_pd};
    node.require(command);
    return command.object << RDMA_RO_KEY_TAG_BITS | first_tag;
}

uint32_t create_ah(Node& node, const rdma_ro_address& address, uint32_t pd) {
    rdma_ro_command command{RDMA_RO_CMD_CREATE_AH, node.new_number()};
    command.ah = {address, pd};
    node.require(command);
    return command.object;
}

Region::Region(Node& owner, size_t length, uint16_t access, uint32_t pd)
    : Pages(owner.memory, length), node(&owner), size(length) {
    register_as(access, pd);
}

Region::Region(const Region& other, uint16_t access) : Region(other) {
    register_as(access, default_pd);
}

void Region::register_as(uint16_t access, uint32_t pd) {
    rdma_ro_command command{RDMA_RO_CMD_CREATE_KEY, node->new_number()};
    command.key = {RDMA_RO_KEY_REGION, first_tag, access, pd, address, size, list()};
    node->require(command);
    key = command.object << RDMA_RO_KEY_TAG_BITS | first_tag;
}

rdma_ro_result Region::deregister() const {
    return static_cast<rdma_ro_result>(
        node->execute({RDMA_RO_CMD_DESTROY_KEY, key >> RDMA_RO_KEY_TAG_BITS}).result);
}

void Ring::put_receive(uint64_t id, const std::vector<rdma_ro_sge>& sges) {
    const rdma_ro_receive_wqe wqe{id, static_cast<uint16_t>(sges.size())};
    write(offset(index), bytes_of(wqe));
    write(offset(index++) + sizeof wqe, bytes_in(sges));
}

Cq::Cq(Node& owner, uint32_t depth)
    : node(&owner), number(owner.new_number()), ring(owner.memory, depth, sizeof(rdma_ro_cqe)) {
    rdma_ro_command command{RDMA_RO_CMD_CREATE_CQ, number};
    command.cq = {ring.describe()};
    owner.require(command);
}

std::optional<rdma_ro_cqe> Cq::peek(uint32_t ahead) const {
    const auto cqe = ring.load<rdma_ro_cqe>(ring.offset(ring.index + ahead));
    return cqe.mark == RDMA_RO_MARK(ring.index + ahead) ? std::optional(cqe) : std::nullopt;
}

std::optional<rdma_ro_cqe> Cq::poll() {
    const std::optional<rdma_ro_cqe> cqe = peek();
    if (cqe) {
        node->ring(RDMA_RO_DB_CQ, number, ++ring.index);
    }
    return cqe;
}

rdma_ro_cqe Cq::wait(Network& network) {
    if (!network.run_until([&] { return peek().has_value(); })) {
        throw std::runtime_error("no completion");
    }
    return *poll();
}

void Cq::arm(bool solicited_only) {
    node->ring(solicited_only ? RDMA_RO_DB_CQ_ARM_SOLICITED : RDMA_RO_DB_CQ_ARM, number,
               ring.index);
}

Srq::Srq(Node& owner, uint32_t depth)
    : node(&owner), number(owner.new_number()), ring(owner.memory, depth, receive_stride) {
    rdma_ro_command command{RDMA_RO_CMD_CREATE_SRQ, number};
    command.srq = {ring.describe(), default_pd};
    owner.require(command);
}

void Srq::post(uint64_t id, const std::vector<rdma_ro_sge>& sges) {
    ring.put_receive(id, sges);
    node->ring(RDMA_RO_DB_SRQ, number, ring.index);
}

Qp::Qp(Node& owner, const QpOptions& chosen)
    : node(&owner), options(chosen), number(chosen.gsi ? gsi_qpn : owner.new_number()),
      sends(owner, chosen.depth), receives(owner, chosen.depth),
      send_ring(owner.memory, chosen.depth, chosen.send_stride),
      receive_ring(owner.memory, chosen.depth, receive_stride) {
    rdma_ro_command command{RDMA_RO_CMD_CREATE_QP, number};
    command.qp = {.send = send_ring.describe(),
                  .pd = default_pd,
                  .send_cq = sends.number,
                  .receive_cq = receives.number,
                  .type = static_cast<uint8_t>(options.type),
                  .flags = static_cast<uint8_t>(options.privileged ? RDMA_RO_QP_PRIVILEGED : 0)};
    if (options.srq != nullptr) {
        command.qp.srq = options.srq->number;
        command.qp.flags |= RDMA_RO_QP_USES_SRQ;
    } else {
        command.qp.receive = receive_ring.describe();
    }
    owner.require(command);
}

void Qp::connect(const Qp& peer, rdma_ro_qp_state until) {
    rdma_ro_command command{RDMA_RO_CMD_MODIFY_QP, number};
    command.modify_qp = {.address = peer.node->address(options.address),
                         .fields = RDMA_RO_QPF_DRAINED_EVENT - 1,
                         .remote_qpn = peer.number,
                         .send_psn = options.psn,
                         .receive_psn = peer.options.psn,
                         .qkey = default_qkey,
                         .path_mtu = options.mtu,
                         .access = options.access,
                         .state = RDMA_RO_QPS_INIT,
                         .timeout = options.timeout,
                         .retries = options.retries,
                         .rnr_retries = options.rnr_retries,
                         .rnr_timer = 12,
                         .reads_out = options.reads,
                         .reads_in = options.reads};
    node->require(command);
    for (int state = RDMA_RO_QPS_RTR; state <= until; ++state) {
        move_to(static_cast<rdma_ro_qp_state>(state));
    }
}

rdma_ro_result Qp::move_to(rdma_ro_qp_state state, uint32_t other_fields) {
    rdma_ro_command command{RDMA_RO_CMD_MODIFY_QP, number};
    command.modify_qp = {.fields = RDMA_RO_QPF_STATE | other_fields,
                         .state = static_cast<uint8_t>(state)};
    if (state == RDMA_RO_QPS_RESET) {
        send_ring.index = receive_ring.index = 0;
    }
    return static_cast<rdma_ro_result>(node->execute(command).result);
}

rdma_ro_qp_state Qp::state() {
    return static_cast<rdma_ro_qp_state>(node->require({RDMA_RO_CMD_QUERY_QP, number}).qp.state);
}

void Qp::put(const Work& work) {
    const size_t offset = send_ring.offset(send_ring.index++);
    const bool is_inline = (work.flags & RDMA_RO_SEND_INLINE) != 0;
    send_ring.write(offset, bytes_of(encode(work)));
    send_ring.write(offset + sizeof(rdma_ro_send_wqe),
                    is_inline ? work.inline_data : bytes_in(work.local));
}

void Qp::post_all(const std::vector<Work>& list) {
    for (const Work& work : list) {
        put(work);
    }
    node->ring(RDMA_RO_DB_SEND, number, send_ring.index);
}

void Qp::post_receive(uint64_t id, const std::vector<rdma_ro_sge>& sges) {
    receive_ring.put_receive(id, sges);
    node->ring(RDMA_RO_DB_RECEIVE, number, receive_ring.index);
}

Pair::Pair(const Settings& settings, const QpOptions& options, bool loopback)
    : client_node(network.add_node(settings)),
      server_node(loopback ? client_node : network.add_node(settings)),
      client(client_node, options), server(server_node, options) {
    client.connect(server);
    server.connect(client);
}

rdma_ro_cqe Pair::run(const Work& work) {
    client.post(work);
    return client.sends.wait(network);
}

} // namespace rdma_ro::sim
