// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "migration/serializer.h"
#include "ordering/bare_engine.h"

namespace rdma_ro::sim {

// The state in a migration stream, for a test to reach into. A Device keeps its own private.
struct OpenAdapter : Link {
    explicit OpenAdapter(Bytes stream) {
        migration::Archive archive = loading_from(stream);
        migration::Serializer(archive, adapter).transfer();
    }

    bool send(Bytes) override { return true; }

    BareEngine bus;
    link::Egress egress{bus.environment, *this};
    objects::Adapter adapter{bus.environment, bus.engine, egress};
};

} // namespace rdma_ro::sim
