// SPDX-License-Identifier: GPL-2.0-or-later
// Makes a freshly booted guest ready to use.
#pragma once

#include "common/system.h"

#include <functional>
#include <optional>
#include <string>

namespace rdma_ro {

// One of the settings in common/boot_settings.h.
std::optional<std::string> setting(std::string_view name);

void mount_at(const std::filesystem::path& path, const char* type, const char* options = "",
              std::string_view source = "none");
void mount_file_systems();

// Sets the limits, environment and folder that commands inherit.
void prepare_for_commands();

// Runs a program to its end, and throws if it fails.
void run_program(const Words& argv);

// Waits for something that the kernel does in the background, and throws if it never does.
void await_kernel(const std::string& what, const std::function<bool()>& done);

} // namespace rdma_ro
