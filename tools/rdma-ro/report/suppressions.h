// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "finding.h"
#include "kernel_reports.h"

#include <filesystem>

namespace rdma_ro {

// Known stale reads and kernel reports. docs/detector.md has the format of their file.
class Suppressions {
public:
    // Throws UsageError, naming the line.
    explicit Suppressions(const std::filesystem::path& file);

    // Whether a rule matches. Both remember which rules did, for unmatched_rules().
    bool suppresses(const Finding& finding);
    bool suppresses(const KernelReport& report);

    // Each as FILE:LINE: 'RULE'.
    Words unmatched_rules() const;

private:
    enum class Kind { function, file, object, kernel };

    struct Rule {
        Kind kind;
        std::string pattern;
        std::string source;
        bool has_matched = false;

        bool matches(const StackFrame& frame) const;
    };

    void add_rule(const std::string& line, const std::string& place);
    template <typename Matches>
    bool mark_rules(Matches matches);

    std::vector<Rule> rules_;
};

} // namespace rdma_ro
