// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <utility>

#include "link/model.h"

namespace rdma_ro::link {

// The transmit side of the link. Frames pass through the link model, and then go to the host. A
// reset of the device does not change it.
class Egress {
public:
    Egress(Environment& environment, Link& link)
        : model(environment, RDMA_RO_DIRECTION_OUT), counters_(environment.counters), link_(link) {}

    Model model;
    bool up = true;

    // An urgent frame, such as an ACK, may be sent while the link is full, up to a limit.
    bool has_room(bool urgent = false) const {
        return !full_ || (urgent && frames_since_full_ < 1024);
    }

    void send(Bytes frame) {
        if (up && !model.intercept(frame)) {
            send_past_model(frame);
        }
    }

    void send_past_model(Bytes frame) {
        frames_since_full_ += full_ ? 1 : 0;
        if (!link_.send(frame) && !std::exchange(full_, true)) {
            ++counters_.tx_link_full;
        }
    }

    void drained() {
        full_ = false;
        frames_since_full_ = 0;
    }

private:
    Counters& counters_;
    Link& link_;
    bool full_ = false;
    uint32_t frames_since_full_ = 0;
};

} // namespace rdma_ro::link
