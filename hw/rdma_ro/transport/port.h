// SPDX-License-Identifier: GPL-2.0-or-later
// The adapter's one port: its addresses, and the two ways out, the link and the loop.
#pragma once

#include <map>

#include "link/outlet.h"
#include "verbs/queue_pair.h"
#include "wire/frame.h"

namespace rdma_ro::transport {

class Port {
public:
    Port(Environment& environment, link::Outlet& link) : environment_(environment), link_(link) {}

    wire::Mac mac{};
    bool enabled = false;
    bool promiscuous = false;
    std::array<std::optional<rdma_ro_cmd_gid>, RDMA_RO_GID_TABLE_SIZE> gids;
    std::map<wire::Gid, std::vector<uint32_t>> groups; // their member queue pairs

    std::optional<verbs::Path> path_to(const rdma_ro_address& address) const;
    // Whether a frame with this destination is for the port. It takes all multicast.
    bool has_mac(Bytes destination) const;
    // Whether a packet with this route is for the transport.
    bool is_destination(const wire::Route& route) const;

    bool link_has_room() const { return link_.has_room(); }
    bool may_send(const verbs::Path& path, bool urgent) const {
        return path.loops_back || link_.has_room(urgent);
    }

    // Sends a packet, unless fill(payload) fails.
    template <typename Fill>
    bool send(const verbs::Path& path, const wire::Header& header, size_t size, Fill fill) {
        wire::FrameBuilder builder(frame_, path.route, header, size);
        if (!fill(builder.payload())) {
            return false;
        }
        transmit(path, header, size, builder.finish());
        return true;
    }

    void send(const verbs::Path& path, const wire::Header& header) {
        send(path, header, 0, [](Buffer) { return true; });
    }

    void send_on_link(Bytes frame);

    bool has_looped_frames() const { return !looped_.sizes.empty(); }

    // Hands over the frames that have looped back so far. Receiving one may send more.
    template <typename Receive>
    void take_looped_frames(Receive receive) {
        std::swap(looped_, arriving_);
        Bytes rest = arriving_.bytes;
        for (const size_t size : arriving_.sizes) {
            receive(rest.first(size));
            rest = rest.subspan(size);
        }
        arriving_.bytes.clear();
        arriving_.sizes.clear();
    }

private:
    struct Frames {
        std::vector<uint8_t> bytes;
        std::vector<size_t> sizes;
    };

    bool owns(const wire::Gid& gid, uint16_t vlan_id) const;
    void transmit(const verbs::Path& path, const wire::Header& header, size_t size, Bytes frame);

    Environment& environment_;
    link::Outlet& link_;
    std::array<uint8_t, wire::max_frame> frame_{};
    Frames looped_;
    Frames arriving_;
};

} // namespace rdma_ro::transport
