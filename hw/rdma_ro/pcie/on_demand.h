// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <optional>

#include "pcie/guest_wait.h"
#include "pcie/held_writes.h"
#include "pcie/policy.h"
#include "pcie/wasted_waits.h"

namespace rdma_ro::pcie {

// Landing on demand: the guest is shown only what it waits for. This class decides when to answer
// the guest, and HeldWrites what must land then. docs/ordering.md has the policy in full.
//
// An ask is normally answered at once. The exceptions all have one purpose: the program's own
// doings must not land the data before it has had the chance to read it too early.
class OnDemand {
public:
    OnDemand(Environment& environment, HeldWrites& held) : environment_(environment), held_(held) {}

    // Call it before the write is held.
    void note_payload(const Write& write, Part part, bool looped);
    // True if the guest has asked, and the bytes have landed.
    bool serve(const Demand& demand);

    // To fetch a posted WQE is a read, which lands all held writes (rule 6). So a post may be put
    // off until the guest next waits.
    void note_post(const MessageFlow& flow);
    Time posts_wait_until() const;
    Time stolen_from_posts() const { return posts_ ? posts_->wait.stolen(environment_) : 0; }
    // Whether posts were put off, and need wait no longer.
    bool posts_may_go() const { return posts_ && posts_wait_until() == 0; }
    // The device reads for a post, whether or not the wait is over.
    void end_post_delay();
    void release_posts();

    // An interrupt lands all held writes too. True if it should be held instead, for now.
    bool delays_interrupt();
    // So that a run does not depend on the one before it.
    void forget_waste() { waste_ = {}; }

private:
    // The thread that has last looked at held payload.
    struct Reader {
        uint64_t thread;
        GuestWait turn;
        std::optional<Write> answer; // what it has asked for and got
        bool done = false;           // it has gone on to wait for something else
    };

    // The messages that this adapter has sent to itself since nothing was held.
    struct Loopback {
        std::optional<Write> last_write; // of an RDMA WRITE
        unsigned writes = 0;
        bool ends_with_write = false;
        bool has_immediate = false;
        std::optional<GuestWait> wait; // see waits_for_a_reader()
    };

    // The posts that are put off.
    struct Posts {
        GuestWait wait;
        bool is_over = false;
    };

    static constexpr unsigned waste_per_thread = 8;
    struct Waste {
        WastedWaits of_patterns{2}; // by loopback_pattern()
        WastedWaits of_senders{waste_per_thread};
        WastedWaits of_readers{waste_per_thread};
        WastedWaits of_posters{waste_per_thread};
    };

    Time end_of(const GuestWait& wait, Time length) const;
    bool is_readers_turn() const;
    void note_wait(const Demand& demand);
    bool is_ready(const std::vector<HeldWrites::Position>& writes) const;
    bool withholds(const Hold& completion, uint64_t thread);
    bool waits_for_the_reader(const Reader& reader);
    bool waits_for_a_reader(uint64_t thread);
    uint64_t loopback_pattern() const;

    Environment& environment_;
    HeldWrites& held_;
    std::unordered_map<uint64_t, uint64_t> arriving_; // by flow, the message that lacks its end
    std::optional<Reader> reader_;
    std::optional<GuestWait> withheld_; // a completion or an interrupt, for a reader
    Message asked_message_;
    uint64_t asks_ = 0;   // for that message, in a row
    uint64_t poster_ = 0; // the thread that has posted last
    Loopback loopback_;
    std::optional<Posts> posts_;
    Waste waste_;
};

} // namespace rdma_ro::pcie
