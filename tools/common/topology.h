// SPDX-License-Identifier: GPL-2.0-or-later
// The guests of a run, their adapters, and the networks that join them. The command builds each
// virtual machine from this, and the agent sets each guest up from the same data.
#pragma once

#include "system.h"

#include <map>
#include <string_view>

namespace rdma_ro {

enum class AdapterKind {
    rdma_ro,   // our device
    soft_roce, // virtio-net, with Linux's Soft-RoCE (rxe) on top
    ethernet,  // virtio-net alone
};

// As in record.json.
const char* name_of(AdapterKind kind);

struct NodeAdapter {
    AdapterKind kind = AdapterKind::ethernet;
    std::string network;   // adapters that name the same network can reach each other
    std::string interface; // the name of its network interface in the guest
    int slot = 0;          // on the root bus; an RDMA adapter is behind a PCIe root port there
    std::string mac;
    std::string ipv4;      // with a prefix of 24 bits
    std::string ipv6;      // with a prefix of 64 bits; empty for none
    std::string host_name; // resolves to the IPv4 address in every guest

    bool operator==(const NodeAdapter&) const = default;
    bool does_rdma() const { return kind != AdapterKind::ethernet; }
};

// One guest. It can have one RDMA adapter at most, since machine.cpp gives that fixed QEMU ids.
struct Node {
    std::string name; // its host name, and its name in the output and the records
    std::vector<NodeAdapter> adapters;

    bool operator==(const Node&) const = default;

    // Null if the node is not on that network.
    const NodeAdapter* adapter_on(std::string_view network) const;
    // Whether one of its adapters is our device.
    bool has_device() const;
    // Replaces our device with Soft-RoCE.
    void use_soft_roce();
};

// The names that the presets use.
inline constexpr std::string_view lone_node = "guest";
inline constexpr std::string_view server_node = "server";
inline constexpr std::string_view client_node = "client";
inline constexpr std::string_view roce_network = "roce";
inline constexpr std::string_view oob_network = "oob"; // "out of band": not through the RDMA port

struct Topology {
    std::vector<Node> nodes; // a job starts in the first

    static Topology one_guest();
    static Topology server_and_client();
    static std::vector<Topology> presets() { return {one_guest(), server_and_client()}; }

    bool operator==(const Topology&) const = default;

    // Throws if there is no such node.
    const Node& node(std::string_view name) const;

    // For each network that joins several nodes, their indexes. An adapter that is alone on its
    // network has no link, and only loops back.
    std::map<std::string, std::vector<size_t>> linked_networks() const;
};

// One line, with a semicolon between adapters: "node=server kind=rdma-ro network=roce
// ...;node=...". Users save it as part of a QEMU command line, so a field that is added later needs
// a default.
std::string to_text(const Topology& topology);
// Throws if a field is missing or wrong.
Topology topology_from_text(const std::string& text);

} // namespace rdma_ro
