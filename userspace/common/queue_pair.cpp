// SPDX-License-Identifier: GPL-2.0-or-later
#include "queue_pair.h"

#include <algorithm>

namespace verbs {
namespace {

constexpr uint32_t qkey = 0x11111111;
constexpr uint8_t rnr_timer = 12; // 0.64 ms
constexpr uint8_t hop_limit = 64;
constexpr int most_reads = 16;

ibv_qp* create(const Domain& domain, ibv_cq* sends, ibv_cq* receives,
               const QueuePairOptions& options) {
    ibv_qp_init_attr_ex attributes{
        .send_cq = sends,
        .recv_cq = receives,
        .srq = options.shared_receives,
        .cap = {.max_send_wr = options.depth,
                .max_recv_wr = options.depth,
                .max_send_sge = options.scatter_entries,
                .max_recv_sge = options.scatter_entries,
                .max_inline_data = options.inline_bytes},
        .qp_type = options.type,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = domain.get(),
        .send_ops_flags = options.send_ops,
    };
    if (options.send_ops != 0) {
        attributes.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    }
    return ibv_create_qp_ex(domain.device().get(), &attributes);
}

uint8_t reads_in_flight(const Device& device) {
    const ibv_device_attr limits = device.attributes();
    return static_cast<uint8_t>(
        std::min({limits.max_qp_rd_atom, limits.max_qp_init_rd_atom, most_reads}));
}

bool is_atomic(ibv_wr_opcode opcode) {
    return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

} // namespace

QueuePair::QueuePair(const Domain& domain, ibv_cq* sends, ibv_cq* receives,
                     const QueuePairOptions& options)
    : options_(options), qp_(create(domain, sends, receives, options), "ibv_create_qp") {
    const ibv_port_attr port = domain.device().port();
    const ibv_gid_entry gid = domain.device().gid(options.ip);
    gid_index_ = static_cast<uint8_t>(gid.gid_index);
    local_ = {.gid = gid.gid,
              .number = qp_->qp_num,
              .first_psn = options.first_psn,
              .mtu = std::min(options.largest_mtu, port.active_mtu),
              .lid = port.lid,
              .reads = reads_in_flight(domain.device())};
}

void QueuePair::connect(Peer& peer) {
    connect(peer.exchange(local_));
    peer.barrier();
}

void QueuePair::connect(const Endpoint& remote) {
    remote_ = remote;
    initialize();
    start_receiving();
    start_sending();
    if (options_.type == IBV_QPT_UD) {
        ibv_ah_attr attributes = path();
        datagram_path_ = {ibv_create_ah(qp_->pd, &attributes), "ibv_create_ah"};
    }
}

void QueuePair::post(const Request& request) {
    ibv_send_wr work{
        .wr_id = request.id,
        .sg_list = const_cast<ibv_sge*>(request.local.data()),
        .num_sge = static_cast<int>(request.local.size()),
        .opcode = request.opcode,
        .send_flags = request.flags,
        .imm_data = request.immediate,
    };
    const auto [address, key] = request.remote;
    if (options_.type == IBV_QPT_UD) {
        work.wr.ud = {datagram_path_.get(), remote_.number, qkey};
    } else if (is_atomic(request.opcode)) {
        work.wr.atomic = {address, request.compare_add, request.swap, key};
    } else {
        work.wr.rdma = {address, key};
    }
    ibv_send_wr* refused = nullptr;
    check(ibv_post_send(get(), &work, &refused), "ibv_post_send");
}

void QueuePair::post_receive(const std::vector<ibv_sge>& buffers, uint64_t id) {
    ibv_recv_wr work{
        .wr_id = id,
        .sg_list = const_cast<ibv_sge*>(buffers.data()),
        .num_sge = static_cast<int>(buffers.size()),
    };
    ibv_recv_wr* refused = nullptr;
    check(ibv_post_recv(get(), &work, &refused), "ibv_post_recv");
}

void QueuePair::modify(ibv_qp_attr attributes, int mask) {
    check(ibv_modify_qp(get(), &attributes, IBV_QP_STATE | mask), "ibv_modify_qp");
}

ibv_ah_attr QueuePair::path() const {
    return {.grh = {.dgid = remote_.gid, .sgid_index = gid_index_, .hop_limit = hop_limit},
            .dlid = remote_.lid,
            .is_global = 1,
            .port_num = Device::port_number};
}

void QueuePair::initialize() {
    const int mask = options_.type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
    modify({.qp_state = IBV_QPS_INIT,
            .qkey = qkey,
            .qp_access_flags =
                options_.type == IBV_QPT_RC ? options_.access : unsigned{IBV_ACCESS_REMOTE_WRITE},
            .port_num = Device::port_number},
           mask | IBV_QP_PKEY_INDEX | IBV_QP_PORT);
}

void QueuePair::start_receiving() {
    int mask = 0;
    if (options_.type != IBV_QPT_UD) {
        mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    }
    if (options_.type == IBV_QPT_RC) {
        mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    }
    modify({.qp_state = IBV_QPS_RTR,
            .path_mtu = path_mtu(),
            .rq_psn = remote_.first_psn,
            .dest_qp_num = remote_.number,
            .ah_attr = path(),
            .max_dest_rd_atomic = local_.reads,
            .min_rnr_timer = rnr_timer},
           mask);
}

void QueuePair::start_sending() {
    int mask = IBV_QP_SQ_PSN;
    if (options_.type == IBV_QPT_RC) {
        mask |= IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY;
    }
    modify({.qp_state = IBV_QPS_RTS,
            .sq_psn = local_.first_psn,
            .max_rd_atomic = std::min(local_.reads, remote_.reads),
            .timeout = options_.timeout,
            .retry_cnt = options_.retries,
            .rnr_retry = options_.rnr_retries},
           mask);
}

} // namespace verbs
