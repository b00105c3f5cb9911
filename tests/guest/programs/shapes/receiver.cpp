// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/patience.h"
#include "sides.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <future>
#include <thread>

namespace shapes {

using namespace verbs;

namespace {

void work_for(std::chrono::milliseconds time) {
    const auto end = std::chrono::steady_clock::now() + time;
    spin_until("the work", [&] { return std::chrono::steady_clock::now() >= end; });
}

// The tests find the lines that the detector must name by their comments.

unsigned checksum(const uint8_t* bytes, size_t size) {
    unsigned sum = 0;
    for (size_t i = 0; i < size; ++i) {
        sum += bytes[i]; // stale: checksum
    }
    return sum;
}

void copy_out(const uint8_t* message, std::vector<uint8_t>& copy) {
    std::memcpy(copy.data(), message, copy.size()); // stale: copy
}

void copy_through_a_file(const uint8_t* message, std::vector<uint8_t>& copy) {
    const auto size = std::ssize(copy);
    const int file = memfd_create("message", 0);
    check_errno(file >= 0, "memfd_create");
    check_errno(write(file, message, size) == size, "write"); // stale: write
    check_errno(pread(file, copy.data(), size, 0) == size, "pread");
    close(file);
}

} // namespace

Receiver::Receiver(const Side& side, const Plan& plan)
    : peer_(side.peer), plan_(plan), shape_(plan.shape),
      data_(side.domain, shape_.offset + shape_.size, plan.bug.has_relaxed_data ? relaxed : strict),
      relaxed_flag_(side.domain, 1, relaxed), strict_flag_(side.domain, 1, strict),
      scratch_(side.domain, 8), link_(side), expected_(shape_.size), copy_(shape_.size) {
    peer_.exchange(
        Targets{data_.remote() + shape_.offset, relaxed_flag_.remote(), strict_flag_.remote()});
}

void Receiver::prepare(unsigned message) {
    plan_.compose(message, expected_.data());
    if (plan_.notice(message) == Notice::completion) {
        link_.qp.post_receive();
    }
    if (shape_.has_send_behind) {
        link_.qp.post_receive({scratch_.whole()});
    }
}

void Receiver::take(unsigned message) {
    await_notice(message);
    if (shape_.work.count() > 0) {
        work_for(shape_.work);
    }
    std::this_thread::sleep_for(shape_.sleep);
    if (shape_.replies_first) {
        link_.qp.post({.opcode = IBV_WR_SEND, .local = {scratch_.whole()}});
    }

    if (!read_matches()) {
        ++wrong_;
        if (shape_.aborts) {
            std::abort();
        }
    }

    if (shape_.replies_first) {
        link_.sends.wait();
    }
    if (shape_.has_send_behind) {
        link_.receives.wait();
    }
}

void Receiver::report() const {
    fmt::print("{} of {} messages were wrong\n", wrong_, shape_.messages);
    if (wrong_ > 0 && !plan_.is_broken) {
        fail("the fix does not hold");
    }
}

void Receiver::poll_until(const char* what, auto condition) const {
    spin_until(what, [&] {
        if (condition()) {
            return true;
        }
        std::this_thread::sleep_for(shape_.nap);
        return false;
    });
}

void Receiver::await_notice(unsigned message) {
    switch (plan_.notice(message)) {
    case Notice::relaxed_flag:
        return await_byte(relaxed_flag_, 0, message);
    case Notice::strict_flag:
        return await_byte(strict_flag_, 0, message);
    case Notice::last_byte:
        return await_byte(data_, shape_.offset + shape_.size - 1, message);
    case Notice::first_byte:
        return await_byte(data_, shape_.offset, message);
    case Notice::completion:
        return poll_until("a completion", [&] {
            const auto completion = link_.receives.poll();
            return completion && successful(*completion).opcode == IBV_WC_RECV_RDMA_WITH_IMM;
        });
    case Notice::tcp:
    case Notice::tcp_after_read:
        return await_peer();
    }
}

void Receiver::await_byte(const Region& region, size_t offset, unsigned message) const {
    poll_until("a byte", [&] { return region.load(offset) == Plan::stamp(message); });
}

void Receiver::await_peer() {
    if (shape_.nap.count() == 0) {
        peer_.barrier();
        return;
    }
    // A Peer can only block, so another thread does that.
    auto word = std::async(std::launch::async, &Peer::barrier, &peer_);
    poll_until("the sender's word",
               [&] { return word.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
    word.get();
}

bool Receiver::read_matches() {
    const uint8_t* message = &data_.bytes()[shape_.offset];
    const bool adds_up = shape_.reading != Reading::two_passes ||
                         checksum(message, shape_.size) == checksum(expected_.data(), shape_.size);
    if (shape_.reading == Reading::system_call) {
        copy_through_a_file(message, copy_);
    } else {
        copy_out(message, copy_);
    }
    return adds_up && copy_ == expected_;
}

} // namespace shapes
