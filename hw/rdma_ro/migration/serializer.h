// SPDX-License-Identifier: GPL-2.0-or-later
// The core's share of the migration stream. The order of the calls is the format.
//
// A stream is its format version, the number of its parts, and those parts, each with a version of
// its own. What users have saved must load in every later release, so:
//
// - To add a field, raise the version of its part in Serializer::transfer(), and describe the field
//   only if archive.version() is that high. From an older stream it keeps its default.
// - To add a new kind of state, add a part at the end. An older stream has fewer parts, and leaves
//   that state as after a reset.
//
// Format version 1 has the first ten parts at version 1, with no count, versions or lengths.
//
// A stream is no more trusted than a guest. What can be derived is not stored, and the rest must
// pass objects::check_state().
#pragma once

#include "migration/archive.h"
#include "objects/adapter.h"

namespace rdma_ro::migration {

class Serializer {
public:
    Serializer(Archive& archive, objects::Adapter& adapter)
        : archive_(archive), adapter_(adapter) {}

    // To load, the device must be fresh from a reset.
    void transfer();

private:
    // The parts.
    void counters();
    void commands();
    void port();
    void ethernet();
    void events();
    void keys();
    void completion_queues();
    void shared_receive_queues();
    void address_handles();
    void queue_pairs();
    void duplicate_handling();

    void rebuild_bookkeeping();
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
