// SPDX-License-Identifier: GPL-2.0-or-later
#include "ordering/recorder.h"

#include <string_view>

namespace rdma_ro::sim {

Recorder::Recorder(Node& node, const Settings& settings) : node_(node), settings_(settings) {
    node.observer = this;
    node.before_read = [this](uint64_t address, size_t size) {
        note(checker::Fetched{address, size});
    };
    node.after_interrupt = [this](unsigned vector) { note(checker::Interrupted{vector}); };
    node.after_store = [this](uint64_t address, Bytes bytes) {
        const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
        note(checker::Stored{address, bytes.size(), std::hash<std::string_view>{}(text)});
    };
    note_configuration();
}

void Recorder::note_configuration() {
    note(checker::Configured{.hold_time = settings_.hold_us * microsecond,
                             .granule = settings_.granule,
                             .max_payload = bus_.max_payload,
                             .relaxed_ordering = bus_.relaxed_ordering,
                             .bus_master = bus_.bus_master,
                             .may_reorder = settings_.profile != RDMA_RO_PROFILE_STRICT,
                             .all_keys_relaxed = settings_.profile == RDMA_RO_PROFILE_FORCE_RO,
                             .relaxed_atomics = settings_.relaxed_atomics,
                             .dead = dead_});
}

void Recorder::set_bus_control(const BusControl& bus) {
    // The owner of configuration space must do this, as the QEMU device does.
    if (!bus.bus_master) {
        node_.device.flush(pcie::FlushCause::config_access);
    }
    bus_ = bus;
    node_.device.set_bus_control(bus);
    note_configuration();
}

void Recorder::read_register() {
    node_.device.read_register(RDMA_RO_REG_CONTROL, node_.now());
    note(checker::Answered{});
}

void Recorder::read_config() {
    node_.device.flush(pcie::FlushCause::config_access);
    note(checker::Answered{});
}

void Recorder::reset() {
    node_.device.reset();
    note(checker::Stopped{});
    node_.start();
    set_bus_control(bus_);
}

void Recorder::die() {
    dead_ = true;
    note_configuration();
    node_.device.die();
}

} // namespace rdma_ro::sim
