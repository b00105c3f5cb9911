// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/device.h"

#include <cstring>

#include "migration/stream.h"
#include "transport/dispatch.h"
#include "verbs/commands.h"
#include "verbs/doorbells.h"

namespace rdma_ro {

static_assert(sizeof(rdma_ro_command_slot) * RDMA_RO_COMMAND_SLOTS == page_size);

Device::Device(Host& host, const Settings& settings, const wire::Mac& mac)
    : environment_{host, settings}, pcie_(environment_, host), outlet_(environment_, host),
      inlet_(environment_, RDMA_RO_DIRECTION_IN) {
    std::memcpy(&environment_.identity, mac.data(), mac.size());
    reset();
}

void Device::reset() {
    pcie_.flush(pcie::FlushCause::stop);
    adapter_ = std::make_unique<Adapter>(environment_, pcie_, outlet_);
    enabled_ = false;
    command_ring_ = 0;
    commands_ = {};
    commands_.depth = RDMA_RO_COMMAND_SLOTS;
}

void Device::change_settings(const Settings& settings) {
    pcie_.flush(pcie::FlushCause::stop);
    environment_.settings = settings;
    outlet_.model.restart();
    inlet_.restart();
}

void Device::restart_streams() {
    adapter_->streams_numbered = 0;
    adapter_->queue_pairs.for_each([&](verbs::QueuePair& qp) { adapter_->number_streams(qp); });
}

void Device::die() {
    pcie_.lose_held_writes();
    environment_.dead = true;
}

const char* Device::transfer(migration::Archive archive) {
    if (archive.loading()) {
        reset();
        environment_.counters = {};
        outlet_.model.clear();
        inlet_.clear();
    }
    try {
        migration::require(!pcie_.holding(), "writes are still held");
        migration::Stream(archive, *this).transfer();
        return nullptr;
    } catch (const migration::Refusal& refusal) {
        if (archive.loading()) {
            reset();
        }
        return refusal.reason;
    }
}

// What is due lands first, however late the timer is (rule 10).
void Device::set_time(Time now) {
    environment_.now = now;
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
        return enabled_ ? RDMA_RO_CONTROL_ENABLE : 0;
    case RDMA_RO_REG_COMMAND_RING_LOW:
        return static_cast<uint32_t>(command_ring_);
    case RDMA_RO_REG_COMMAND_RING_HIGH:
        return static_cast<uint32_t>(command_ring_ >> 32);
    default:
        environment_.guest_error("read of no register", offset);
        return 0;
    }
}

void Device::write_register(uint64_t offset, uint32_t value, Time now) {
    set_time(now);
    constexpr uint64_t low_half = 0xffffffff;
    if (offset == RDMA_RO_REG_CONTROL && value == RDMA_RO_CONTROL_ENABLE) {
        enabled_ = true;
    } else if (offset == RDMA_RO_REG_CONTROL && value == 0) {
        reset();
    } else if (offset == RDMA_RO_REG_COMMAND_RING_LOW && !enabled_) {
        command_ring_ = (command_ring_ & ~low_half) | (value & ~(page_size - 1));
    } else if (offset == RDMA_RO_REG_COMMAND_RING_HIGH && !enabled_) {
        command_ring_ = (command_ring_ & low_half) | uint64_t{value} << 32;
    } else {
        environment_.guest_error("register write refused", offset);
    }
}

bool Device::ring_driver_doorbell(uint64_t doorbell, uint32_t index) {
    switch (doorbell) {
    case RDMA_RO_DB_COMMAND:
        commands_.post(environment_, index);
        return true;
    case RDMA_RO_DB_EVENT:
        adapter_->events.ring.consume(environment_, index);
        return true;
    case RDMA_RO_DB_ETHERNET_SEND:
        adapter_->nic.send_ring.post(environment_, index);
        return true;
    case RDMA_RO_DB_ETHERNET_RECEIVE:
        adapter_->nic.receive_ring.post(environment_, index);
        return true;
    default:
        return false;
    }
}

void Device::ring_doorbell(uint64_t offset, uint64_t value, Time now) {
    set_time(now);
    const verbs::Doorbell doorbell{.page = static_cast<uint32_t>(offset / page_size),
                                   .kind = static_cast<uint32_t>(offset % page_size),
                                   .object = static_cast<uint32_t>(value >> 32),
                                   .index = static_cast<uint32_t>(value)};
    const bool from_driver = doorbell.page == RDMA_RO_DRIVER_DOORBELL_PAGE;
    if (!enabled_ || !(doorbell.kind == RDMA_RO_DB_IDLE ||
                       (from_driver && ring_driver_doorbell(doorbell.kind, doorbell.index)) ||
                       verbs::ring_queue_doorbell(*adapter_, doorbell))) {
        environment_.guest_error("doorbell refused", offset);
    }
    run(now);
}

void Device::run_commands() {
    while (commands_.waiting() > 0) {
        const uint32_t index = commands_.fetched++;
        const uint64_t slot =
            command_ring_ + index % RDMA_RO_COMMAND_SLOTS * sizeof(rdma_ro_command_slot);
        rdma_ro_command command{};
        if (pcie_.read(slot, buffer_of(command))) {
            rdma_ro_reply reply = verbs::execute_command(*adapter_, command);
            reply.mark = RDMA_RO_MARK(index);
            pcie_.write_at_once(slot + offsetof(rdma_ro_command_slot, reply), bytes_of(reply));
        }
    }
}

void Device::receive_frame(Bytes frame, Time now) {
    set_time(now);
    if (!inlet_.intercept(frame)) {
        accept_frame(frame);
    }
}

void Device::accept_frame(Bytes frame) {
    const transport::Port& port = adapter_->port;
    if (!active() || !port.enabled || frame.size() < ethernet::Nic::header_size) {
        return;
    }
    const bool own = port.has_mac(frame.first(port.mac.size()));
    if (own ? !transport::receive_frame(*adapter_, frame) : port.promiscuous) {
        adapter_->nic.receive(frame);
    }
}

void Device::set_link_up(bool up, Time now) {
    set_time(now);
    if (std::exchange(outlet_.up, up) != up && enabled_) {
        adapter_->raise(RDMA_RO_EVENT_LINK, 0);
    }
}

// Frames that are on the wire go on, whatever the state of the adapter.
void Device::run_link() {
    constexpr unsigned frames_per_run = 1024;
    for (unsigned n = 0; n < frames_per_run; ++n) {
        if (const auto leaving = outlet_.model.take_due()) {
            outlet_.send_past_model(*leaving);
        } else if (const auto arriving = inlet_.take_due()) {
            accept_frame(*arriving);
        } else {
            return;
        }
    }
}

void Device::run(Time now) {
    set_time(now);
    run_link();
    if (active()) {
        run_commands();
        adapter_->events.deliver(pcie_);
        adapter_->nic.send_some();
        transport::run(*adapter_);
    }
}

Time Device::next_deadline() const {
    const Time outside =
        std::min({pcie_.next_deadline(), outlet_.model.next_due(), inlet_.next_due()});
    if (!active()) {
        return outside;
    }
    const Adapter& adapter = *adapter_;
    if (commands_.waiting() > 0 || adapter.events.can_deliver() || adapter.nic.can_send() ||
        adapter.scheduler.has_turns() || adapter.port.has_looped_frames()) {
        return 0;
    }
    return std::min(outside, adapter.scheduler.next_deadline());
}

} // namespace rdma_ro
