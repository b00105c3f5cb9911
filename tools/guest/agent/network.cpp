// SPDX-License-Identifier: GPL-2.0-or-later
#include "network.h"

#include "common/layout.h"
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

const Side& own_side() {
    const std::string name = setting(side_setting).value_or("");
    const auto* side = std::ranges::find(all_sides, name, &Side::name);
    if (side == all_sides.end()) {
        throw std::runtime_error(fmt::format("no side is named '{}'", name));
    }
    return *side;
}

void name_hosts(const Side& own) {
    checked(sethostname(own.name.data(), own.name.size()), "sethostname");
    std::string hosts = "127.0.0.1 localhost\n::1 localhost\n";
    for (const Side& side : all_sides) {
        if ((side == lone_side) != (own == lone_side)) {
            continue;
        }
        hosts += fmt::format("{} {}\n", side.ipv4, side.name);
        if (!side.oob_ipv4.empty()) {
            hosts += fmt::format("{} {}-oob\n", side.oob_ipv4, side.name);
        }
    }
    write_file("/etc/hosts", hosts);
}

void load_driver() {
    utsname system{};
    checked(uname(&system), "uname");
    load_module(fmt::format("/usr/lib/modules/{}/extra/rdma_ro.ko", system.release));
}

// The kernel's name for the network interface at a place below a slot of the root bus.
std::string interface_at(int slot, std::string_view place) {
    const auto pattern = fmt::format("/sys/bus/pci/devices/0000:00:{:02x}.0/{}/net/*", slot, place);
    glob_t found{};
    const Owned<glob_t, globfree> owner(&found);
    if (glob(pattern.c_str(), 0, nullptr, &found) != 0) {
        throw std::runtime_error("no network interface at " + pattern);
    }
    return fs::path(found.gl_pathv[0]).filename();
}

void configure_interfaces(const Side& side, bool rxe) {
    Interface("lo").bring_up();
    Interface port(interface_at(root_port_slot, rxe ? "0000:*/virtio*" : "0000:*"));
    port.rename("roce0");
    port.set_mtu(rdma_port_mtu);
    // The order of the addresses is that of the GIDs. The link-local one is always first.
    port.bring_up();
    port.set_ipv4(side.ipv4);
    port.add_ipv6(side.ipv6);
    if (!side.oob_ipv4.empty()) {
        Interface oob(interface_at(oob_slot, "virtio*"));
        oob.rename("oob0");
        oob.bring_up();
        oob.set_ipv4(side.oob_ipv4);
    }
}

// Duplicate address detection would keep an address unusable for a second or two.
// Each interface answers ARP for its own addresses alone, so traffic stays on its link.
void tune_protocols() {
    for (const auto& entry : fs::directory_iterator("/proc/sys/net/ipv6/conf")) {
        write_file(entry.path() / "accept_dad", "0");
        write_file(entry.path() / "router_solicitations", "0");
    }
    write_file("/proc/sys/net/ipv4/conf/all/arp_ignore", "1");
}

bool has_settled_ipv6_addresses() {
    std::ifstream table("/proc/net/if_inet6");
    std::string address, index, prefix, scope, flags, name;
    int count = 0;
    while (table >> address >> index >> prefix >> scope >> flags >> name) {
        // 80 is "permanent", without "tentative".
        count += name == "roce0" && flags == "80" ? 1 : 0;
    }
    return count == 2;
}

void await_port(const fs::path& port) {
    await_kernel("the RDMA port to be active",
                 [&] { return read_file(port / "state").ends_with(" ACTIVE\n"); });
    await_kernel("the IPv6 addresses", has_settled_ipv6_addresses);
    for (const char* index : {"0", "1", "2"}) {
        await_kernel(fmt::format("GID {}", index), [&] {
            return read_file(port / "gids" / index).find_first_not_of("0:\n") != std::string::npos;
        });
    }
}

} // namespace

void set_up_network() {
    const Side& side = own_side();
    const bool rxe = setting(adapter_setting) == rxe_adapter;
    name_hosts(side);
    if (!rxe) {
        load_driver();
    }
    tune_protocols();
    configure_interfaces(side, rxe);
    if (rxe) {
        run_program({"modprobe", "rdma_rxe"});
        run_program({"rdma", "link", "add", "rxe0", "type", "rxe", "netdev", "roce0"});
    }
    await_port(fs::path("/sys/class/infiniband") / (rxe ? "rxe0" : "rdma_ro0") / "ports/1");
}

} // namespace rdma_ro
