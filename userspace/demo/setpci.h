// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/device.h"

#include <csignal>
#include <string>

// Keeps an adapter's Enable Relaxed Ordering bit clear for as long as it lives.
class RelaxedOrderingOff {
public:
    explicit RelaxedOrderingOff(const verbs::Device& device);
    RelaxedOrderingOff(const RelaxedOrderingOff&) = delete;
    ~RelaxedOrderingOff();

private:
    std::string slot_;
    bool was_enabled_;
    sigset_t old_signals_;
};
