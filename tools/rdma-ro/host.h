// SPDX-License-Identifier: GPL-2.0-or-later
// What a run needs from the host: the runtime folder, KVM, and images from the cache.
#pragma once

#include "machine.h"

#include <filesystem>
#include <string>
#include <vector>

namespace rdma_ro {

// The runtime folder beside an rdma-ro executable. Throws if a part of it is missing.
std::filesystem::path runtime_beside(const std::filesystem::path& executable);

// The frequency of the host's time stamp counter. A guest's runs at the same rate.
uint64_t tsc_mhz();

// Turns "auto" into "kvm" or "tcg". Throws if KVM is wanted and cannot work.
std::string choose_accelerator(const std::string& wanted);

// The image that adds Debian packages to the guest, from the cache or made now. Throws UsageError
// if apt cannot supply them.
std::filesystem::path package_image(const std::filesystem::path& runtime,
                                    const std::vector<std::string>& packages);

// The folder from which the machine boots its kernel tree, from the cache or made now. It stays
// until this process ends. Throws UsageError if the tree cannot be used.
std::filesystem::path kernel_files(const Machine& machine);

// Whether a folder, mounted at the same path in a guest, would hide the guest's own system.
bool hides_guest_system(const std::filesystem::path& folder);

} // namespace rdma_ro
