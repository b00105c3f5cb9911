// SPDX-License-Identifier: GPL-2.0-or-later
#include "network.h"

#include "setup.h"
#include "shared/layout.h"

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
    run_program({"insmod", fmt::format("/usr/lib/modules/{}/extra/rdma_ro.ko", system.release)});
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
    // The order of the addresses is that of the GIDs. The link-local one is always first.
    std::string batch = fmt::format("link set lo up\n"
                                    "link set {} name roce0 mtu {}\n"
                                    "link set roce0 up\n"
                                    "address add {}/24 dev roce0\n"
                                    "address add {}/64 dev roce0 nodad\n",
                                    interface_at(root_port_slot, rxe ? "0000:*/virtio*" : "0000:*"),
                                    rdma_port_mtu, side.ipv4, side.ipv6);
    if (!side.oob_ipv4.empty()) {
        batch += fmt::format("link set {} name oob0\n"
                             "link set oob0 up\n"
                             "address add {}/24 dev oob0\n",
                             interface_at(oob_slot, "virtio*"), side.oob_ipv4);
    }
    write_file("/run/interfaces", batch);
    run_program({"ip", "-batch", "/run/interfaces"});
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

bool has_link_local_address() {
    std::ifstream table("/proc/net/if_inet6");
    std::string address, index, prefix, scope, flags, name;
    while (table >> address >> index >> prefix >> scope >> flags >> name) {
        // 80 is "permanent", without "tentative".
        if (name == "roce0" && address.starts_with("fe80") && flags == "80") {
            return true;
        }
    }
    return false;
}

void await_port(const fs::path& port) {
    await_kernel("the RDMA port to be active",
                 [&] { return read_file(port / "state").ends_with(" ACTIVE\n"); });
    await_kernel("the link-local address", has_link_local_address);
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
