// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "finding.h"

#include <filesystem>

namespace rdma_ro {

// Known sites. Each line of their file is function:PATTERN, file:PATTERN or object:PATTERN.
class Suppressions {
public:
    // Throws UsageError, naming the line.
    explicit Suppressions(const std::filesystem::path& file);

    bool cover(const Finding& finding) const;

private:
    struct Rule {
        std::string Frame::* field;
        std::string pattern;
    };

    std::vector<Rule> rules_;
};

} // namespace rdma_ro
