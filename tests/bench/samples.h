// SPDX-License-Identifier: GPL-2.0-or-later
// Repeated measurements, and the lines of the report.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <vector>

namespace rdma_ro::bench {

class Samples {
public:
    explicit Samples(std::vector<double> values) : values_(std::move(values)) {
        if (values_.empty()) {
            throw std::runtime_error("nothing was measured");
        }
        std::ranges::sort(values_);
    }

    static Samples of(size_t count, auto measure) {
        std::vector<double> values(count);
        std::ranges::generate(values, measure);
        return Samples(std::move(values));
    }

    double median() const {
        return (values_[(values_.size() - 1) / 2] + values_[values_.size() / 2]) / 2;
    }

    void print(std::string_view name, std::string_view unit) const {
        const int decimals = median() < 100 ? 2 : 0;
        fmt::print("  {:<34}{:>10.{}f} {:<11}({:.{}f} to {:.{}f})\n", name, median(), decimals,
                   unit, values_.front(), decimals, values_.back(), decimals);
    }

private:
    std::vector<double> values_;
};

enum class Bound { at_least, at_most };

inline void print_ratio(std::string_view name, const Samples& one, const Samples& other,
                        Bound bound, double target) {
    const double ratio = one.median() / other.median();
    const bool met = bound == Bound::at_least ? ratio >= target : ratio <= target;
    fmt::print("  {:<34}{:>10.3g} {:<11}target: {} {:.3g}{}\n", name, ratio, "times",
               bound == Bound::at_least ? "at least" : "at most", target, met ? "" : "  MISSED");
}

double seconds_for(auto work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace rdma_ro::bench
