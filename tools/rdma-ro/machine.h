// SPDX-License-Identifier: GPL-2.0-or-later
// The virtual machine of one guest, as a QEMU command line.
#pragma once

#include "common/layout.h"
#include "common/system.h"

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
    std::string rxe;  // server, client, all or nothing
    std::string accelerator = "tcg";
    unsigned cpus = 1;
    unsigned memory_mib = 6144;
    std::string kernel_arguments;
    bool detect = true;
    bool iommu = false;
    Words packages;                      // to add to the guest
    std::filesystem::path package_image; // which has them
    std::filesystem::path kernel_tree;   // the user's own, if any
    std::filesystem::path kernel_files;  // the folder of what is made from it
    std::filesystem::path folder_copy;   // shared in the folder's place, if there is one
    bool captures = false;               // the frames of the RDMA port

    bool operator==(const Machine&) const = default;
    bool has_device(const Side& side) const { return rxe != "all" && rxe != side.name; }
    std::string_view adapter(const Side& side) const {
        return has_device(side) ? device_adapter : rxe_adapter;
    }
};

// What one guest is plugged into. Each is a backend in QEMU's syntax, or empty for none.
struct Wiring {
    std::string rdma_link, oob_link;     // -netdev
    std::string console, agent, monitor; // -chardev
    std::string capture;                 // the name of a file
};

Words qemu_arguments(const Machine& machine, const Side& side, const Wiring& wiring);

// Makes any text one value of a QEMU option.
std::string qemu_escaped(std::string_view text);

} // namespace rdma_ro
