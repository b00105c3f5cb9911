// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel_reports.h"

#include <algorithm>

namespace rdma_ro {
namespace {

constexpr size_t most_bytes = 16 << 20;
constexpr size_t longest_line = 1024;
constexpr size_t longest_report = 200; // lines
constexpr size_t longest_preamble = 4;
constexpr double longest_pause = 5; // seconds, within one report

// Only lines with the kernel's timestamp count, and not a program's words on the console.
// CONFIG_PRINTK_CALLER adds a second bracket.
#define TIMESTAMP R"((\[ *(\d+\.\d+)\])(?:\[ *[TC]\d+\])? )"

#define TIMEOUTS                                                                                   \
    R"((watchdog: )?BUG: (soft|workqueue) lockup|INFO: task .* blocked |rcu: INFO: .* stall|)"     \
    R"(unregister_netdevice: waiting|.*NETDEV WATCHDOG: )"
#define ONE_LINERS R"(.*: Killed process \d+|kmemleak: \d+ new suspected|DMAR: \[DMA (Read|Write))"
#define HEADLINE                                                                                   \
    R"((WARNING: |BUG: |BUG \S+ \(|kernel BUG at |Oops: |UBSAN: |Kernel panic |)"                  \
    R"(INFO: trying to register non-static key|irq \d+: nobody cared|)" TIMEOUTS "|" ONE_LINERS    \
    ")"

// The pattern of a report's last line, or null if it has only one line. A sanitizer's report has
// several stack traces. Any other ends with its first.
const char* end_of(const std::string& headline) {
    if (match("^(" ONE_LINERS ")", headline)) {
        return nullptr;
    }
    return match("^BUG: K(ASAN|CSAN|FENCE)", headline) ? "^={20}" : R"(</TASK>|^---\[ end )";
}

} // namespace

bool has_kernel_report(const std::string& text) {
    return match(TIMESTAMP HEADLINE, text).has_value();
}

void KernelReports::begin_report(const std::string& timestamp, const std::string& headline) {
    end_ = nullptr;
    body_.clear();
    Words lines = std::exchange(preamble_, {});
    if (bytes_ >= most_bytes) {
        if (!reports_.back().lines.empty()) {
            reports_.push_back({"more reports than rdma-ro can keep"});
        }
    } else if (const auto [stamped, is_new] = headlines_.insert(timestamp + " " + headline);
               is_new) {
        lines.push_back(headline);
        reports_.push_back({*stamped, lines, match("^(" TIMEOUTS ")", headline).has_value()});
        bytes_ += headline.size();
        end_ = end_of(headline);
    }
}

// Lines are added to a report only once its last line is seen. Otherwise unrelated messages could
// become part of it, and a suppression rule could match those.
void KernelReports::continue_report(const std::string& text) {
    if (body_.size() < longest_report) {
        body_.push_back(text);
        bytes_ += text.size();
    }
    if (match(end_, text)) {
        std::ranges::copy(body_, std::back_inserter(reports_.back().lines));
        end_ = nullptr;
    }
}

void KernelReports::add_line(std::string_view line) {
    const auto parts = match(TIMESTAMP R"(([^\r]*))", std::string(line));
    if (!parts) {
        return;
    }
    const std::string text = parts->at(3).substr(0, longest_line);
    const double time = g_ascii_strtod(parts->at(2).c_str(), nullptr);
    const double pause = time - std::exchange(last_time_, time);
    const bool is_cut = text.find("[ cut here ]") != std::string::npos;
    if (pause < 0 || pause > longest_pause || is_cut) {
        end_ = nullptr;
        preamble_.clear();
    }
    if (match("^" HEADLINE, text)) {
        begin_report(parts->at(1), text);
    } else if (end_ != nullptr) {
        continue_report(text);
    } else if (is_cut || (!preamble_.empty() && preamble_.size() < longest_preamble)) {
        preamble_.push_back(text);
    }
}

std::vector<KernelReport> KernelReports::take() {
    bytes_ = 0;
    end_ = nullptr;
    return std::exchange(reports_, {});
}

} // namespace rdma_ro
