// SPDX-License-Identifier: GPL-2.0-or-later
// Asynchronous events. Takes roce0 down and up, which removes its IPv6 address.
#include "common/patience.h"
#include "suite.h"

#include <arpa/inet.h>
#include <glib.h>
#include <poll.h>

#include <cstring>

using namespace verbs;

namespace {

void run(const std::string& line) {
    int status = -1;
    g_spawn_command_line_sync(line.c_str(), nullptr, nullptr, &status, nullptr);
    if (status != 0) {
        fail("'{}' failed", line);
    }
}

std::optional<ibv_async_event> next_event(const Device& device, std::chrono::milliseconds wait) {
    pollfd events{.fd = device.get()->async_fd, .events = POLLIN};
    if (poll(&events, 1, static_cast<int>(wait.count())) != 1) {
        return std::nullopt;
    }
    ibv_async_event event;
    check_errno(ibv_get_async_event(device.get(), &event) == 0, "ibv_get_async_event");
    ibv_ack_async_event(&event);
    return event;
}

// Skips IBV_EVENT_GID_CHANGE, which the kernel raises in the background at any time.
ibv_async_event expect_event(const Device& device, ibv_event_type type) {
    for (;;) {
        const auto event = next_event(device, patience);
        if (!event) {
            fail("waited in vain for the event '{}'", ibv_event_type_str(type));
        }
        if (event->event_type == type) {
            return *event;
        }
        expect_equal("another event's type", event->event_type, IBV_EVENT_GID_CHANGE);
    }
}

uint32_t limit_of(ibv_srq* srq) {
    ibv_srq_attr attributes{};
    check(ibv_query_srq(srq, &attributes), "ibv_query_srq");
    return attributes.srq_limit;
}

void shared_queue_events(const Domain& domain) {
    constexpr uint32_t size = 8, limit = 3;
    ibv_srq_init_attr attributes{.attr = {.max_wr = size, .max_sge = 1}};
    const Handle<ibv_srq, ibv_destroy_srq> srq(ibv_create_srq(domain.get(), &attributes),
                                               "ibv_create_srq");
    for (uint32_t i = 0; i < size; ++i) {
        ibv_recv_wr work{}, *refused = nullptr;
        check(ibv_post_srq_recv(srq.get(), &work, &refused), "ibv_post_srq_recv");
    }
    ibv_srq_attr armed{.srq_limit = limit};
    check(ibv_modify_srq(srq.get(), &armed, IBV_SRQ_LIMIT), "ibv_modify_srq");
    Loop loop(domain, {.shared_receives = srq.get()});
    const auto consume = [&](uint32_t count) {
        for (uint32_t i = 0; i < count; ++i) {
            loop.qp.post({.flags = 0});
            loop.receives.wait();
        }
    };

    consume(size - limit);
    expect_equal("the limit, when just met", limit_of(srq.get()), limit);
    expect_equal("an early event", next_event(domain.device(), {}).has_value(), false);
    consume(1);
    const ibv_async_event event = expect_event(domain.device(), IBV_EVENT_SRQ_LIMIT_REACHED);
    expect_equal("the event names the queue", event.element.srq == srq.get(), true);
    expect_equal("the limit, after the event", limit_of(srq.get()), 0U);

    // A second limit event would come before this one.
    consume(limit - 1);
    loop.qp.move_to(IBV_QPS_ERR);
    expect_event(domain.device(), IBV_EVENT_QP_LAST_WQE_REACHED);
}

void access_error(const Domain& domain) {
    CompletionQueue queue(domain.device());
    QueuePair requester(domain, queue.get(), queue.get());
    QueuePair responder(domain, queue.get(), queue.get());
    requester.connect(responder.local());
    responder.connect(requester.local());
    const Region closed(domain, 8, IBV_ACCESS_LOCAL_WRITE);
    requester.post(
        {.opcode = IBV_WR_RDMA_WRITE, .local = {closed.whole()}, .remote = closed.remote()});
    expect_equal("the status", queue.wait_for_any().status, IBV_WC_REM_ACCESS_ERR);
    const ibv_async_event event = expect_event(domain.device(), IBV_EVENT_QP_ACCESS_ERR);
    expect_equal("the event names the responder", event.element.qp == responder.get(), true);
}

bool has_gid(const Device& device, const std::string& address) {
    ibv_gid wanted{}, gid{};
    inet_pton(AF_INET6, address.c_str(), &wanted);
    const int count = device.port().gid_tbl_len;
    for (int index = 0; index < count; ++index) {
        if (ibv_query_gid(device.get(), Device::port_number, index, &gid) == 0 &&
            std::memcmp(&gid, &wanted, sizeof gid) == 0) {
            return true;
        }
    }
    return false;
}

void follow_address(const Device& device, const std::string& address, const std::string& gid) {
    expect_equal("the GID is there before", has_gid(device, gid), false);
    for (const bool add : {true, false}) {
        run(fmt::format("ip address {} {} dev roce0", add ? "add" : "delete", address));
        do {
            expect_event(device, IBV_EVENT_GID_CHANGE);
        } while (has_gid(device, gid) != add);
    }
}

void gid_events(const Domain& domain) {
    follow_address(domain.device(), "192.0.2.77/32", "::ffff:192.0.2.77");
    follow_address(domain.device(), "2001:db8::77/128", "2001:db8::77");
}

void port_events(const Domain& domain) {
    const Device& device = domain.device();
    Loop loop(domain);
    run("ip link set roce0 down");
    expect_equal("the port", expect_event(device, IBV_EVENT_PORT_ERR).element.port_num, 1);
    expect_equal("the state", device.port().state, IBV_PORT_DOWN);

    run("ip link set roce0 up");
    expect_equal("the port", expect_event(device, IBV_EVENT_PORT_ACTIVE).element.port_num, 1);
    expect_equal("the state", device.port().state, IBV_PORT_ACTIVE);

    // A connection still works after the port was down.
    loop.qp.post({.opcode = IBV_WR_RDMA_WRITE});
    loop.sends.wait();
}

} // namespace

int main() {
    return run_suite({
        {"a shared receive queue's events", shared_queue_events},
        {"an access error", access_error},
        {"GIDs follow addresses", gid_events},
        {"port down and up", port_events},
    });
}
