// SPDX-License-Identifier: GPL-2.0-or-later
// The warnings, oopses and panics in a guest kernel's messages.
#pragma once

#include "common/system.h"

#include <set>

namespace rdma_ro {

struct KernelReport {
    std::string headline; // with its timestamp
    Words lines;          // without timestamps; they stop at the headline if no end was seen
    // A soft lockup, RCU stall or the like. A host that pauses the guest causes these too.
    bool is_timeout = false;
    bool suppressed = false;
};

// Whether some text of a console has the headline of a report.
bool has_kernel_report(const std::string& text);

// Cuts reports out of a kernel's messages, in bounded memory.
class KernelReports {
public:
    // A report that is given twice, by the console and by the kernel's log, counts once.
    void add_line(std::string_view line);

    // The reports since the last call. If there were too many, the last has no lines and says so.
    std::vector<KernelReport> take();

private:
    void begin_report(const std::string& timestamp, const std::string& headline);
    void continue_report(const std::string& text);

    std::vector<KernelReport> reports_;
    std::set<std::string> headlines_;
    size_t bytes_ = 0;
    const char* end_ = nullptr; // matches the last line of the report that is still open
    Words body_;                // the lines of that report so far
    double last_time_ = 0;
    Words preamble_; // lines between "cut here" and the headline, which may give the cause
};

} // namespace rdma_ro
