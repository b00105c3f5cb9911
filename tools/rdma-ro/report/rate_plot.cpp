// SPDX-License-Identifier: GPL-2.0-or-later
// The rates that congestion control allowed, over time. They span decades, so the axis is
// logarithmic.
#include "run_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace rdma_ro {
namespace {

constexpr double left = 90, width = 870, top = 12, height = 240;
constexpr std::array colours{"#2f6fd0", "#c77700", "#1b6e3a", "#b3261e",
                             "#7a4fc0", "#00838f", "#6b7480", "#8d6e00"};

class Plot {
public:
    explicit Plot(std::span<const RateSample> samples) {
        const auto [first, last] = std::ranges::minmax(samples, {}, &RateSample::time);
        const auto [lowest, highest] = std::ranges::minmax(samples, {}, &RateSample::mbps);
        start_ = first.time;
        span_ = static_cast<double>(std::max<uint64_t>(last.time - first.time, 1));
        bottom_decade_ = static_cast<int>(std::log10(std::max(lowest.mbps, 1U)));
        top_decade_ = std::max(static_cast<int>(std::ceil(std::log10(std::max(highest.mbps, 1U)))),
                               bottom_decade_ + 1);
    }

    std::string axes() const {
        std::string shapes;
        for (int decade = bottom_decade_; decade <= top_decade_; decade++) {
            const double mbps = std::pow(10, decade);
            shapes +=
                fmt::format(R"(<line class="axis" x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/>)"
                            R"(<text x="{3}" y="{2:.1f}" dy="4" text-anchor="end">{4} Mb/s</text>)",
                            left, left + width, y_of(mbps), left - 6, mbps);
        }
        for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
            shapes += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{:.3g} s</text>)",
                                  left + share * width, top + height + 18, share * span_ / 1e9);
        }
        return shapes;
    }

    // A rate holds until the next sample.
    std::string line(std::span<const RateSample> samples, size_t index) const {
        std::string path =
            fmt::format("M{:.1f} {:.1f}", x_of(samples[0].time), y_of(samples[0].mbps));
        for (const RateSample& sample : samples.subspan(1)) {
            path += fmt::format("H{:.1f}V{:.1f}", x_of(sample.time), y_of(sample.mbps));
        }
        return fmt::format(R"(<path d="{0}" fill="none" stroke="{1}" stroke-width="1.5"/>)"
                           R"(<text x="{2}" y="{3}" fill="{1}">QP {4}</text>)",
                           path, colours.at(index % colours.size()), left + width + 16,
                           16 * (index + 1), samples[0].qpn);
    }

private:
    double x_of(uint64_t time) const {
        return left + width * static_cast<double>(time - start_) / span_;
    }

    double y_of(double mbps) const {
        return top + height * (top_decade_ - std::log10(std::max(mbps, 1.0))) /
                         (top_decade_ - bottom_decade_);
    }

    uint64_t start_;
    double span_;
    int bottom_decade_, top_decade_;
};

} // namespace

std::string rate_plot(const GuestOutcome& guest) {
    if (!guest.device || guest.device->rates.empty()) {
        return "";
    }
    const std::vector<RateSample>& rates = guest.device->rates;
    const Plot plot(rates);
    std::string shapes = plot.axes();
    size_t index = 0;
    for (auto first = rates.begin(); first != rates.end();) {
        const auto end = std::find_if(
            first, rates.end(), [&](const RateSample& each) { return each.qpn != first->qpn; });
        shapes += plot.line({first, end}, index++);
        first = end;
    }
    return fmt::format(
        "<h2>Congestion at the {}</h2>\n"
        "<svg viewBox=\"0 0 1060 280\" role=\"img\" aria-label=\"Rate over time\">{}</svg>\n"
        "<p>The rate that each queue pair was allowed to send at, from the first cut on. "
        "Congestion notifications received: {}.</p>\n",
        guest.name, shapes, guest.device->counters.at("rp_cnp_handled"));
}

} // namespace rdma_ro
