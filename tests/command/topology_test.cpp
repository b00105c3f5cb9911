// SPDX-License-Identifier: GPL-2.0-or-later
// The topology: as the options shape it, as QEMU gets it, and as the agent reads it.
#include "harness/text.h"
#include "samples.h"

#include <fmt/format.h>

namespace rdma_ro::test {
namespace {

Topology pair_with(Words options) {
    options.insert(options.begin(), "demo");
    return parse(options).topology;
}

Words rdma_macs(const Topology& topology) {
    Words macs;
    for (const Node& node : topology.nodes) {
        macs.push_back(node.adapter_on(roce_network)->mac);
    }
    return macs;
}

std::string qemu_line(const Topology& topology, std::string_view name, const Backends& backends) {
    return fmt::to_string(
        fmt::join(qemu_arguments({}, topology, topology.node(name), backends), " "));
}

TEST(Topology, ReachesTheAgentUnchanged) {
    for (const Topology& topology : {Topology::one_guest(), pair_with({"--rxe", "client"})}) {
        EXPECT_EQ(topology_from_text(to_text(topology)), topology);
    }
}

// Users save this text, as part of what "rdma-ro qemu-args" prints.
TEST(Topology, IsReadFromASavedLine) {
    const std::string saved = "node=guest kind=rdma-ro network=roce interface=roce0 slot=1 "
                              "mac=52:54:00:00:00:01 ipv4=192.0.2.1 ipv6=2001:db8::1 host=guest";
    EXPECT_EQ(topology_from_text(saved), Topology::one_guest());
    EXPECT_THROW(topology_from_text(replaced("ipv4=", saved, "ip=")), std::runtime_error);
    EXPECT_THROW(topology_from_text(replaced("rdma-ro", saved, "mlx5")), std::runtime_error);
}

TEST(Topology, LinksOnlyNetworksWithSeveralGuests) {
    using Networks = std::map<std::string, std::vector<size_t>>;
    EXPECT_EQ(Topology::one_guest().linked_networks(), Networks{});
    EXPECT_EQ(Topology::server_and_client().linked_networks(),
              (Networks{{"oob", {0, 1}}, {"roce", {0, 1}}}));
}

TEST(Topology, HasSoftRoceWhereRxeAsksForIt) {
    const Topology mixed = pair_with({"--rxe", "server"});
    EXPECT_FALSE(mixed.node(server_node).has_device());
    EXPECT_TRUE(mixed.node(client_node).has_device());
    EXPECT_EQ(mixed.node(server_node).adapter_on(oob_network)->kind, AdapterKind::ethernet);
    EXPECT_FALSE(parse({"shell", "--rxe", "all"}).topology.node(lone_node).has_device());
}

TEST(Topology, GivesASetMacToTheFirstDeviceAndTheNextToItsPeer) {
    EXPECT_EQ(rdma_macs(pair_with({"--set", "mac=02:00:00:00:00:0f"})),
              (Words{"02:00:00:00:00:0f", "02:00:00:00:00:10"}));
    EXPECT_EQ(rdma_macs(pair_with({"--set", "mac=02:00:00:00:00:ff", "--rxe", "server"})),
              (Words{"02:00:00:00:00:00", "02:00:00:00:00:ff"}));
}

TEST(Topology, BecomesTheDevicesOfEachQemu) {
    const Topology mixed = pair_with({"--rxe", "server"});
    const Backends backends{.links = {{"roce", "first"}, {"oob", "second"}}};
    const std::string client = qemu_line(mixed, client_node, backends);
    EXPECT_TRUE(contains(client, "-netdev first,id=roce -device "
                                 "rdma-ro,id=rdma0,bus=port0,mac=52:54:00:00:00:02,netdev=roce,"));
    EXPECT_TRUE(contains(client,
                         "-netdev second,id=oob -device "
                         "virtio-net-pci,addr=2,romfile=,mac=52:54:00:00:01:02,netdev=oob"));
    EXPECT_TRUE(contains(client, "name=opt/rdma-ro/side,string=client "));
    EXPECT_TRUE(contains(client, "name=opt/rdma-ro/topology,string=" + to_text(mixed) + " "));
    EXPECT_FALSE(contains(qemu_line(mixed, server_node, backends), "-device rdma-ro"));
    EXPECT_FALSE(contains(qemu_line(Topology::one_guest(), lone_node, {}), "netdev"));
}

} // namespace
} // namespace rdma_ro::test
