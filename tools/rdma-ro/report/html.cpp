// SPDX-License-Identifier: GPL-2.0-or-later
// One page with no script and nothing to fetch.
#include "run_report.h"
#include "text.h"
#include "verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

namespace rdma_ro {
namespace {

constexpr std::string_view style = R"(
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem } h2 { font-size: 1.15rem; margin-top: 2rem; overflow-wrap: anywhere }
pre { background: #f3f5f8; padding: .8rem; white-space: pre-wrap; overflow-wrap: anywhere; font-size: 13px }
.bad { color: #b3261e } .good { color: #1b6e3a }
svg { width: 100%; font-size: 12px }
.relaxed { fill: #2f6fd0 } .strict { fill: #6b7480 } .stale { fill: #b3261e } .seen { fill: #c77700 }
.read { stroke: #b3261e; stroke-width: 2; stroke-dasharray: 4 3 } .axis { stroke: #c4cad3 }
)";

constexpr size_t max_rows = 24;
constexpr double label_width = 380, plot_width = 640, row_height = 20, top_margin = 26;

// The last rows, moved back if need be to show the stale write after a few others.
std::span<const WriteRecord> rows_to_show(const TimelineRecord& timeline, const Finding* finding) {
    size_t first = timeline.size() - std::min(timeline.size(), max_rows);
    if (finding != nullptr) {
        const auto stale = std::ranges::find(timeline, finding->write.serial, &WriteRecord::serial);
        const auto index = static_cast<size_t>(stale - timeline.begin());
        first = stale != timeline.end() ? index - std::min<size_t>(index, 4) : first;
    }
    return std::span(timeline).subspan(first, std::min(max_rows, timeline.size() - first));
}

std::string_view class_of(const WriteRecord& write, const Finding* finding) {
    if (finding != nullptr && write.serial == finding->write.serial) {
        return "stale";
    }
    if (finding != nullptr && !finding->overtaker.operation.empty() &&
        write.serial == finding->overtaker.serial) {
        return "seen";
    }
    return write.relaxed ? "relaxed" : "strict";
}

std::string label_of(const WriteRecord& write) {
    return write.message == 0 ? describe(write)
                              : fmt::format("{} {} on QP {}, {} B at {:#x}", write.operation,
                                            write.message, write.qpn, write.length, write.address);
}

std::string timeline_svg(const TimelineRecord& timeline, const Finding* finding) {
    const std::span rows = rows_to_show(timeline, finding);
    if (rows.empty()) {
        return "";
    }
    const uint64_t start = rows.front().issued;
    uint64_t end = std::max(start + 1, finding != nullptr ? finding->time : 0);
    for (const WriteRecord& write : rows) {
        end = std::max({end, write.issued, write.landed});
    }
    const auto x_of = [&](uint64_t time) {
        return label_width +
               plot_width * static_cast<double>(time - start) / static_cast<double>(end - start);
    };
    std::string shapes;
    double y = top_margin;
    for (const WriteRecord& write : rows) {
        const double from = x_of(write.issued), to = x_of(write.landed != 0 ? write.landed : end);
        shapes += fmt::format(
            R"(<g class="{}"><title>{}</title><text y="{}">{}</text><rect x="{:.1f}" y="{}" width="{:.1f}" height="4"/>)",
            class_of(write, finding), xml_escaped(describe(write)), y + 14,
            xml_escaped(label_of(write)), from, y + 8, to - from);
        shapes += write.landed != 0
                      ? fmt::format(R"(<circle cx="{:.1f}" cy="{}" r="5"/></g>)", to, y + 10)
                      : "</g>";
        y += row_height;
    }
    if (finding != nullptr) {
        shapes += fmt::format(
            R"(<line class="read" x1="{0:.1f}" x2="{0:.1f}" y1="18" y2="{1}"/>)"
            R"(<text class="stale" x="{0:.1f}" y="13" text-anchor="middle">{2} read</text>)",
            x_of(finding->time), y, finding->doubt.empty() ? "stale" : "doubtful");
    }
    shapes += fmt::format(
        R"(<line class="axis" x1="{0}" x2="{1}" y1="{2}" y2="{2}"/><text x="{0}" y="{3}">0</text>)"
        R"(<text x="{1}" y="{3}" text-anchor="end">{4:.3f} ms</text>)",
        label_width, label_width + plot_width, y + 4, y + 20,
        static_cast<double>(end - start) / 1e6);
    return fmt::format(
        "<svg viewBox=\"0 0 {} {}\" role=\"img\" aria-label=\"Timeline of writes\">{}</svg>\n"
        "<p>Writes in the order of issue. A bar is the time for which one was held, and a dot its "
        "landing. "
        "Blue carries Relaxed Ordering, and grey is strict.{}</p>\n",
        label_width + plot_width + 40, y + 28, shapes,
        finding != nullptr
            ? " Red is the write that was at fault, and orange the one that overtook it."
            : "");
}

std::string sections_on(std::span<const Finding> findings, std::string_view guest) {
    std::string html;
    for (const Finding& finding : findings) {
        html += fmt::format(
            "<h2>{}{}</h2>\n{}<pre>{}</pre>\n", finding.suppressed ? "Suppressed: " : "",
            xml_escaped(headline(finding)), timeline_svg(finding.timeline, &finding),
            xml_escaped(full_report(finding, guest)));
    }
    return html;
}

// For a guest that has nothing else to show.
std::string last_writes(const GuestOutcome& guest) {
    if (!guest.device || guest.device->timeline.empty() || !guest.findings().empty() ||
        !guest.doubts().empty()) {
        return "";
    }
    return fmt::format("<h2>The last writes in the {}</h2>\n{}", guest.name,
                       timeline_svg(guest.device->timeline, nullptr));
}

bool has_only_doubts(Outcome outcome) {
    outcome.fails_on_doubt = false;
    return !outcome.found_stale_read() && !doubt_reports(outcome).empty();
}

std::string_view verdict_of(const RunReport& report) {
    const auto status = static_cast<Status>(report.exit_status);
    if ((status == Status::success || status == Status::stale_read) && !report.runs.empty() &&
        has_only_doubts(report.runs.back().outcome)) {
        return "No stale read found, but some reads are in doubt";
    }
    constexpr std::array verdicts{"Nothing found", "The run failed", "Wrong usage",
                                  "Stale read found", "Nothing was reordered"};
    return static_cast<size_t>(report.exit_status) < verdicts.size()
               ? verdicts.at(report.exit_status)
               : "The run was cut short";
}

} // namespace

std::string html_page(const RunReport& report) {
    Words lines = report.remarks;
    lines.push_back(report.error.value_or(report.summary));
    std::string findings, doubts, plots, others;
    for (const GuestOutcome& guest :
         report.runs.empty() ? Outcome{}.guests : report.runs.back().outcome.guests) {
        findings += sections_on(guest.findings(), guest.name);
        doubts += sections_on(guest.doubts(), guest.name);
        others += last_writes(guest);
        plots += rate_plot(guest);
    }
    return fmt::format("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                       "<meta name=\"viewport\" content=\"width=device-width\">\n<title>rdma-ro: "
                       "{0}</title>\n<style>{1}</style>\n"
                       "<h1 class=\"{2}\">{0}</h1>\n<pre>{3}</pre>\n<p>Seeds run: {4}. To repeat "
                       "the last:</p>\n<pre>{5}</pre>\n{6}{7}</html>\n",
                       verdict_of(report), style, report.exit_status == 0 ? "good" : "bad",
                       xml_escaped(fmt::format("{}", fmt::join(lines, "\n"))), report.runs.size(),
                       xml_escaped(report.repeat), findings + doubts, plots + others);
}

} // namespace rdma_ro
