// SPDX-License-Identifier: GPL-2.0-or-later
// Telling whether a file has changed.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace rdma_ro {

using Fingerprints = std::map<std::string, std::string>; // by path

// The size, and the SHA-256 of the first 64 MiB. Empty unless the path is a regular file that we
// can read.
std::string fingerprint_of(const std::filesystem::path& file);

} // namespace rdma_ro
