// SPDX-License-Identifier: GPL-2.0-or-later
#include "sim/node.h"

#include <cstring>
#include <stdexcept>
#include <string>

#include "sim/network.h"
#include "wire/cursor.h"

namespace rdma_ro::sim {
namespace {

constexpr uint32_t event_depth = 64;

void transfer(Device& device, migration::Archive archive) {
    if (const char* reason = device.save_or_load(std::move(archive))) {
        throw std::runtime_error(reason);
    }
}

const Settings& checked(const Settings& settings) {
    RdmaRoSettingError error;
    if (!rdma_ro_check_settings(&settings, &error)) {
        throw std::invalid_argument(error.text);
    }
    return settings;
}

} // namespace

migration::Archive saving_to(Data& stream) {
    return {migration::Archive::Direction::save, [&](Buffer bytes) {
                stream.insert(stream.end(), bytes.begin(), bytes.end());
                return true;
            }};
}

migration::Archive loading_from(Bytes stream) {
    return {migration::Archive::Direction::load,
            [reader = wire::Reader(stream)](Buffer bytes) mutable {
                reader.bytes(bytes);
                return !reader.overran();
            }};
}

Node::Node(Network& network, Memory& ram, uint8_t id, const Settings& settings)
    : memory(ram), device(*this, checked(settings), {0x52, 0x54, 0, 0, 0, id}), network_(network),
      id_(id), settings_(settings) {
    start();
}

void Node::start() {
    commands_.emplace(memory, page_size);
    events_.emplace(memory, page_size);
    commands_posted_ = events_taken_ = 0;
    const uint64_t ring = commands_->bus_address(0);
    set_bus_control({.bus_master = true});
    device.write_register(RDMA_RO_REG_COMMAND_RING_LOW, static_cast<uint32_t>(ring), now());
    device.write_register(RDMA_RO_REG_COMMAND_RING_HIGH, static_cast<uint32_t>(ring >> 32), now());
    device.write_register(RDMA_RO_REG_CONTROL, RDMA_RO_CONTROL_ENABLE, now());

    rdma_ro_command command{RDMA_RO_CMD_SET_EVENT_RING};
    command.ring = {events_->list(), event_depth, sizeof(rdma_ro_event)};
    require(command);
    command = {RDMA_RO_CMD_SET_PORT};
    command.port.flags = RDMA_RO_PORT_ENABLED;
    std::ranges::copy(mac(), command.port.mac);
    require(command);
    for (const Address address : {Address::ipv4, Address::ipv6, Address::vlan}) {
        command = {RDMA_RO_CMD_SET_GID, static_cast<uint32_t>(address)};
        command.gid.vlan_id = address == Address::vlan ? vlan_id : RDMA_RO_NO_VLAN;
        std::ranges::copy(gid(address), command.gid.gid);
        std::ranges::copy(mac(), command.gid.mac);
        require(command);
    }
}

void Node::change_settings(const Settings& settings) {
    for (const RdmaRoSettingInfo* info = rdma_ro_setting_table; info->name != nullptr; ++info) {
        if (!info->live &&
            std::memcmp(rdma_ro_setting_field(info, &settings),
                        rdma_ro_setting_field(info, &settings_), sizeof(uint32_t)) != 0) {
            throw std::invalid_argument("'" + std::string(info->name) + "' is fixed at start-up");
        }
    }
    settings_ = checked(settings);
    device.change_settings(settings_);
}

Data Node::save() {
    Data stream;
    device.flush(pcie::FlushCause::stop);
    interrupt_reads();
    transfer(device, saving_to(stream));
    return stream;
}

void Node::load(Bytes stream) {
    if (attachment_) {
        device.die(); // the detector points into the held writes
    }
    std::destroy_at(&device);
    std::construct_at(&device, *this, settings_, mac());
    device.set_bus_control(bus_);
    device.set_watched(attachment_ != nullptr);
    restore(stream);
}

void Node::restore(Bytes stream) {
    interrupt_reads();
    transfer(device, loading_from(stream));
    network_.check_invariants(*this);
}

void Node::interrupt_reads() {
    if (attachment_) {
        attachment_->interrupt_reads();
    }
}

void Node::attach(detect::Detector& detector) {
    device.set_watched(true);
    attachment_ = std::make_unique<detect::Attachment>(
        detector, [this](uint64_t address) { return memory.ram_offset(address); }, this);
}

bool Node::serve(const Demand& demand) {
    const bool landed = device.serve(demand, now());
    network_.check_invariants(*this);
    return landed;
}

Time Node::now() const {
    return network_.now();
}

wire::Gid Node::gid(Address address) const {
    if (address == Address::ipv6) {
        return {0xfd, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, id_};
    }
    return {0,    0,    0,   0, 0,
            0,    0,    0,   0, 0,
            0xff, 0xff, 192, 0, static_cast<uint8_t>(2 + static_cast<int>(address)),
            id_};
}

rdma_ro_address Node::address(Address address) const {
    rdma_ro_address result{.udp_source_port = 0xc000,
                           .source_gid_index = static_cast<uint8_t>(address),
                           .hop_limit = 64};
    std::ranges::copy(gid(address), result.gid);
    std::ranges::copy(mac(), result.mac);
    return result;
}

void Node::ring(uint32_t doorbell, uint32_t object, uint32_t index, uint32_t page) {
    device.ring_doorbell(page * page_size + doorbell, RDMA_RO_DOORBELL(object, index), now());
    network_.check_invariants(*this);
}

void Node::receive(Bytes frame) {
    before_receive();
    device.receive_frame(frame, now());
    network_.check_invariants(*this);
}

rdma_ro_reply Node::execute(const rdma_ro_command& command) {
    const uint32_t index = commands_posted_++;
    const size_t slot = index % RDMA_RO_COMMAND_SLOTS * sizeof(rdma_ro_command_slot);
    commands_->write(slot, bytes_of(command));
    ring(RDMA_RO_DB_COMMAND, 0, commands_posted_);
    const auto reply = commands_->load<rdma_ro_reply>(slot + sizeof command);
    if (reply.mark != RDMA_RO_MARK(index)) {
        throw std::runtime_error("no reply to command " + std::to_string(command.opcode));
    }
    return reply;
}

rdma_ro_reply Node::require(const rdma_ro_command& command) {
    const rdma_ro_reply reply = execute(command);
    if (reply.result != RDMA_RO_OK) {
        throw std::runtime_error("command " + std::to_string(command.opcode) + " gave " +
                                 std::to_string(reply.result));
    }
    return reply;
}

std::vector<rdma_ro_event> Node::take_events() {
    std::vector<rdma_ro_event> events;
    for (;;) {
        const auto event =
            events_->load<rdma_ro_event>(events_taken_ % event_depth * sizeof(rdma_ro_event));
        if (event.mark != RDMA_RO_MARK(events_taken_)) {
            return events;
        }
        events.push_back(event);
        ring(RDMA_RO_DB_EVENT, 0, ++events_taken_);
    }
}

bool Node::has_event(rdma_ro_event_type type, uint32_t object) {
    return std::ranges::any_of(take_events(), [&](const rdma_ro_event& event) {
        return event.type == type && event.object == object;
    });
}

bool Node::read(uint64_t address, Buffer into) {
    before_read(address, into.size());
    const Buffer source = memory.at(address, into.size());
    std::ranges::copy(source, into.begin());
    return !source.empty();
}

bool Node::write(uint64_t address, Bytes bytes) {
    const Buffer target = memory.at(address, bytes.size());
    if (target.empty()) {
        return false;
    }
    for (size_t done = 0; done < bytes.size();) {
        const size_t size =
            std::min(bytes.size() - done, store_step - (address + done) % store_step);
        std::memcpy(&target[done], &bytes[done], size);
        after_store(address + done, bytes.subspan(done, size));
        done += size;
    }
    return true;
}

void Node::interrupt(unsigned vector) {
    ++interrupts.at(vector);
    after_interrupt(vector);
}

bool Node::send(Bytes frame) {
    return network_.carry(*this, frame);
}

} // namespace rdma_ro::sim
