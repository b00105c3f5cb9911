// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "completion_queue.h"
#include "peer.h"
#include "region.h"

#include <vector>

namespace verbs {

// A send work request, meant to be written in place:
//     qp.post({.opcode = IBV_WR_RDMA_WRITE, .local = {data.whole()}, .remote = target});
struct Request {
    ibv_wr_opcode opcode = IBV_WR_SEND;
    std::vector<ibv_sge> local;
    Remote remote;
    unsigned flags = IBV_SEND_SIGNALED;
    uint32_t immediate = 0; // in network byte order
    uint64_t compare_add = 0;
    uint64_t swap = 0;
    uint64_t id = 0;
};

struct QueuePairOptions {
    ibv_qp_type type = IBV_QPT_RC;
    uint32_t depth = 128; // of each of the two queues
    uint32_t scatter_entries = 1;
    uint32_t inline_bytes = 0;
    ibv_srq* shared_receives = nullptr;
    uint64_t send_ops = 0;    // IBV_QP_EX_WITH_*, to post with ibv_wr_*() as well
    unsigned access = strict; // what the peer of a reliable queue pair may do
    Ip ip = Ip::v4;
    ibv_mtu largest_mtu = IBV_MTU_4096; // less is used if either port needs that
    uint32_t first_psn = 0;
    uint8_t timeout = 17; // half a second: an emulated peer can stall
    uint8_t retries = 7;
    uint8_t rnr_retries = 7; // 7 means without limit
};

// What the two sides exchange in order to connect their queue pairs.
struct Endpoint {
    ibv_gid gid;
    uint32_t number;
    uint32_t first_psn;
    ibv_mtu mtu;
    uint16_t lid;
    uint8_t reads; // max_rd_atomic: how many READs and atomics may be in flight
};

// A queue pair that talks to one other, even if it is of the datagram type.
class QueuePair {
public:
    QueuePair(const Domain& domain, ibv_cq* sends, ibv_cq* receives,
              const QueuePairOptions& options = {});

    ibv_qp* get() const { return qp_.get(); }
    const Endpoint& local() const { return local_; }
    const Endpoint& remote() const { return remote_; }
    ibv_mtu path_mtu() const { return std::min(local_.mtu, remote_.mtu); }

    // Both sides call it. It returns once both are ready.
    void connect(Peer& peer);
    void connect(const Endpoint& remote);
    void move_to(ibv_qp_state state) { modify({.qp_state = state}, 0); }

    void post(const Request& request);
    void post_receive(const std::vector<ibv_sge>& buffers = {}, uint64_t id = 0);

private:
    void modify(ibv_qp_attr attributes, int mask);
    ibv_ah_attr path() const;
    void initialize();
    void start_receiving();
    void start_sending();

    QueuePairOptions options_;
    Handle<ibv_ah, ibv_destroy_ah> datagram_path_;
    Handle<ibv_qp, ibv_destroy_qp> qp_;
    uint8_t gid_index_;
    Endpoint local_;
    Endpoint remote_{};
};

} // namespace verbs
