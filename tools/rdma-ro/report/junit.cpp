// SPDX-License-Identifier: GPL-2.0-or-later
#include "run_report.h"
#include "text.h"
#include "verdict.h"

#include <fmt/format.h>

namespace rdma_ro {
namespace {

std::string element(std::string_view name, std::string_view message, std::string_view body) {
    return fmt::format("      <{0} message=\"{1}\">{2}</{0}>\n", name, xml_escaped(message),
                       xml_escaped(body));
}

// Only the last run can have failed, because --seeds stops at the first failure.
std::string failure_element(const RunReport& report) {
    if (report.error) {
        return element("error", *report.error, *report.error);
    }
    const Words findings = finding_reports(report.runs.back().outcome);
    // A finding's last line sums it up.
    constexpr std::string_view mark = "\nSUMMARY: ";
    const std::string message =
        findings.empty() ? report.cause : findings[0].substr(findings[0].rfind(mark) + mark.size());
    return element("failure", message.substr(0, message.find('\n')),
                   fmt::format("{}{}\nTo repeat: {}\n", fmt::join(findings, "\n"),
                               fmt::join(report.remarks, "\n"), report.repeat));
}

std::string stream_element(std::string_view name, const Words& lines) {
    return lines.empty() ? ""
                         : fmt::format("      <{0}>{1}</{0}>\n", name,
                                       xml_escaped(fmt::to_string(fmt::join(lines, "\n"))));
}

// The output is the doubts that failed nothing, and what was tested. A run that passed may still
// have remarks, such as a finding that did not come back.
std::string last_case(const RunReport& report) {
    const Outcome& outcome = report.runs.back().outcome;
    Words output = outcome.fails_on_doubt ? Words{} : doubt_reports(outcome);
    if (!report.summary.empty()) {
        output.push_back(report.summary);
    }
    const std::string standard_output = stream_element("system-out", output);
    return report.exit_status != 0 ? failure_element(report) + standard_output
                                   : standard_output + stream_element("system-err", report.remarks);
}

std::string test_case(const RunReport& report, std::string_view name, Duration time,
                      std::string_view content) {
    return fmt::format(
        "    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">\n{}    </testcase>\n",
        xml_escaped(report.title), name, std::chrono::duration<double>(time).count(), content);
}

} // namespace

std::string junit_xml(const RunReport& report) {
    const bool failed = report.exit_status != 0;
    std::string cases =
        report.runs.empty() ? test_case(report, "boot", {}, failure_element(report)) : "";
    for (const SeedRun& run : report.runs) {
        const bool is_last = &run == &report.runs.back();
        cases += test_case(report, fmt::format("seed {}", run.seed), run.time,
                           is_last ? last_case(report) : "");
    }
    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
        "  <testsuite name=\"rdma-ro\" tests=\"{}\" failures=\"{:d}\" errors=\"{:d}\">\n"
        "{}  </testsuite>\n</testsuites>\n",
        std::max<size_t>(report.runs.size(), 1), failed && !report.error, report.error.has_value(),
        cases);
}

} // namespace rdma_ro
