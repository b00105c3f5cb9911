// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <filesystem>

namespace rdma_ro {

// Loads a module with its parameters from the kernel's command line, as modprobe would. The file is
// NAME.ko or NUMBER-NAME.ko. Needs /proc.
void load_module(const std::filesystem::path& file);

} // namespace rdma_ro
