// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <map>
#include <vector>

#include "base/types.h"

namespace rdma_ro {

// The rates that congestion control gave the first few queue pairs, for a plot. The samples of a
// long run are thinned out evenly.
class RateHistory {
public:
    static constexpr size_t max_queue_pairs = 8;
    static constexpr size_t max_samples = 1024;

    struct Sample {
        Time time;
        uint32_t mbps;
    };
    struct Series {
        std::vector<Sample> samples; // the last is always the newest
        Time spacing = microsecond;
    };

    std::map<uint32_t, Series> by_queue_pair;

    void add(uint32_t qpn, Sample sample);
};

} // namespace rdma_ro
