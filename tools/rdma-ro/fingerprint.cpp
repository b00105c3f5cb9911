// SPDX-License-Identifier: GPL-2.0-or-later
#include "fingerprint.h"

#include "common/system.h"

#include <fmt/core.h>

#include <fstream>

namespace rdma_ro {

std::string fingerprint_of(const std::filesystem::path& file) {
    constexpr uintmax_t most_bytes = 64 << 20;
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(file, error);
    std::string start(error ? 0 : std::min(size, most_bytes), 0);
    if (error || !std::ifstream(file).read(start.data(), std::ssize(start))) {
        return "";
    }
    return fmt::format(
        "{}:{}", size,
        take_string(g_compute_checksum_for_data(
            G_CHECKSUM_SHA256, reinterpret_cast<const guchar*>(start.data()), start.size())));
}

} // namespace rdma_ro
