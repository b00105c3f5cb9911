// SPDX-License-Identifier: GPL-2.0-or-later
// How a guest is wired: the command builds the machine this way, and the agent finds it so.
#pragma once

#include <array>
#include <string_view>

namespace rdma_ro {

// A guest's place in a run. The addresses are from the ranges reserved for documentation.
struct Side {
    std::string_view name;
    int number; // the last byte of its MAC addresses
    std::string_view ipv4;
    std::string_view ipv6;
    std::string_view oob_ipv4; // on the ordinary, "out of band" NIC; empty if there is none

    bool operator==(const Side&) const = default;
};

inline constexpr Side lone_side{"guest", 1, "192.0.2.1", "2001:db8::1", ""};
inline constexpr Side server_side{"server", 1, "192.0.2.1", "2001:db8::1", "198.51.100.1"};
inline constexpr Side client_side{"client", 2, "192.0.2.2", "2001:db8::2", "198.51.100.2"};
inline constexpr std::array all_sides{lone_side, server_side, client_side};

// Slots on the root bus. The RDMA port is the only device behind its PCIe root port.
inline constexpr int root_port_slot = 1;
inline constexpr int oob_slot = 2;

// The firmware configuration files under this name hold the guest's settings.
inline constexpr std::string_view settings_prefix = "opt/rdma-ro/";
inline constexpr std::string_view side_setting = "side";
inline constexpr std::string_view adapter_setting = "adapter";
inline constexpr std::string_view folder_setting = "folder"; // absent if none is shared
inline constexpr std::string_view agent_setting = "agent";   // absent if no host talks to it

inline constexpr std::string_view device_adapter = "rdma-ro";
inline constexpr std::string_view rxe_adapter = "rxe";

inline constexpr std::string_view folder_tag = "folder";

} // namespace rdma_ro
