// SPDX-License-Identifier: GPL-2.0-or-later
// The adapter's one port: its addresses, and where its packets go. A packet goes out on the link
// or, if it is for one of the port's own GIDs, loops back.
#pragma once

#include <map>

#include "link/egress.h"
#include "objects/queue_pair.h"
#include "wire/frame.h"

namespace rdma_ro::objects {

class Port {
public:
    Port(Environment& environment, link::Egress& link) : environment_(environment), link_(link) {}

    wire::Mac mac{};
    bool enabled = false;
    bool promiscuous = false;
    std::array<std::optional<rdma_ro_cmd_gid>, RDMA_RO_GID_TABLE_SIZE> gids;
    std::map<wire::Gid, std::vector<uint32_t>> groups; // multicast groups, and their QPs

    std::optional<Path> path_to(const rdma_ro_address& address) const;
    // Whether a frame with this destination MAC is for the port. Every multicast frame is.
    bool has_mac(Bytes destination) const;
    // Whether a packet is addressed to one of the port's GIDs or multicast groups.
    bool is_destination(const wire::Route& route) const;

    bool link_has_room() const { return link_.has_room(); }
    bool may_send(const Path& path, bool urgent) const {
        return path.loops_back || link_.has_room(urgent);
    }

    // Builds a packet, has fill(payload) write its `size` bytes, and sends it. If fill() returns
    // false, nothing is sent.
    template <typename Fill>
    bool send(const Path& path, const wire::Header& header, size_t size, Fill fill) {
        wire::FrameBuilder builder(outgoing_.next(), path.route, header, size);
        if (!fill(builder.payload())) {
            return false;
        }
        transmit(path, header, size, builder.finish());
        return true;
    }

    void send(const Path& path, const wire::Header& header) {
        send(path, header, 0, [](Buffer) { return true; });
    }

    void send_on_link(Bytes frame);

    bool has_looped_frames() const { return !outgoing_.kept.empty(); }

    // Hands over the frames that have looped back so far. Receiving one may send more.
    template <typename Receive>
    void take_looped_frames(Receive receive) {
        std::swap(outgoing_, arriving_);
        for (const Bytes frame : arriving_.kept) {
            receive(frame);
        }
        arriving_.clear();
    }

private:
    friend class migration::Serializer;

    // Each frame is built in the next free slot. One that loops back stays there, which saves a
    // copy.
    struct Frames {
        using Slot = std::array<uint8_t, wire::max_frame>;
        static constexpr size_t spare_slots = 64;

        Buffer next() {
            if (slots.size() == kept.size()) {
                slots.push_back(std::make_unique<Slot>());
            }
            return *slots[kept.size()];
        }

        void clear() {
            kept.clear();
            slots.resize(std::min(slots.size(), spare_slots));
        }

        std::vector<std::unique_ptr<Slot>> slots;
        std::vector<Bytes> kept;
    };

    bool owns(const wire::Gid& gid, uint16_t vlan_id) const;
    void transmit(const Path& path, const wire::Header& header, size_t size, Bytes frame);

    Environment& environment_;
    link::Egress& link_;
    Frames outgoing_;
    Frames arriving_;
};

} // namespace rdma_ro::objects
