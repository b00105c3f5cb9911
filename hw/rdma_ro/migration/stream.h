// SPDX-License-Identifier: GPL-2.0-or-later
// The core's part of the migration stream. The order of the calls is the format, so any change to
// it takes a new version, and the old ones must still load.
//
// A stream is no more trusted than a guest. What can be derived is derived, and the rest is checked
// for all that the core relies on.
#pragma once

#include "core/device.h"
#include "migration/archive.h"

namespace rdma_ro::migration {

constexpr uint32_t version = 1;

class Stream {
public:
    Stream(Archive& archive, Device& device)
        : archive_(archive), device_(device), adapter_(*device.adapter_) {}

    // To load, the device must be fresh from a reset.
    void transfer();

private:
    // In stream.cpp.
    void counters();
    void port();
    void events();
    void keys();
    void queues();
    void pages(verbs::PageList& list);
    void ring(verbs::Ring& ring, verbs::Ring::Shape shape, bool may_be_absent);
    void work_ring(verbs::WorkRing& ring, verbs::Ring::Shape shape, bool may_be_absent);
    void result_ring(verbs::ResultRing& ring, verbs::Ring::Shape shape, bool may_be_absent);
    void receive_queue(verbs::ReceiveQueue& queue, bool may_be_absent);
    template <typename AnyTable, typename Describe>
    void table(AnyTable& objects, Describe describe);

    // In queue_pair.cpp.
    void queue_pair(verbs::QueuePair& qp);

    Archive& archive_;
    Device& device_;
    Adapter& adapter_;
};

void describe_path(Archive& archive, verbs::Path& path);
void describe_receive_request(Archive& archive, verbs::ReceiveRequest& request);

} // namespace rdma_ro::migration
