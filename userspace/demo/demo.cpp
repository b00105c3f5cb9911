// SPDX-License-Identifier: GPL-2.0-or-later
// The client writes messages into the server's memory. The server reads each as soon as it seems
// to have come, and counts those in which it finds bytes of the message before.
#include "common/patience.h"
#include "common/program.h"
#include "setpci.h"

#include <algorithm>
#include <array>

using namespace verbs;

namespace {

constexpr uint32_t messages = 1000;
constexpr size_t message_size = 2048; // several PCIe packets

enum class Signal { last_byte, completion };

struct Case {
    unsigned access;
    Signal signal;
    bool clear_enable_bit = false;

    bool is_buggy() const {
        return access == relaxed && signal == Signal::last_byte && !clear_enable_bit;
    }
};

constexpr Case cases[] = {
    {relaxed, Signal::last_byte},
    {strict, Signal::last_byte},
    {relaxed, Signal::completion},
    {relaxed, Signal::last_byte, true},
};

// A send completion at the server is a strict write, so it would land every held write and hide the
// bug. With queues this deep, all requests can be unsignalled.
constexpr QueuePairOptions deep_queues{.depth = messages};
constexpr unsigned unsignaled = 0;

// Every byte of a message has this value, and so differs from the message before.
uint8_t filling(uint32_t message) {
    return message % 2 == 0 ? 'a' : 'b';
}

void send_messages(const Side& side, const Case& test) {
    const std::array sources{Region(side.domain, message_size), Region(side.domain, message_size)};
    std::ranges::fill(sources[0].bytes(), filling(0));
    std::ranges::fill(sources[1].bytes(), filling(1));
    Connection link(side, deep_queues);
    for (uint32_t message = 0; message < messages; ++message) {
        link.qp.post_receive();
    }
    const Remote target = side.peer.exchange(Remote{});

    const auto opcode =
        test.signal == Signal::completion ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
    for (uint32_t message = 0; message < messages; ++message) {
        link.receives.wait();
        link.qp.post({.opcode = opcode,
                      .local = {sources[message % 2].whole()},
                      .remote = target,
                      .flags = unsignaled});
    }
    side.peer.barrier();
}

// Asks for the next message, and returns once it seems to be there.
void await_message(Connection& link, const Region& buffer, Signal signal, uint8_t value) {
    if (signal == Signal::completion) {
        link.qp.post_receive();
    }
    link.qp.post({.opcode = IBV_WR_SEND, .flags = unsignaled});
    if (signal == Signal::completion) {
        link.receives.spin();
    } else {
        spin_until("the last byte", [&] { return buffer.load(message_size - 1) == value; });
    }
}

uint32_t count_stale_messages(const Side& side, const Case& test) {
    std::optional<RelaxedOrderingOff> off;
    if (test.clear_enable_bit) {
        off.emplace(side.device);
    }
    const Region buffer(side.domain, message_size, test.access);
    Connection link(side, deep_queues);
    side.peer.exchange(buffer.remote());

    uint32_t stale = 0;
    for (uint32_t message = 0; message < messages; ++message) {
        const uint8_t value = filling(message);
        await_message(link, buffer, test.signal, value);
        if (std::ranges::any_of(buffer.bytes(), [&](uint8_t byte) { return byte != value; })) {
            ++stale;
        }
    }
    side.peer.barrier();
    return stale;
}

void print_row(std::string_view region, std::string_view signal, std::string_view adapter,
               std::string_view stale) {
    fmt::print("{:<9}{:<20}{:<25}{:>12}\n", region, signal, adapter, stale);
}

// Returns whether the result is as expected. The buggy case needs only one stale read, because on a
// busy host the data has often landed by the time that the server reads it.
bool measure(const Side& side, const Case& test) {
    const uint32_t stale = count_stale_messages(side, test);
    print_row(test.access == relaxed ? "relaxed" : "strict",
              test.signal == Signal::last_byte ? "the last byte" : "the completion",
              test.clear_enable_bit ? "cleared with setpci" : "as found",
              fmt::format("{} of {}", stale, messages));
    return test.is_buggy() ? stale > 0 : stale == 0;
}

void serve(const Side& side) {
    fmt::print(
        "The client writes {} bytes at a time. The server waits for each message, then reads "
        "it.\n\n",
        message_size);
    print_row("Region", "Server waits for", "Enable Relaxed Ordering", "Stale reads");
    bool as_expected = true;
    for (const Case& test : cases) {
        as_expected &= measure(side, test);
    }
    if (!as_expected) {
        fail("expected stale reads in the first case, and none in the others");
    }
    fmt::print("\nIn a relaxed region the last byte can land before the rest, so polling it is a "
               "bug.\nEach of the other three rows is a fix.\n");
}

void demonstrate(const Side& side) {
    if (side.is_server) {
        serve(side);
        return;
    }
    for (const Case& test : cases) {
        send_messages(side, test);
    }
}

} // namespace

int main(int argc, char** argv) {
    return run(argc, argv,
               "Shows that polling the last byte of a relaxed region reads stale data. Give the "
               "client an address that does not lead through the RDMA adapter.",
               demonstrate);
}
