// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <gtest/gtest.h>

#include "sim/cpu.h"
#include "sim/report.h"

namespace rdma_ro::sim {

struct Plan {
    bool loopback = false;
    Settings settings;
    size_t room = 4 * page_size; // of the receiver's buffer
};

// A word whose bytes all have this value.
constexpr uint64_t word_of(uint8_t fill) {
    return fill * uint64_t{0x0101'0101'0101'0101};
}

// A sender and a receiver, in two guests or as two processes of one. The receiver is the server,
// and its buffer has a relaxed key and a strict one.
class Stage : public Pair, private Observer {
    std::optional<Guest> other_guest_;

public:
    // The usual message is this long and starts the buffer. Its flag is on another page.
    static constexpr size_t size = 1024;
    static constexpr size_t flag = 3 * page_size;

    explicit Stage(const Plan& plan = {});

    // An unsignalled WRITE of bytes that all have one value.
    Work write(const Region& to, size_t offset, size_t length, uint8_t fill);
    Work write(const Region& to, size_t offset, Bytes bytes);
    // An unsignalled SEND of no bytes, for which it posts a receive. Call it while nothing is held,
    // or the adapter fetches that receive late, and so lands everything.
    Work notice();
    // Posts at the sender, and runs until the receiver's adapter has all the bytes.
    void deliver(const std::vector<Work>& list) { deliver(client, list); }
    void deliver(Qp& from, const std::vector<Work>& list);
    void send(const Region& to, size_t offset, size_t length, uint8_t fill) {
        deliver({write(to, offset, length, fill)});
    }
    // The usual bug, up to the read: the receiver has seen a relaxed flag, and the data is held.
    void overtake(uint8_t fill, size_t length = size);
    // The receiver posts a WRITE of its own.
    void reply();
    // Runs until the receiver's adapter has made one more completion, which may be held.
    void await_completion();
    // By a register read.
    void land_all();
    // Another connection between the same adapters. Returns the sender's end.
    Qp& connect();

    Report report() const { return Report(guest); }
    std::string verdicts() const { return report().summary(); }
    // Nothing is reported, though writes were held and asked for, and none waited out its patience.
    testing::AssertionResult is_silent() const;

    Guest guest;
    Cpu receiver;
    Cpu sender;
    Region relaxed;
    Region strict;
    Region scratch; // the sender's, for replies and for the data of READs
    // Of payload, at the receiver's adapter.
    size_t bytes_arrived = 0;
    size_t bytes_landed = 0;

private:
    void holding(const Write& held, Bytes bytes, Time due) override;
    void landed(const Write& part, bool overtook) override;
    void completed(uint32_t /*cq*/, const rdma_ro_cqe& /*cqe*/) override { ++completions_; }
    void run_until(const std::function<bool()>& done);

    Region source_;
    size_t source_used_ = 0;
    size_t completions_ = 0;
    size_t completions_awaited_ = 0;
    std::deque<Qp> more_;
};

Work signalled(Work work);

} // namespace rdma_ro::sim
