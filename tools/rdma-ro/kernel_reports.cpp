// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel_reports.h"

namespace rdma_ro {
namespace {

constexpr size_t most_bytes = 16 << 20;
constexpr size_t longest_line = 1024;
constexpr size_t longest_report = 200; // lines
constexpr size_t longest_preamble = 4;
// Not every report marks its end, but none pauses for this many seconds.
constexpr double longest_pause = 1;

// Only lines with the kernel's timestamp count, and not a program's words on the console.
// CONFIG_PRINTK_CALLER adds a second bracket.
#define TIMESTAMP R"((\[ *(\d+\.\d+)\])(?:\[ *[TC]\d+\])? )"
#define HEADLINE                                                                                   \
    R"((WARNING: |(watchdog: )?BUG: |BUG \S+ \(|kernel BUG at |Oops: |UBSAN: |Kernel panic |)"     \
    R"(INFO: task .* blocked |INFO: trying to register non-static key|rcu: INFO: .* stall|)"       \
    R"(irq \d+: nobody cared|unregister_netdevice: waiting|.*NETDEV WATCHDOG: |)"                  \
    R"(.*: Killed process \d+|kmemleak: \d+ new suspected|DMAR: \[DMA (Read|Write)))"

} // namespace

bool has_kernel_report(const std::string& text) {
    return match(TIMESTAMP HEADLINE, text).has_value();
}

void KernelReports::begin_report(std::string headline) {
    if (bytes_ >= most_bytes) {
        in_report_ = false;
        if (!reports_.back().lines.empty()) {
            reports_.push_back({"more reports than rdma-ro can keep"});
        }
        return;
    }
    in_report_ = headlines_.insert(headline).second;
    if (in_report_) {
        reports_.push_back({std::move(headline), preamble_});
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
    if (pause < 0 || pause > longest_pause || is_cut || text.starts_with("---[ end ")) {
        in_report_ = false;
        preamble_.clear();
    }
    const bool is_headline = match("^" HEADLINE, text).has_value();
    if (is_headline) {
        begin_report(parts->at(1) + " " + text);
        preamble_.clear();
    } else if (is_cut || (!preamble_.empty() && preamble_.size() < longest_preamble)) {
        preamble_.push_back(text);
    }
    if (in_report_ && reports_.back().lines.size() < longest_report) {
        reports_.back().lines.push_back(text);
        bytes_ += text.size();
    }
}

std::vector<KernelReport> KernelReports::take() {
    bytes_ = 0;
    in_report_ = false;
    return std::exchange(reports_, {});
}

} // namespace rdma_ro
