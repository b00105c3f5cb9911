// SPDX-License-Identifier: GPL-2.0-or-later
// The verbs, as a provider would offer them, on a simulated node.
#pragma once

#include "sim/network.h"

namespace rdma_ro::sim {

constexpr uint16_t strict_access = RDMA_RO_ACCESS_LOCAL_WRITE | RDMA_RO_ACCESS_REMOTE_WRITE |
                                   RDMA_RO_ACCESS_REMOTE_READ | RDMA_RO_ACCESS_REMOTE_ATOMIC |
                                   RDMA_RO_ACCESS_REMOTE_FLUSH | RDMA_RO_ACCESS_BIND;
constexpr uint16_t relaxed_access = strict_access | RDMA_RO_ACCESS_RELAXED;
constexpr uint32_t default_pd = 1;
constexpr uint32_t default_qkey = 0x1234;

// Makes a key that has no pages yet, and returns it.
uint32_t create_key(Node& node, rdma_ro_key_kind kind, uint16_t access = 0);
uint32_t create_ah(Node& node, const rdma_ro_address& address, uint32_t pd = default_pd);

// Zeroed, registered memory that starts on a page.
struct Region : Pages {
    Region(Node& owner, size_t length, uint16_t access = relaxed_access, uint32_t pd = default_pd);
    // The same memory under another key.
    Region(const Region& other, uint16_t access);

    rdma_ro_sge sge(size_t offset, size_t length) const {
        return {address + offset, static_cast<uint32_t>(length), key};
    }
    rdma_ro_sge whole() const { return sge(0, size); }
    Data contents() const { return read(0, size); }
    rdma_ro_result deregister() const;

    Node* node;
    size_t size;
    uint64_t address = 0x7f00'0000'0000;
    uint32_t key = 0;

private:
    void register_as(uint16_t access, uint32_t pd);
};

struct Ring : Pages {
    Ring(Memory& memory, uint32_t entries, uint32_t entry_size)
        : Pages(memory, size_t{entries} * entry_size), depth(entries), stride(entry_size) {}

    size_t offset(uint32_t entry) const { return size_t{entry % depth} * stride; }
    rdma_ro_ring describe() const { return {list(), depth, stride}; }
    void put_receive(uint64_t id, const std::vector<rdma_ro_sge>& sges);

    uint32_t depth;
    uint32_t stride;
    uint32_t index = 0; // the next entry to fill or to take
};

struct Cq {
    explicit Cq(Node& owner, uint32_t depth = 64);

    // What a CPU would see now. This tells the device nothing, so it is safe in after_store.
    std::optional<rdma_ro_cqe> peek(uint32_t ahead = 0) const;
    std::optional<rdma_ro_cqe> poll();
    // Runs the network until there is a completion. Throws if none comes.
    rdma_ro_cqe wait(Network& network);
    void arm(bool solicited_only = false);

    Node* node;
    uint32_t number;
    Ring ring;
};

struct Srq {
    explicit Srq(Node& owner, uint32_t depth = 64);
    void post(uint64_t id, const std::vector<rdma_ro_sge>& sges);

    Node* node;
    uint32_t number;
    Ring ring;
};

struct Work {
    uint8_t opcode;
    std::vector<rdma_ro_sge> local;
    rdma_ro_sge remote{}; // its length counts only for a FLUSH
    uint8_t flags = RDMA_RO_SEND_SIGNALED;
    uint64_t id = 0;
    uint32_t immediate = 0; // or the key to invalidate
    uint64_t operand = 0;
    uint64_t compare = 0;
    Data inline_data; // used with RDMA_RO_SEND_INLINE
    std::optional<rdma_ro_wqe_datagram> datagram;
    std::optional<rdma_ro_wqe_map> map;
};

struct QpOptions {
    rdma_ro_qp_type type = RDMA_RO_QP_RC;
    uint32_t depth = 16;
    uint32_t send_stride = 1024;
    bool privileged = false;
    bool gsi = false;
    const Srq* srq = nullptr;

    Address address = Address::ipv4;
    uint16_t mtu = 4096;
    uint32_t psn = 0;
    uint16_t access =
        RDMA_RO_ACCESS_REMOTE_WRITE | RDMA_RO_ACCESS_REMOTE_READ | RDMA_RO_ACCESS_REMOTE_ATOMIC;
    uint8_t timeout = 14;
    uint8_t retries = 7;
    uint8_t rnr_retries = 7;
    uint8_t reads = RDMA_RO_MAX_READS;
};

// A queue pair, with a completion queue for each of its work queues.
struct Qp {
    explicit Qp(Node& owner, const QpOptions& chosen = {});

    // From RESET to RTS, or as far as asked.
    void connect(const Qp& peer, rdma_ro_qp_state until = RDMA_RO_QPS_RTS);
    rdma_ro_result move_to(rdma_ro_qp_state state, uint32_t other_fields = 0);
    rdma_ro_qp_state state();
    // Into the ring, with no doorbell.
    void put(const Work& work);
    // One doorbell for all.
    void post_all(const std::vector<Work>& list);
    void post(const Work& work) { post_all({work}); }
    void post_receive(uint64_t id, const std::vector<rdma_ro_sge>& sges);

    Node* node;
    QpOptions options;
    uint32_t number;
    Cq sends;
    Cq receives;
    Ring send_ring;
    Ring receive_ring;
};

// Two nodes, or one, with a connected pair of queue pairs.
struct Pair {
    explicit Pair(const Settings& settings = default_settings, const QpOptions& options = {},
                  bool loopback = false);

    // Posts at the client and waits for the completion.
    rdma_ro_cqe run(const Work& work);

    Network network;
    Node& client_node;
    Node& server_node;
    Qp client;
    Qp server;
};

inline Settings seeded(uint64_t seed, RdmaRoProfile profile = RDMA_RO_PROFILE_RELAXED) {
    Settings settings = default_settings;
    settings.seed = seed;
    settings.profile = profile;
    return settings;
}

inline Settings with_link(const RdmaRoLinkSettings& link, Settings settings = default_settings) {
    settings.link = link;
    return settings;
}

} // namespace rdma_ro::sim
