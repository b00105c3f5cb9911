// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/rate_history.h"

namespace rdma_ro {
namespace {

void append(RateHistory::Series& series, RateHistory::Sample sample) {
    std::vector<RateHistory::Sample>& samples = series.samples;
    if (samples.size() >= 2 && samples.back().time < samples.end()[-2].time + series.spacing) {
        samples.pop_back();
    }
    samples.push_back(sample);
}

} // namespace

void RateHistory::add(uint32_t qpn, Sample sample) {
    if (by_queue_pair.size() == max_queue_pairs && !by_queue_pair.contains(qpn)) {
        return;
    }
    Series& series = by_queue_pair[qpn];
    append(series, sample);
    while (series.samples.size() > max_samples) {
        Series thinner{.spacing = 2 * series.spacing};
        for (const Sample& each : series.samples) {
            append(thinner, each);
        }
        series = std::move(thinner);
    }
}

} // namespace rdma_ro
