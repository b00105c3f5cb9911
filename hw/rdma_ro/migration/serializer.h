// SPDX-License-Identifier: GPL-2.0-or-later
// The core's part of the migration stream. The order of the calls is the format, so any change to
// it takes a new version, and the old ones must still load.
//
// A stream is no more trusted than a guest. What can be derived is derived, and the rest is checked
// for all that the core relies on.
#pragma once

#include "migration/archive.h"
#include "objects/adapter.h"

namespace rdma_ro::migration {

constexpr uint32_t version = 1;

class Serializer {
public:
    Serializer(Archive& archive, objects::Adapter& adapter)
        : archive_(archive), adapter_(adapter) {}

    // To load, the device must be fresh from a reset.
    void transfer();

private:
    // In serializer.cpp.
    void rebuild_bookkeeping();
    void counters();
    void port();
    void events();
    void keys();
    void queues();
    void pages(objects::PageList& list);
    void ring(objects::Ring& ring);
    void work_ring(objects::WorkRing& ring);
    void result_ring(objects::ResultRing& ring);
    void receive_queue(objects::ReceiveQueue& queue);
    template <typename AnyTable, typename Describe>
    void table(AnyTable& objects, Describe describe);

    // In queue_pair.cpp.
    void queue_pair(objects::QueuePair& qp);

    Archive& archive_;
    objects::Adapter& adapter_;
};

void describe_path(Archive& archive, objects::Path& path);
void describe_receive_request(Archive& archive, objects::ReceiveRequest& request);

} // namespace rdma_ro::migration
