// SPDX-License-Identifier: GPL-2.0-or-later
// What every guest test works in.
#pragma once

#include <filesystem>
#include <string>

namespace rdma_ro::test {

std::filesystem::path command_path();

std::filesystem::path source_path(const std::string& relative);

// For Guests::share: what is built from tests/guest/programs, and from userspace/examples.
std::filesystem::path guest_program(const std::string& name);
std::filesystem::path example_program(const std::string& name);

// TCG, unless RDMA_RO_TEST_ACCEL names another value of --accel.
std::string accelerator();

// The tree that RDMA_RO_TEST_KERNEL names for --kernel. Empty for Debian's kernel.
std::filesystem::path kernel_tree();

// An empty folder, which is removed when the tests end.
std::filesystem::path new_folder(const std::string& name = "folder");

} // namespace rdma_ro::test
