// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <filesystem>

namespace rdma_ro {

// With the parameters that the kernel's command line has for it, as modprobe would. The file is
// NAME.ko, perhaps behind a number and a dash. Needs /proc.
void load_module(const std::filesystem::path& file);

} // namespace rdma_ro
