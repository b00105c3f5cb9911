// SPDX-License-Identifier: GPL-2.0-or-later
#include "fixture.h"

#include "common/patience.h"

#include <rdma/ib_user_verbs.h>
#include <unistd.h>

namespace litmus {
namespace {

using verbs::Request;

constexpr uint32_t depth = 16;
constexpr off_t pci_status = 6;

std::string config_path(const verbs::Device& device) {
    return fmt::format("{}/device/config", device.get()->device->ibdev_path);
}

unsigned own_capabilities(const verbs::Side& side) {
    ibv_device_attr_ex attributes{};
    verbs::check(ibv_query_device_ex(side.device.get(), nullptr, &attributes),
                 "ibv_query_device_ex");
    const auto bit = [](bool able, Capability capability) { return able ? capability : 0U; };
    const uint64_t flags = attributes.device_cap_flags_ex;
    return bit(attributes.orig_attr.atomic_cap != IBV_ATOMIC_NONE, atomics) |
           bit((flags & IB_UVERBS_DEVICE_FLUSH_GLOBAL) != 0, flush) |
           bit((flags & IB_UVERBS_DEVICE_ATOMIC_WRITE) != 0, atomic_write) |
           bit(!side.is_server || access(config_path(side.device).c_str(), R_OK) == 0,
               config_space);
}

unsigned common_capabilities(const verbs::Side& side) {
    const unsigned own = own_capabilities(side);
    return own & side.peer.exchange(own);
}

unsigned access_for(unsigned capabilities) {
    return IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
           ((capabilities & atomics) != 0 ? IBV_ACCESS_REMOTE_ATOMIC : 0) |
           ((capabilities & flush) != 0 ? IBV_ACCESS_FLUSH_GLOBAL : 0);
}

uint64_t send_ops_for(unsigned capabilities) {
    return ((capabilities & flush) != 0 ? IBV_QP_EX_WITH_FLUSH : 0) |
           ((capabilities & atomic_write) != 0 ? IBV_QP_EX_WITH_ATOMIC_WRITE : 0);
}

} // namespace

Session::Session(const verbs::Side& own_side)
    : side(own_side), capabilities(common_capabilities(side)),
      memory(side.domain, access_for(capabilities)), remote(side.peer.exchange(memory.remote())),
      control(side) {
    if (side.is_server && (capabilities & config_space) != 0) {
        const std::string path = config_path(side.device);
        config_ = {fopen(path.c_str(), "re"), path.c_str()};
    }
}

void Session::read_config_space() const {
    uint16_t status = 0;
    verbs::check_errno(pread(fileno(config_.get()), &status, sizeof status, pci_status) > 0,
                       "cannot read configuration space");
}

Fixture::Fixture(Session& own_session, const litmus_table::Column& column, Connections connections)
    : session(own_session), memory(session.memory), completions(session.side.device, 4 * depth),
      column_(column), connections_(connections) {}

std::unique_ptr<verbs::QueuePair> Fixture::new_queue_pair() {
    return std::make_unique<verbs::QueuePair>(
        session.side.domain, completions.get(), completions.get(),
        verbs::QueuePairOptions{.depth = depth,
                                .inline_bytes = inline_bytes,
                                .send_ops = send_ops_for(session.capabilities),
                                .access = access_for(session.capabilities)});
}

// The old queue pairs are destroyed last. Connecting the new ones waits for the other side, so by
// then neither side has work on the old ones.
void Fixture::renew_queue_pairs() {
    complete();
    decltype(pairs_) fresh;
    fresh[0] = new_queue_pair();
    if (connections_ != Connections::one_pair) {
        fresh[1] = new_queue_pair();
    }
    if (connections_ == Connections::loopback) {
        fresh[0]->connect(fresh[1]->local());
        fresh[1]->connect(fresh[0]->local());
    } else {
        fresh[0]->connect(session.side.peer);
    }
    if (connections_ == Connections::two_pairs) {
        fresh[1]->connect(session.side.peer);
    }
    pairs_ = std::move(fresh);
}

void Fixture::begin_try(uint32_t number, uint32_t key) {
    complete();
    number_ = number;
    server_rkey_ = key;
    memory.fill(area::source, pattern());
}

void Fixture::finish() {
    complete();
    session.side.peer.barrier();
}

bool Fixture::is_relaxed(Key key) const {
    return key == Key::relaxed || (key == Key::first && column_.first_relaxed) ||
           (key == Key::second && column_.second_relaxed);
}

verbs::Remote Fixture::remote(Area area, Key key) const {
    const RemoteMemory other =
        connections_ == Connections::loopback ? memory.remote() : session.remote;
    return {other.address + area.offset, is_relaxed(key) ? other.relaxed_key : other.strict_key};
}

Request Fixture::write(Area to, Key key) const {
    return {.opcode = IBV_WR_RDMA_WRITE,
            .local = {local(area::source.front(to.size), Key::strict)},
            .remote = remote(to, key)};
}

Request Fixture::send(size_t size) const {
    return {.opcode = IBV_WR_SEND, .local = {local(area::source.front(size), Key::strict)}};
}

Request Fixture::read(Area from, Area to, Key key) const {
    Request request{.opcode = IBV_WR_RDMA_READ, .remote = remote(from, key)};
    // Some adapters take an entry of length zero for one of 2 GiB.
    if (to.size > 0) {
        request.local = {local(to, key)};
    }
    return request;
}

void Fixture::post(Request request, unsigned flags) {
    request.flags = flags;
    pair().post(request);
    outstanding_ += (flags & IBV_SEND_SIGNALED) != 0 ? 1 : 0;
}

void Fixture::post_on_second_pair(const Request& request) {
    pairs_[1]->post(request);
    ++outstanding_;
}

template <typename Build>
void Fixture::post_extended(Build build) {
    ibv_qp_ex* qp = ibv_qp_to_qp_ex(pair().get());
    ibv_wr_start(qp);
    qp->wr_id = 0;
    qp->wr_flags = IBV_SEND_SIGNALED;
    build(qp);
    verbs::check(ibv_wr_complete(qp), "ibv_wr_complete");
    ++outstanding_;
}

void Fixture::post_flush(Area area, Key key) {
    const verbs::Remote target = remote(area, key);
    post_extended([&](ibv_qp_ex* qp) {
        ibv_wr_flush(qp, target.key, target.address, area.size, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE);
    });
}

void Fixture::post_atomic_write(Area to, Key key) {
    const verbs::Remote target = remote(to, key);
    const uint64_t value = pattern();
    post_extended(
        [&](ibv_qp_ex* qp) { ibv_wr_atomic_write(qp, target.key, target.address, &value); });
}

void Fixture::complete() {
    for (; outstanding_ > 0; --outstanding_) {
        completions.wait();
    }
}

void Fixture::complete_spinning() {
    for (; outstanding_ > 0; --outstanding_) {
        completions.spin();
    }
}

void Fixture::await(Area area) const {
    verbs::spin_until("the flag", [&] { return memory.last_word(area) == pattern(); });
}

uint64_t Fixture::await_change(Area area, uint64_t old) const {
    uint64_t value = old;
    verbs::spin_until("the flag", [&] { return (value = memory.last_word(area)) != old; });
    return value;
}

bool Fixture::is_stale(Area area, uint64_t value) {
    if (memory.holds(area, value)) {
        return false;
    }
    session.control.land_held_writes();
    verbs::spin_until("the data", [&] { return memory.holds(area, value); });
    return true;
}

} // namespace litmus
