// SPDX-License-Identifier: GPL-2.0-or-later
#include "device/device.h"

#include <cstring>

#include "control/commands.h"
#include "control/doorbells.h"
#include "ethernet/nic.h"
#include "migration/serializer.h"
#include "objects/invariants.h"
#include "transport/dispatch.h"

namespace rdma_ro {

Device::Device(Host& host, const Settings& settings, const wire::Mac& mac)
    : environment_{host, settings}, pcie_(environment_, host), egress_(environment_, host),
      ingress_model_(environment_, RDMA_RO_DIRECTION_IN) {
    std::memcpy(&environment_.identity, mac.data(), mac.size());
    reset();
}

void Device::reset() {
    pcie_.flush(pcie::FlushCause::stop);
    adapter_ = std::make_unique<objects::Adapter>(environment_, pcie_, egress_);
}

void Device::change_settings(const Settings& settings) {
    pcie_.flush(pcie::FlushCause::stop);
    environment_.settings = settings;
    egress_.model.restart();
    ingress_model_.restart();
}

void Device::set_watched(bool watched) {
    pcie_.flush(pcie::FlushCause::stop);
    environment_.watched = watched;
}

bool Device::serve(const Demand& demand, Time now) {
    set_time(now);
    return environment_.on_demand() && pcie_.on_demand().serve(demand);
}

void Device::set_steal_time(Time total) {
    if (total != environment_.steal_time) {
        environment_.steal_time = total;
        environment_.observer.steal_time_is(total);
    }
}

void Device::renumber_flows() {
    adapter_->flows_numbered = 0;
    adapter_->queue_pairs.for_each([&](objects::QueuePair& qp) { adapter_->number_flows(qp); });
}

void Device::die() {
    pcie_.lose_held_writes();
    environment_.dead = true;
}

const char* Device::save_or_load(migration::Archive archive) {
    if (archive.loading()) {
        reset();
        environment_.counters = {};
        egress_.model.clear();
        ingress_model_.clear();
    }
    try {
        require(pcie_.is_empty(), "writes are still held");
        migration::Serializer(archive, *adapter_).transfer();
        return nullptr;
    } catch (const Violation& violation) {
        if (archive.loading()) {
            reset();
        }
        return violation.reason;
    }
}

const char* Device::broken_invariant() const {
    try {
        pcie_.check_invariants();
        objects::check_state(*adapter_);
        objects::check_bookkeeping(*adapter_);
        return nullptr;
    } catch (const Violation& violation) {
        return violation.reason;
    }
}

// Writes whose hold has run out land before anything else happens, even if the timer for them has
// not fired yet (rule 10).
void Device::set_time(Time now) {
    environment_.now = now;
    environment_.observer.time_is(now);
    pcie_.land_due();
}

uint32_t Device::read_register(uint64_t offset, Time now) {
    set_time(now);
    pcie_.flush(pcie::FlushCause::register_read);
    if (environment_.dead) {
        return ~0U;
    }
    const uint64_t mac = environment_.identity;
    switch (offset) {
    case RDMA_RO_REG_ABI_VERSION:
        return RDMA_RO_ABI_VERSION;
    case RDMA_RO_REG_MAC_LOW:
        return static_cast<uint32_t>(mac);
    case RDMA_RO_REG_MAC_HIGH:
        return static_cast<uint32_t>(mac >> 32);
    case RDMA_RO_REG_CONTROL:
        return adapter_->enabled ? RDMA_RO_CONTROL_ENABLE : 0;
    case RDMA_RO_REG_COMMAND_RING_LOW:
        return static_cast<uint32_t>(adapter_->commands.address);
    case RDMA_RO_REG_COMMAND_RING_HIGH:
        return static_cast<uint32_t>(adapter_->commands.address >> 32);
    default:
        environment_.guest_error("read of no register", offset);
        return 0;
    }
}

void Device::write_register(uint64_t offset, uint32_t value, Time now) {
    set_time(now);
    constexpr uint64_t low_half = 0xffffffff;
    uint64_t& command_ring = adapter_->commands.address;
    if (offset == RDMA_RO_REG_CONTROL && value == RDMA_RO_CONTROL_ENABLE) {
        adapter_->enabled = true;
    } else if (offset == RDMA_RO_REG_CONTROL && value == 0) {
        reset();
    } else if (offset == RDMA_RO_REG_COMMAND_RING_LOW && !adapter_->enabled) {
        command_ring = (command_ring & ~low_half) | (value & ~(page_size - 1));
    } else if (offset == RDMA_RO_REG_COMMAND_RING_HIGH && !adapter_->enabled) {
        command_ring = (command_ring & low_half) | uint64_t{value} << 32;
    } else {
        environment_.guest_error("register write refused", offset);
    }
}

void Device::ring_doorbell(uint64_t offset, uint64_t value, Time now) {
    set_time(now);
    if (!adapter_->enabled || !control::ring_doorbell(*adapter_, offset, value)) {
        environment_.guest_error("doorbell refused", offset);
    }
    run(now);
}

void Device::receive_frame(Bytes frame, Time now) {
    set_time(now);
    if (!ingress_model_.intercept(frame)) {
        accept_frame(frame);
    }
}

void Device::accept_frame(Bytes frame) {
    const objects::Port& port = adapter_->port;
    if (!active() || !port.enabled || frame.size() < ethernet::header_size) {
        return;
    }
    // A frame for our MAC address goes to the Ethernet driver unless the RDMA transport takes it.
    const bool own = port.has_mac(frame.first(port.mac.size()));
    if (own ? !transport::receive_frame(*adapter_, frame) : port.promiscuous) {
        ethernet::receive(*adapter_, frame);
    }
}

void Device::set_link_up(bool up, Time now) {
    set_time(now);
    if (std::exchange(egress_.up, up) != up && adapter_->enabled) {
        adapter_->raise(RDMA_RO_EVENT_LINK, 0);
    }
}

// Frames that the link model has delayed are already on the wire, so they travel on even while the
// adapter is disabled.
void Device::run_link() {
    constexpr unsigned frames_per_run = 1024;
    for (unsigned n = 0; n < frames_per_run; ++n) {
        if (const auto leaving = egress_.model.take_due()) {
            egress_.send_past_model(*leaving);
        } else if (const auto arriving = ingress_model_.take_due()) {
            accept_frame(*arriving);
        } else {
            return;
        }
    }
}

void Device::run(Time now) {
    set_time(now);
    run_link();
    if (pcie_.on_demand().posts_may_go()) {
        pcie_.on_demand().release_posts();
        adapter_->scheduler.wake_delayed();
    }
    if (active()) {
        control::run_commands(*adapter_);
        adapter_->events.deliver(pcie_);
        ethernet::send_some(*adapter_);
        transport::run(*adapter_);
    }
}

Time Device::next_deadline() const {
    const Time outside =
        std::min({pcie_.next_deadline(), egress_.model.next_due(), ingress_model_.next_due()});
    if (!active()) {
        return outside;
    }
    const objects::Adapter& adapter = *adapter_;
    if (adapter.commands.ring.waiting() > 0 || adapter.events.can_deliver() ||
        ethernet::can_send(adapter) || adapter.scheduler.has_turns() ||
        adapter.port.has_looped_frames() || pcie_.on_demand().posts_may_go()) {
        return 0;
    }
    return std::min(outside, adapter.scheduler.next_deadline());
}

} // namespace rdma_ro
