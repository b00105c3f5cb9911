// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "abi/counters.h"
#include "base/demand.h"
#include "base/host.h"
#include "base/random.h"
#include "base/rate_history.h"
#include "base/settings.h"

namespace rdma_ro {

using Demand = RdmaRoDemand;
using Settings = RdmaRoSettings;

struct Counters {
#define RDMA_RO_FIELD(name) uint64_t name = 0;
    RDMA_RO_COUNTERS(RDMA_RO_FIELD)
#undef RDMA_RO_FIELD
};

// The bits of configuration space that the core obeys.
struct BusControl {
    bool bus_master = false;
    bool relaxed_ordering = true;
    uint32_t max_payload = 128;
};

// The state that all parts of the core share. A reset of the device does not change it.
struct Environment {
    Observer& observer;
    Settings settings;
    BusControl bus;
    Counters counters;
    RateHistory rate_history;
    Time now = 0;          // as of the current call of Device
    Time steal_time = 0;   // see Device::set_steal_time()
    bool dead = false;     // the injected fault of that name
    uint64_t identity = 0; // the adapter's permanent MAC address
    bool watched = false;  // the owner reports what the guest's CPUs wait for

    // The seed, mixed with the MAC address, so that two adapters with one seed choose differently.
    uint64_t own_seed() const { return mix(settings.seed, identity); }
    Time hold_time() const { return settings.hold_us * microsecond; }
    Time patience() const { return settings.patience_ms * millisecond; }
    // Whether writes land when the guest asks for them, and not when the seed's delay is over.
    bool on_demand() const { return watched && settings.profile != RDMA_RO_PROFILE_STRICT; }

    void guest_error(const char* what, uint64_t value) {
        ++counters.guest_errors;
        observer.guest_error(what, value);
    }
};

} // namespace rdma_ro
