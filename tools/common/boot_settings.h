// SPDX-License-Identifier: GPL-2.0-or-later
// What the command tells the agent at boot. Each setting is a file in QEMU's firmware
// configuration (fw_cfg), and so appears in the line that "rdma-ro qemu-args" prints.
#pragma once

#include <string_view>

namespace rdma_ro {

inline constexpr std::string_view settings_prefix = "opt/rdma-ro/";

// The whole topology, as to_text() writes it.
inline constexpr std::string_view topology_setting = "topology";
// The name of this guest's node in that topology.
inline constexpr std::string_view node_setting = "side";
// Where to mount the shared folder. Absent if none is shared.
inline constexpr std::string_view folder_setting = "folder";
// Present if the command is there to send work. Otherwise the agent gives a shell on the console.
inline constexpr std::string_view agent_setting = "agent";

// The 9p mount tag of the shared folder.
inline constexpr std::string_view folder_tag = "folder";

} // namespace rdma_ro
