// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "request.h"

#include <fstream>

namespace rdma_ro {

// The folder of --out.
class Records {
public:
    // Makes the folder, and removes an earlier run's records from it. Throws UsageError.
    Records(std::filesystem::path folder, size_t guest_count);

    void write(const Side& side, Stream stream, std::string_view bytes);

    // Writes record.json. The error says why rdma-ro gave up, if it did.
    void finish(const Request& request, const Outcome& outcome, int exit_status,
                const std::optional<std::string>& error) const;

private:
    std::filesystem::path path_of(const Side& side, Stream stream) const;

    std::filesystem::path folder_;
    std::map<std::pair<std::string_view, Stream>, std::ofstream> files_;
};

} // namespace rdma_ro
