// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <deque>
#include <vector>

#include "base/environment.h"
#include "base/random.h"

namespace rdma_ro::link {

// A frame inside the link model, with the generator for the choices that are left about it.
struct QueuedFrame {
    std::vector<uint8_t> frame;
    Random random;
    Time departure = 0;
};

// A switch's port: a finite queue that drains at a fixed rate.
class Bottleneck {
public:
    explicit Bottleneck(const RdmaRoLinkSettings& settings) : settings_(settings) {}

    // False if there is no room.
    bool admit(QueuedFrame queued, Time now) {
        const size_t size = queued.frame.size();
        if (bytes_ + size > capacity()) {
            return false;
        }
        queued.departure = std::max(now, queue_.empty() ? 0 : queue_.back().departure) +
                           transmission_time(size, settings_.mbps);
        bytes_ += size;
        queue_.push_back(std::move(queued));
        return true;
    }

    void clear() {
        queue_.clear();
        bytes_ = 0;
    }

    Time next_departure() const { return queue_.empty() ? never : queue_.front().departure; }

    QueuedFrame take() {
        QueuedFrame queued = std::move(queue_.front());
        queue_.pop_front();
        bytes_ -= queued.frame.size();
        return queued;
    }

    // The probability of an ECN mark. Frames are marked as they leave the queue, so that the signal
    // is not delayed by it. This is random early detection (RED) in the shape that DCQCN was
    // designed for: the probability rises with the queue's length, and then jumps to 1.
    double mark_chance() const {
        constexpr double start = 1.0 / 16, end = 1.0 / 2, at_end = 0.2;
        const double fill = static_cast<double>(bytes_) / static_cast<double>(capacity());
        return fill >= end ? 1 : at_end * (fill - start) / (end - start);
    }

private:
    size_t capacity() const { return size_t{settings_.queue_kib} * 1024; }

    const RdmaRoLinkSettings& settings_;
    std::deque<QueuedFrame> queue_;
    size_t bytes_ = 0;
};

} // namespace rdma_ro::link
