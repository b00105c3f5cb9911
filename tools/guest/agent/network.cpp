// SPDX-License-Identifier: GPL-2.0-or-later
#include "network.h"

#include "common/boot_settings.h"
#include "common/topology.h"
#include "interface.h"
#include "modules.h"
#include "setup.h"

#include <fmt/format.h>
#include <glob.h>
#include <sys/utsname.h>

#include <algorithm>
#include <fstream>

namespace rdma_ro {
namespace {

namespace fs = std::filesystem;

// A 4,096-byte payload with its RoCEv2 headers, and room for a VLAN tag.
constexpr int rdma_port_mtu = 4200;

// A QEMU command line saved from release 0.1.0 has no topology. It only names a node of one of the
// presets, and the kind of that node's RDMA adapter.
Topology topology_of_first_release(const std::string& own_name) {
    Topology topology =
        own_name == lone_node ? Topology::one_guest() : Topology::server_and_client();
    for (Node& node : topology.nodes) {
        if (node.name == own_name && setting("adapter") == name_of(AdapterKind::soft_roce)) {
            node.use_soft_roce();
        }
    }
    return topology;
}

void name_hosts(const Topology& topology, const Node& own) {
    checked(sethostname(own.name.data(), own.name.size()), "sethostname");
    std::string hosts = "127.0.0.1 localhost\n::1 localhost\n";
    for (const Node& node : topology.nodes) {
        for (const NodeAdapter& adapter : node.adapters) {
            hosts += fmt::format("{} {}\n", adapter.ipv4, adapter.host_name);
        }
    }
    write_file("/etc/hosts", hosts);
}

void load_driver() {
    utsname system{};
    checked(uname(&system), "uname");
    load_module(fmt::format("/usr/lib/modules/{}/extra/rdma_ro.ko", system.release));
}

// The name that the kernel gave to the adapter's network interface.
std::string kernel_name_of(const NodeAdapter& adapter) {
    const auto pattern = fmt::format("/sys/bus/pci/devices/0000:00:{:02x}.0/{}{}net/*",
                                     adapter.slot, adapter.does_rdma() ? "0000:*/" : "",
                                     adapter.kind == AdapterKind::rdma_ro ? "" : "virtio*/");
    glob_t found{};
    const Owned<glob_t, globfree> owner(&found);
    if (glob(pattern.c_str(), 0, nullptr, &found) != 0) {
        throw std::runtime_error("no network interface at " + pattern);
    }
    return fs::path(found.gl_pathv[0]).filename();
}

void configure_interface(const NodeAdapter& adapter) {
    Interface interface(kernel_name_of(adapter));
    interface.rename(adapter.interface);
    if (adapter.does_rdma()) {
        interface.set_mtu(rdma_port_mtu);
    }
    // The GID table lists the addresses in the order that they come: link-local, IPv4, IPv6.
    interface.bring_up();
    interface.set_ipv4(adapter.ipv4);
    if (!adapter.ipv6.empty()) {
        interface.add_ipv6(adapter.ipv6);
    }
}

// Sets a sysctl for each interface, and the default for those that come later.
void set_for_interfaces(const char* folder, const char* name, const char* value) {
    for (const auto& entry : fs::directory_iterator(fs::path("/proc/sys/net") / folder)) {
        write_file(entry.path() / name, value);
    }
}

// Linux must send nothing on a timer. A frame on the RDMA port lands all held writes, and one on
// another NIC can pass for word of the data, so either would make verdicts vary from run to run.
void silence_protocols() {
    // Duplicate address detection would also keep an address unusable for a second or two.
    set_for_interfaces("ipv6/conf", "accept_dad", "0");
    set_for_interfaces("ipv6/conf", "router_solicitations", "0");
    // A neighbour is resolved at its first use, and then trusted for a week.
    for (const char* table : {"ipv4/neigh", "ipv6/neigh"}) {
        set_for_interfaces(table, "base_reachable_time_ms", "604800000");
        set_for_interfaces(table, "delay_first_probe_time", "604800");
    }
    // Joining a multicast group is reported at once, and not repeated.
    for (const char* robustness : {"/proc/sys/net/ipv4/igmp_qrv", "/proc/sys/net/ipv6/mld_qrv"}) {
        if (fs::exists(robustness)) {
            write_file(robustness, "1");
        }
    }
}

bool has_settled_ipv6_addresses(const std::string& interface) {
    std::ifstream table("/proc/net/if_inet6");
    std::string address, index, prefix, scope, flags, name;
    int count = 0;
    while (table >> address >> index >> prefix >> scope >> flags >> name) {
        // 80 is "permanent", without "tentative".
        count += name == interface && flags == "80" ? 1 : 0;
    }
    return count == 2;
}

void await_port(const std::string& rdma_device, const std::string& interface) {
    const fs::path port = fs::path("/sys/class/infiniband") / rdma_device / "ports/1";
    await_kernel("the RDMA port to be active",
                 [&] { return read_file(port / "state").ends_with(" ACTIVE\n"); });
    await_kernel("the IPv6 addresses", [&] { return has_settled_ipv6_addresses(interface); });
    for (const char* index : {"0", "1", "2"}) {
        await_kernel(fmt::format("GID {}", index), [&] {
            return read_file(port / "gids" / index).find_first_not_of("0:\n") != std::string::npos;
        });
    }
}

void start_rdma_devices(const Node& own) {
    int rxe_count = 0, device_count = 0;
    for (const NodeAdapter& adapter : own.adapters) {
        if (adapter.kind == AdapterKind::soft_roce) {
            const std::string name = fmt::format("rxe{}", rxe_count++);
            run_program({"modprobe", "rdma_rxe"});
            run_program({"rdma", "link", "add", name, "type", "rxe", "netdev", adapter.interface});
            await_port(name, adapter.interface);
        } else if (adapter.kind == AdapterKind::rdma_ro) {
            await_port(fmt::format("rdma_ro{}", device_count++), adapter.interface);
        }
    }
}

} // namespace

void set_up_network() {
    const std::string own_name = setting(node_setting).value_or("");
    const std::optional<std::string> text = setting(topology_setting);
    const Topology topology =
        text ? topology_from_text(*text) : topology_of_first_release(own_name);
    const Node& own = topology.node(own_name);
    name_hosts(topology, own);
    if (own.has_device()) {
        load_driver();
    }
    silence_protocols();
    // Each interface answers ARP only for its own addresses, so traffic stays on its network.
    write_file("/proc/sys/net/ipv4/conf/all/arp_ignore", "1");
    Interface("lo").bring_up();
    std::ranges::for_each(own.adapters, configure_interface);
    start_rdma_devices(own);
}

} // namespace rdma_ro
