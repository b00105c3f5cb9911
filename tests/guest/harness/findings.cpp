// SPDX-License-Identifier: GPL-2.0-or-later
#include "findings.h"

#include <sstream>

namespace rdma_ro::test {

namespace fs = std::filesystem;

namespace {

std::string line_of(const fs::path& file, int number) {
    std::istringstream lines(read_file(file));
    std::string line;
    while (number-- > 0) {
        std::getline(lines, line);
    }
    return line;
}

} // namespace

bool is_at(const Finding& finding, const fs::path& file, std::string_view text) {
    const StackFrame& site = finding.site();
    return fs::path(site.file).filename() == file.filename() &&
           line_of(file, site.line).find(text) != std::string::npos;
}

testing::AssertionResult found_at(const StepSide& side, const fs::path& file,
                                  std::string_view text) {
    if (side.findings().size() != 1) {
        return testing::AssertionFailure() << side.findings().size() << " findings";
    }
    const Finding& finding = side.findings().front();
    return testing::AssertionResult(is_at(finding, file, text))
           << "found at " << finding.site().place();
}

testing::AssertionResult was_put_to_the_test(const StepSide& side) {
    if (side.device.value().timeline.empty()) {
        return testing::AssertionFailure() << "the detector did not run";
    }
    return testing::AssertionResult(side.counter("held_writes") > 0) << "no write was held";
}

void expect_steady_pace(const Step& step, std::string_view client_line) {
    constexpr uint64_t a_few = 8;
    // The target of plain WRITEs never looks, so there patience runs out with nobody waiting.
    const bool server_waits = !client_line.starts_with("ib_write_bw") ||
                              client_line.find("--write_with_imm") != std::string_view::npos;
    for (const StepSide* side : {&step.server, &step.client}) {
        // Without the detector, the timer is the usual way for a write to land.
        if (side->device && side->device->tally && (server_waits || side == &step.client)) {
            EXPECT_LE(side->counter("flushes_by_timer"), a_few)
                << "the " << side->name << " waited out the patience: " << client_line;
        }
    }
}

} // namespace rdma_ro::test
