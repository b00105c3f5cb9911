// SPDX-License-Identifier: GPL-2.0-or-later
// What every guest test works in.
#pragma once

#include "files.h"

namespace rdma_ro::test {

std::filesystem::path command_path();

// For Guests::share: what is built from tests/guest/programs, and from userspace/examples.
std::filesystem::path guest_program(const std::string& name);
std::filesystem::path example_program(const std::string& name);

// TCG, unless RDMA_RO_TEST_ACCEL names another value of --accel.
std::string accelerator();

// The tree that RDMA_RO_TEST_KERNEL names for --kernel. Empty for Debian's kernel.
std::filesystem::path kernel_tree();

// The number in that variable, with which a soak makes a test longer or shorter.
uint64_t from_environment(const char* name, uint64_t usual);

} // namespace rdma_ro::test
