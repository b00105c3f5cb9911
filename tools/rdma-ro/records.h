// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "out_folder.h"
#include "report/run_report.h"
#include "request.h"

namespace rdma_ro {

// Rises when a field goes or changes its meaning, not when one is added.
inline constexpr int record_version = 1;

// Writes the files of --out: each guest's output, record.json, junit.xml and report.html.
class Records {
public:
    // Makes the folder, and removes an earlier run's records from it. Throws UsageError.
    explicit Records(const Request& request);

    void write(std::string_view guest, OutputStream stream, std::string_view bytes);

    // Drops what the commands printed under the previous seed.
    void start_next_seed();
    // Writes the record and the reports. The request is that of the last run. Returns remarks on
    // files that had to take other names.
    Words finish(const Request& request, const RunReport& report);

private:
    Topology topology_;
    OutFolder folder_;
    std::map<std::string, std::string> capture_headers_; // by file
};

// Where a folder of --out has its record.
std::filesystem::path record_in(const std::filesystem::path& folder);

} // namespace rdma_ro
