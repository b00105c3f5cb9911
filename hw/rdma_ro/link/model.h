// SPDX-License-Identifier: GPL-2.0-or-later
// One direction of an imperfect link. It sees only RoCE packets. docs/congestion.md describes it.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "link/bottleneck.h"
#include "wire/packet.h"

namespace rdma_ro::link {

class Model {
public:
    Model(Environment& environment, RdmaRoDirection direction)
        : environment_(environment), direction_(direction) {}

    // False if the model leaves the frame alone, and the caller is to pass it on. Otherwise the
    // frame is lost, or comes out of take_due() later.
    bool intercept(Bytes frame);

    Time next_due() const { return std::min(next_arrival(), bottleneck_.next_departure()); }
    std::optional<std::vector<uint8_t>> take_due();

    // Counts packets from the start again, for the seed's choices and for the nth packet to drop.
    void restart() { counts_ = {}; }
    // The same, and all that is under way is lost.
    void clear();

private:
    // The requests, the responses or the CNPs from one adapter to one queue pair.
    struct PacketFlow {
        uint64_t number;
        uint64_t packets = 0;
    };
    struct Counts {
        std::array<std::map<std::pair<wire::Mac, uint32_t>, PacketFlow>, 3> flows; // by kind
        uint64_t of_chosen_kind = 0;
        uint64_t responses = 0;
    };

    const RdmaRoLinkSettings& settings() const { return environment_.settings.link; }
    Time next_arrival() const { return frames_.empty() ? never : frames_.begin()->first; }
    bool is_perfect() const;
    Random random_for(const wire::Packet& packet);
    bool is_chosen(const wire::Header& header);
    void drain_bottleneck();
    void send_on(QueuedFrame queued, double mark_chance);
    Time after_stall(const wire::Header& header, Time due);
    void hold(Time due, std::vector<uint8_t> frame);

    Environment& environment_;
    RdmaRoDirection direction_;
    Counts counts_;
    Bottleneck bottleneck_{environment_.settings.link};
    Time stalled_until_ = 0;
    std::multimap<Time, std::vector<uint8_t>> frames_;
    size_t bytes_ = 0;
};

} // namespace rdma_ro::link
