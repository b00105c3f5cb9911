// SPDX-License-Identifier: GPL-2.0-or-later
#include "ordering/recorder.h"

#include <string_view>

namespace rdma_ro::sim {

Recorder::Recorder(Node& node, const Plan& plan) : node_(node), plan_(plan) {
    node.device.set_watched(plan.on_demand);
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

void Recorder::issued(const Write& write) {
    next_to_issue_ = write.serial + 1;
    note(checker::Issued{write});
}

void Recorder::holding(const Write& write, Bytes /*bytes*/, Time /*due*/) {
    ever_held_.push_back(write);
    if (write.serial >= next_to_issue_) {
        note(checker::Buffered{write});
    }
}

void Recorder::demand(Chance& chance) {
    Demand demand{chance.pick({RDMA_RO_DEMAND_ASK, RDMA_RO_DEMAND_ASK, RDMA_RO_DEMAND_ASK,
                               RDMA_RO_DEMAND_LOOK, RDMA_RO_DEMAND_WAIT, RDMA_RO_DEMAND_HALT,
                               RDMA_RO_DEMAND_POST}),
                  chance.below(2)};
    if (!ever_held_.empty()) {
        const size_t age = chance.below(std::min(ever_held_.size(), chance.pick<size_t>({2, 16})));
        const Write& write = ever_held_[ever_held_.size() - 1 - age];
        demand.address = write.address + chance.below(std::max(write.length, 1U));
        demand.length =
            std::min<uint32_t>(chance.pick({1, 4, 8, 32}), page_size - demand.address % page_size);
    }
    node_.serve(demand);
}

void Recorder::note_configuration() {
    const Settings& settings = plan_.settings;
    note(checker::Configured{.hold_time = settings.hold_us * microsecond,
                             .granule = settings.granule,
                             .max_payload = bus_.max_payload,
                             .relaxed_ordering = bus_.relaxed_ordering,
                             .bus_master = bus_.bus_master,
                             .may_reorder = settings.profile != RDMA_RO_PROFILE_STRICT,
                             .all_keys_relaxed = settings.profile == RDMA_RO_PROFILE_FORCE_RO,
                             .relaxed_atomics = settings.relaxed_atomics,
                             .dead = dead_,
                             .on_demand = plan_.on_demand,
                             .patience = settings.patience_ms * millisecond,
                             .loopback = plan_.loopback});
}

void Recorder::set_bus_control(const BusControl& bus) {
    // The owner of configuration space must do this, and the QEMU device always does. A buffered
    // write has its attribute already, so it must be issued before Enable Relaxed Ordering changes.
    if (!bus.bus_master || (plan_.on_demand && plan_.loopback)) {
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
