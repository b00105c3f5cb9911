// SPDX-License-Identifier: GPL-2.0-or-later
#include "topology.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace rdma_ro {
namespace {

constexpr std::array<std::string_view, 3> kind_names{"rdma-ro", "rxe", "ethernet"};

// The addresses are from the ranges that are reserved for documentation.
NodeAdapter roce_adapter(std::string_view node, int number) {
    return {.kind = AdapterKind::rdma_ro,
            .network = std::string(roce_network),
            .interface = "roce0",
            .slot = 1,
            .mac = fmt::format("52:54:00:00:00:{:02x}", number),
            .ipv4 = fmt::format("192.0.2.{}", number),
            .ipv6 = fmt::format("2001:db8::{}", number),
            .host_name = std::string(node)};
}

NodeAdapter oob_adapter(std::string_view node, int number) {
    return {.kind = AdapterKind::ethernet,
            .network = std::string(oob_network),
            .interface = "oob0",
            .slot = 2,
            .mac = fmt::format("52:54:00:00:01:{:02x}", number),
            .ipv4 = fmt::format("198.51.100.{}", number),
            .host_name = fmt::format("{}-oob", node)};
}

Node linked_node(std::string_view name, int number) {
    return {std::string(name), {roce_adapter(name, number), oob_adapter(name, number)}};
}

AdapterKind kind_named(const std::string& name) {
    const auto* known = std::ranges::find(kind_names, name);
    if (known == kind_names.end()) {
        throw std::runtime_error(fmt::format("no kind of adapter is named '{}'", name));
    }
    return static_cast<AdapterKind>(known - kind_names.begin());
}

std::string field_of(const std::string& entry, const std::string& name) {
    for (const std::string& field : split(entry, " ")) {
        if (field.starts_with(name + "=")) {
            return field.substr(name.size() + 1);
        }
    }
    throw std::runtime_error(fmt::format("the topology's entry '{}' has no {}", entry, name));
}

} // namespace

const char* name_of(AdapterKind kind) {
    return kind_names.at(static_cast<size_t>(kind)).data();
}

const NodeAdapter* Node::adapter_on(std::string_view network) const {
    const auto adapter = std::ranges::find(adapters, network, &NodeAdapter::network);
    return adapter != adapters.end() ? &*adapter : nullptr;
}

bool Node::has_device() const {
    return std::ranges::count(adapters, AdapterKind::rdma_ro, &NodeAdapter::kind) != 0;
}

void Node::use_soft_roce() {
    for (NodeAdapter& adapter : adapters) {
        if (adapter.does_rdma()) {
            adapter.kind = AdapterKind::soft_roce;
        }
    }
}

Topology Topology::one_guest() {
    return {{Node{std::string(lone_node), {roce_adapter(lone_node, 1)}}}};
}

Topology Topology::server_and_client() {
    return {{linked_node(server_node, 1), linked_node(client_node, 2)}};
}

const Node& Topology::node(std::string_view name) const {
    const auto found = std::ranges::find(nodes, name, &Node::name);
    if (found == nodes.end()) {
        throw std::runtime_error(fmt::format("no guest is named '{}'", name));
    }
    return *found;
}

std::map<std::string, std::vector<size_t>> Topology::linked_networks() const {
    std::map<std::string, std::vector<size_t>> members;
    for (size_t index = 0; index < nodes.size(); index++) {
        for (const NodeAdapter& adapter : nodes[index].adapters) {
            members[adapter.network].push_back(index);
        }
    }
    std::erase_if(members, [](const auto& network) { return network.second.size() < 2; });
    return members;
}

std::string to_text(const Topology& topology) {
    Words entries;
    for (const Node& node : topology.nodes) {
        for (const NodeAdapter& adapter : node.adapters) {
            entries.push_back(fmt::format(
                "node={} kind={} network={} interface={} slot={} mac={} ipv4={} ipv6={} host={}",
                node.name, name_of(adapter.kind), adapter.network, adapter.interface, adapter.slot,
                adapter.mac, adapter.ipv4, adapter.ipv6, adapter.host_name));
        }
    }
    return fmt::to_string(fmt::join(entries, ";"));
}

Topology topology_from_text(const std::string& text) {
    Topology topology;
    for (const std::string& entry : split(text, ";")) {
        const auto field = [&](const char* name) { return field_of(entry, name); };
        if (topology.nodes.empty() || topology.nodes.back().name != field("node")) {
            topology.nodes.push_back({.name = field("node")});
        }
        topology.nodes.back().adapters.push_back({.kind = kind_named(field("kind")),
                                                  .network = field("network"),
                                                  .interface = field("interface"),
                                                  .slot = std::stoi(field("slot")),
                                                  .mac = field("mac"),
                                                  .ipv4 = field("ipv4"),
                                                  .ipv6 = field("ipv6"),
                                                  .host_name = field("host")});
    }
    return topology;
}

} // namespace rdma_ro
