// SPDX-License-Identifier: GPL-2.0-or-later
// The virtual machine of one guest, as a QEMU command line.
#pragma once

#include "common/topology.h"

#include <cstdint>
#include <filesystem>
#include <optional>

namespace rdma_ro {

inline constexpr std::string_view device_id = "rdma0";

// What the guests of one run have in common.
struct Machine {
    std::filesystem::path runtime; // holds QEMU, its firmware and what the guest boots from
    std::optional<std::filesystem::path> folder; // shared, at the same path
    std::string profile = "relaxed";
    uint64_t seed = 1;
    Words properties; // each PROPERTY=VALUE
    std::string rxe;  // the value of --rxe: a guest's name, "all" or empty
    std::string accelerator = "tcg";
    unsigned cpus = 1;
    unsigned memory_mib = 6144;
    std::string kernel_arguments;
    bool detect = true;
    bool iommu = false;
    Words packages;                      // to add to the guest
    std::filesystem::path package_image; // the disk image with those packages
    std::filesystem::path kernel_tree;   // the user's own, if any
    std::filesystem::path kernel_files;  // the kernel, initramfs and modules from that tree
    std::filesystem::path folder_copy;   // if set, it is shared in place of the folder
    bool captures = false;               // --pcap

    bool operator==(const Machine&) const = default;
    // Whether --rxe leaves our device in the guest of that name.
    bool has_device(std::string_view node) const { return rxe != "all" && rxe != node; }
};

// Applies the options that differ from guest to guest: --rxe, and --set mac=.
Topology with_adapter_options(Topology topology, const Machine& machine);

// The host's ends of one guest's devices, each in QEMU's syntax. An empty one is left out.
struct Backends {
    std::map<std::string, std::string> links; // -netdev, by the name of the network
    std::string console, agent, monitor;      // -chardev
    std::string capture;                      // the name of a pcap file
};

Words qemu_arguments(const Machine& machine, const Topology& topology, const Node& node,
                     const Backends& backends);

// Makes any text one value of a QEMU option.
std::string qemu_escaped(std::string_view text);

} // namespace rdma_ro
