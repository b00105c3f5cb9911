// SPDX-License-Identifier: GPL-2.0-or-later
// The simulated adapters, memory and helpers that the scenarios use. The client is the requester.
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
    bool on_demand = false;
    uint16_t mtu = 4096;
};

// A range of a page. Each try starts with all of them zero, which is "old".
struct Area {
    size_t offset;
    size_t length;
};

enum class Key : uint8_t { first, second, strict };

// One page, registered three times. The setup says whether the first and second keys are relaxed.
class Page {
public:
    Page(Node& node, const Setup& setup);

    const Region& region(Key key) const { return regions_[static_cast<size_t>(key)]; }
    uint16_t access(Key key) const { return access_[static_cast<size_t>(key)]; }
    rdma_ro_sge sge(Area area, Key key) const { return region(key).sge(area.offset, area.length); }
    Buffer at(Area area) const { return bytes_.subspan(area.offset, area.length); }
    void fill(Area area, uint8_t value) const;
    bool holds(Area area, uint8_t value) const;
    bool has_old(Area area) const;
    bool has_new(Area area) const { return !holds(area, 0); }

private:
    std::array<uint16_t, 3> access_;
    std::vector<Region> regions_;
    Buffer bytes_;
};

struct Outcome {
    bool ran;  // the observation was tested at least once, and all work succeeded
    bool seen; // the row's observation was made
};

// A fresh pair of queue pairs, on which a row is tried again and again.
class Trial : public Pair {
public:
    using Condition = std::function<bool()>;

    explicit Trial(const Setup& setup);
    Outcome attempt(void (*scenario)(Trial&));

    // These build unsignalled requests. Each byte of a WRITE is `value`, 1 or 2, and of a SEND
    // is 1.
    Work write(Area to, Key key, uint8_t value = 1) const;
    Work send(size_t length) const;
    Work read(Area from, Area into, Key key) const;
    void post_receive(Area into, Key key) { server.post_receive(0, {remote.sge(into, key)}); }
    // Posts at the client. The seed chooses one doorbell for all, or one each with pauses between.
    void post(const std::vector<Work>& list);
    void pause();
    // Runs the network. False if the time is up first.
    bool spin(const Condition& done, Time limit);
    void wait_until(const Condition& condition);
    void complete(Cq& cq);
    Qp& other_client();

    // A CPU polls this for the rest of the try, and so asks for it whenever the network runs. Of an
    // area it polls the first byte or the last.
    void poll(const Page& page, Area area);
    void poll(const Cq& cq);

    // Acts as a CPU that checks memory after every DMA store: whenever the trigger is true, it
    // tests for the observation. Once all writes have landed, the observation must be false.
    void watch(Condition trigger, Condition observation);
    void look_now(bool observation);

    const bool on_demand;
    uint64_t asks_answered = 0;
    Chance chance;
    Page local;  // at the client
    Page remote; // at the server

private:
    struct Polled {
        Node* node;
        uint64_t address;
    };

    void ask(const Polled& polled, uint64_t thread);
    void ask_for_all();
    void look();
    bool take_completions();

    Page source_;
    std::vector<Qp> others_;
    std::vector<Polled> polled_;
    bool has_bystander_ = false; // another thread, which asks for anything
    Condition trigger_;
    Condition observation_;
    Outcome outcome_{};
};

} // namespace rdma_ro::litmus
