// SPDX-License-Identifier: GPL-2.0-or-later
// The adapter's one port: its addresses, and the two ways out, the link and the loop.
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
    std::map<wire::Gid, std::vector<uint32_t>> groups; // their member queue pairs

    std::optional<Path> path_to(const rdma_ro_address& address) const;
    // Whether a frame with this destination is for the port. It takes all multicast.
    bool has_mac(Bytes destination) const;
    // Whether a packet with this route is for the transport.
    bool is_destination(const wire::Route& route) const;

    bool link_has_room() const { return link_.has_room(); }
    bool may_send(const Path& path, bool urgent) const {
        return path.loops_back || link_.has_room(urgent);
    }

    // Sends a packet, unless fill(payload) fails.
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

    // A frame is built where it can stay, should it loop back.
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
