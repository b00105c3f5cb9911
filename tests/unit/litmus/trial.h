// SPDX-License-Identifier: GPL-2.0-or-later
// What a row of the litmus table is written in.
#pragma once

#include "sim/chance.h"
#include "sim/verbs.h"

namespace rdma_ro::litmus {

using namespace sim;

struct Setup {
    Settings settings = default_settings;
    BusControl bus{.bus_master = true};
    bool first_relaxed = true;
    bool second_relaxed = true;
    bool loopback = false;
    uint16_t mtu = 4096;
};

// A range of a page. Each try starts with all of them zero, which is "old".
struct Place {
    size_t offset;
    size_t length;
};

enum class Key : uint8_t { first, second, strict };

// One page under three keys.
class Page {
public:
    Page(Node& node, const Setup& setup);

    const Region& region(Key key) const { return regions_[static_cast<size_t>(key)]; }
    uint16_t access(Key key) const { return access_[static_cast<size_t>(key)]; }
    rdma_ro_sge sge(Place place, Key key) const {
        return region(key).sge(place.offset, place.length);
    }
    Buffer at(Place place) const { return bytes_.subspan(place.offset, place.length); }
    void fill(Place place, uint8_t value) const;
    bool holds(Place place, uint8_t value) const;
    bool has_old(Place place) const;
    bool has_new(Place place) const { return !holds(place, 0); }

private:
    std::array<uint16_t, 3> access_;
    std::vector<Region> regions_;
    Buffer bytes_;
};

struct Outcome {
    bool ran;  // the moment to look came, and all work ended well
    bool seen; // the row's observation
};

// A fresh pair of queue pairs, on which a row is tried again and again.
class Trial : public Pair {
public:
    using Condition = std::function<bool()>;

    explicit Trial(const Setup& setup);
    Outcome attempt(void (*row)(Trial&));

    // These are unsignalled. The first two carry bytes that all have the value, 1 or 2.
    Work write(Place to, Key key, uint8_t value = 1) const;
    Work send(size_t length) const;
    Work read(Place from, Place into, Key key) const;
    void post_receive(Place into, Key key) { server.post_receive(0, {far.sge(into, key)}); }
    // At the client: with one doorbell, or with one each and a pause between.
    void post(const std::vector<Work>& list);
    void pause();
    void wait_until(const Condition& condition);
    Qp& other_client();

    // A CPU looks after every store. Whenever the cue holds, it tests for the observation. That
    // must be gone once all has landed.
    void watch(Condition cue, Condition observation);
    void look_now(bool observation);

    Chance chance;
    Page near; // at the client
    Page far;  // at the server

private:
    void look();
    bool take_completions();

    Page source_;
    std::vector<Qp> others_;
    Condition cue_;
    Condition observation_;
    Outcome outcome_{};
};

} // namespace rdma_ro::litmus
