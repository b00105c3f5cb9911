// SPDX-License-Identifier: GPL-2.0-or-later
// Two linked adapters with one of every kind of object, and the sound things that may befall them.
#pragma once

#include "input.h"
#include "sim/verbs.h"

namespace rdma_ro::fuzz {

struct Guest {
    explicit Guest(sim::Node& owner, uint16_t mtu);

    sim::Node& node;
    sim::Region region;
    sim::Srq srq;
    sim::Ring frames_out, frames_in;
    std::vector<sim::Qp> qps;
    std::vector<uint32_t> keys;
    uint32_t handle = 0, group_handle = 0;
};

constexpr wire::Gid group{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 239, 1, 2, 3};

class Scene {
public:
    explicit Scene(Input& choices);

    Guest& any_guest() { return guests[input.below(guests.size())]; }
    sim::Qp& any_qp(Guest& guest) { return guest.qps[input.below(guest.qps.size())]; }
    uint32_t any_key(const Guest& guest) { return guest.keys[input.below(guest.keys.size())]; }
    rdma_ro_sge any_range(const Guest& guest);
    sim::Work any_work(Guest& guest, const sim::Qp& qp);

    // Work, the passing of time, a change of state or a migration.
    void do_something_sound();
    // Throws if a device asks to be run without end, and does nothing.
    void run_for(Time duration);
    // Throws unless the state is saved, loaded, and saved again the same.
    void migrate(Guest& guest);
    static void load_sound_stream(sim::Node& node, const sim::Data& stream);

    Input& input;
    sim::Network network;
    std::deque<Guest> guests;

private:
    void poll(Guest& guest);
    void change_state(sim::Qp& qp);
    void change_settings(Guest& guest);
};

} // namespace rdma_ro::fuzz
