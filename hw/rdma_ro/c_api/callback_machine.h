// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "c_api/detector.h"
#include "detect/detector.h"

struct RdmaRoDetector final : rdma_ro::detect::Machine {
    explicit RdmaRoDetector(const RdmaRoDetectorOps& callbacks) : ops(callbacks) {}

    void lock() override { ops.lock(); }
    void unlock() override { ops.unlock(); }
    rdma_ro::Time now() const override { return ops.now(); }
    void watch(uint64_t page, bool on) override { ops.watch(page, on); }
    void await_watches() override { ops.await_watches(); }

    RdmaRoDetectorOps ops;
    rdma_ro::detect::Detector detector{*this};
};
