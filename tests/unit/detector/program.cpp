// SPDX-License-Identifier: GPL-2.0-or-later
#include "detector/program.h"

namespace rdma_ro::sim {
namespace {

Plan with_room(Plan plan, size_t bytes) {
    plan.room += bytes;
    return plan;
}

} // namespace

Program::Program(Bug bug, bool is_fixed, size_t bytes, Plan plan)
    : Stage(with_room(plan, bytes)), fixed(is_fixed), bug_(bug), message_(bytes) {}

void Program::pass(uint8_t fill) {
    const auto number = static_cast<uint8_t>(messages_++ % 255 + 1);
    const size_t last = message_.size() - 1;
    const size_t flag_at = message_.size() + page_size;
    message_ = Data(message_.size(), fill);
    if (bug_ == Bug::flag) {
        post({write(relaxed, 0, message_), write(fixed ? strict : relaxed, flag_at, 1, number)});
        poll(flag_at, number);
    } else if (bug_ == Bug::tcp) {
        const Work data = write(relaxed, 0, message_);
        const Work flush{RDMA_RO_OP_READ, {scratch.sge(8, 1)}, relaxed.sge(0, 1)};
        post(fixed ? std::vector{data, flush} : std::vector{signalled(data)});
        sender.wait(client.sends);
        guest.hear();
    } else {
        const size_t polled = bug_ == Bug::first_byte && !fixed ? 0 : last;
        message_[polled] = number;
        post({write(bug_ == Bug::last_byte && !fixed ? relaxed : strict, 0, message_)});
        poll(polled, number);
    }
}

void Program::read(Cpu& cpu, const Code& code) {
    // Wide loads keep the longest messages quick.
    const size_t step = message_.size() > page_size ? 64 : 8;
    if (cpu.read(code, relaxed, 0, message_.size(), step) != message_) {
        wrong.insert(messages_);
    }
}

// With a doorbell for each, as most programs do.
void Program::post(std::vector<Work> list) {
    std::ranges::move(std::exchange(behind, {}), std::back_inserter(list));
    for (const Work& work : list) {
        sender.post(client, {work});
    }
}

void Program::poll(size_t offset, uint8_t value) {
    ASSERT_TRUE(receiver.spin([&] {
        const bool is_there = receiver.load(poll_site, relaxed, offset, 1) == value;
        if (!is_there) {
            between_polls();
        }
        return is_there;
    }));
}

} // namespace rdma_ro::sim
