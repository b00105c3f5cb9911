// SPDX-License-Identifier: GPL-2.0-or-later
#include "ordering/traffic.h"

#include <stdexcept>

namespace rdma_ro::sim {
namespace {

using Use = checker::Target::Use;

constexpr size_t arena_size = 64 * page_size;
constexpr size_t longest_message = 2 * page_size;
constexpr size_t longest_inline = 128;
constexpr size_t datagram_prefix = 40;
constexpr size_t word = 8;

bool is_send(uint8_t opcode) {
    return opcode == RDMA_RO_OP_SEND || opcode == RDMA_RO_OP_SEND_IMMEDIATE;
}

} // namespace

Arena::Arena(Node& owner, Recorder& its_recorder)
    : node(owner), recorder(its_recorder), relaxed(owner, arena_size),
      strict(relaxed, strict_access), source(owner, longest_message) {
    static const Data bytes = pattern(longest_message, 1);
    source.write(0, bytes);
}

rdma_ro_sge Arena::take(Chance& chance, size_t length, size_t alignment) {
    const size_t offset = (used_ + chance.below(64) + alignment) / alignment * alignment;
    used_ = offset + length;
    if (used_ > arena_size) {
        throw std::runtime_error("the workload has outgrown its memory");
    }
    return (chance.one_in(3) ? strict : relaxed).sge(offset, length);
}

void Arena::expect(const std::vector<rdma_ro_sge>& sges, size_t mtu, Use use) {
    size_t position = 0;
    for (const rdma_ro_sge& sge : sges) {
        const size_t end = sge.address - relaxed.address + sge.length;
        for (size_t offset = end - sge.length; offset < end;) {
            const size_t size =
                std::min({end - offset, mtu - position % mtu, page_size - offset % page_size});
            recorder.note(checker::Target{relaxed.bus_address(offset), size, is_relaxed(sge), use});
            offset += size;
            position += size;
        }
    }
}

Connection::Connection(Network& network, Chance& chance, Arena& first, Arena& second,
                       QpOptions options)
    : network_(network), chance_(chance), options_(options),
      ends_{{{&first, Qp(first.node, options)}, {&second, Qp(second.node, options)}}},
      unreliable_length_(1 + chance.below(options.type == RDMA_RO_QP_UD ? options.mtu : 3000)) {
    for (size_t i = 0; i < ends_.size(); ++i) {
        const Qp& peer = ends_[1 - i].qp;
        ends_[i].qp.connect(peer);
        ends_[i].handle = create_ah(ends_[i].arena->node, peer.node->address(options.address));
    }
}

uint8_t Connection::choose_opcode() {
    if (options_.type == RDMA_RO_QP_UD) {
        return chance_.pick({RDMA_RO_OP_SEND, RDMA_RO_OP_SEND_IMMEDIATE});
    }
    if (options_.type == RDMA_RO_QP_UC || !chance_.one_in(3)) {
        return chance_.pick({RDMA_RO_OP_SEND, RDMA_RO_OP_SEND_IMMEDIATE, RDMA_RO_OP_WRITE,
                             RDMA_RO_OP_WRITE, RDMA_RO_OP_WRITE, RDMA_RO_OP_WRITE_IMMEDIATE});
    }
    return chance_.pick({RDMA_RO_OP_READ, RDMA_RO_OP_READ, RDMA_RO_OP_COMPARE_SWAP,
                         RDMA_RO_OP_FETCH_ADD, RDMA_RO_OP_FLUSH, RDMA_RO_OP_ATOMIC_WRITE});
}

size_t Connection::choose_length() {
    return options_.type == RDMA_RO_QP_RC
               ? chance_.below(chance_.pick<size_t>({16, 200, 200, 1500, longest_message}))
               : unreliable_length_;
}

std::vector<rdma_ro_sge> Connection::scatter(Arena& arena, size_t length) {
    std::vector<rdma_ro_sge> sges;
    for (uint64_t entries = 1 + chance_.below(3); entries > 0; --entries) {
        sges.push_back(arena.take(chance_, entries == 1 ? length : chance_.below(length + 1)));
        length -= sges.back().length;
    }
    arena.expect(sges, options_.type == RDMA_RO_QP_UD ? longest_message : options_.mtu);
    return sges;
}

void Connection::add_payload(Work& work, End& from, End& to) {
    const size_t length = choose_length();
    const bool datagram = options_.type == RDMA_RO_QP_UD;
    work.local = {from.arena->source.sge(0, length)};
    if (length <= longest_inline && chance_.one_in(2)) {
        work.flags |= RDMA_RO_SEND_INLINE;
        work.inline_data = pattern(length, 2);
    }
    if (datagram) {
        work.datagram = {from.handle, to.qp.number, default_qkey};
    }
    if (work.opcode != RDMA_RO_OP_WRITE) {
        to.qp.post_receive(0, scatter(*to.arena, length + (datagram ? datagram_prefix : 0)));
    }
    if (!is_send(work.opcode)) {
        work.remote = to.arena->take(chance_, length);
        to.arena->expect({work.remote}, options_.mtu);
    }
}

void Connection::add_word(Work& work, End& from, End& to) {
    const bool store_only = work.opcode == RDMA_RO_OP_ATOMIC_WRITE;
    work.operand = 1;
    work.remote = to.arena->take(chance_, word, word);
    to.arena->expect({work.remote}, word, store_only ? Use::atomic_write : Use::atomic);
    if (!store_only) {
        work.local = scatter(*from.arena, word);
    }
}

Work Connection::make_work(End& from, End& to) {
    Work work{choose_opcode()};
    if (options_.type == RDMA_RO_QP_RC && chance_.one_in(8)) {
        work.flags |= RDMA_RO_SEND_FENCE;
    }
    switch (work.opcode) {
    case RDMA_RO_OP_READ:
        work.remote = to.arena->source.sge(0, choose_length());
        work.local = scatter(*from.arena, work.remote.length);
        break;
    case RDMA_RO_OP_FLUSH:
        work.remote = to.arena->relaxed.whole();
        break;
    case RDMA_RO_OP_COMPARE_SWAP:
    case RDMA_RO_OP_FETCH_ADD:
    case RDMA_RO_OP_ATOMIC_WRITE:
        add_word(work, from, to);
        break;
    default:
        add_payload(work, from, to);
    }
    return work;
}

void Connection::post(End& from, const std::vector<Work>& list) {
    from.posted += static_cast<uint32_t>(list.size());
    if (from.posted > depth) {
        throw std::runtime_error("the workload has outgrown its queues");
    }
    from.qp.post_all(list);
}

void Connection::post_some() {
    const size_t side = chance_.below(2);
    std::vector<Work> list;
    for (uint64_t n = 1 + chance_.below(4); n > 0; --n) {
        list.push_back(make_work(ends_[side], ends_[1 - side]));
    }
    post(ends_[side], list);
}

void Connection::write_through_passing_key() {
    if (options_.type != RDMA_RO_QP_RC) {
        return;
    }
    auto& [writer, owner] = ends_;
    Arena& arena = *owner.arena;
    const rdma_ro_sge range = arena.take(chance_, 1 + choose_length() / 2);
    arena.expect({range}, options_.mtu);
    const bool fast = chance_.one_in(2);
    const uint32_t key = create_key(arena.node, fast ? RDMA_RO_KEY_FAST : RDMA_RO_KEY_WINDOW_2);
    rdma_ro_wqe_map map{range.address, range.length, key, RDMA_RO_ACCESS_REMOTE_WRITE, range.key};
    if (fast) {
        const rdma_ro_pages pages = arena.relaxed.list();
        map = {arena.relaxed.address,
               arena_size,
               key,
               arena.is_relaxed(range) ? relaxed_access : strict_access,
               0,
               pages.count,
               pages.first_chunk};
    }
    const uint8_t opcode = fast ? RDMA_RO_OP_FAST_REGISTER : RDMA_RO_OP_BIND;
    post(owner, {{.opcode = opcode, .map = map}});
    finish();
    post(
        writer,
        {{RDMA_RO_OP_WRITE, {writer.arena->source.sge(0, range.length)}, {range.address, 0, key}}});
    if (chance_.one_in(2)) {
        owner.qp.post_receive(0, {});
        post(writer, {{.opcode = RDMA_RO_OP_SEND_INVALIDATE, .immediate = key}});
    } else {
        finish();
        post(owner, {{.opcode = RDMA_RO_OP_LOCAL_INVALIDATE, .immediate = key}});
    }
}

void Connection::arm() {
    Qp& qp = ends_[chance_.below(2)].qp;
    qp.node->take_events();
    (chance_.one_in(2) ? qp.sends : qp.receives).arm();
}

bool Connection::poll(End& end) {
    while (const auto cqe = end.qp.sends.poll()) {
        if (cqe->status != RDMA_RO_WC_SUCCESS) {
            throw std::runtime_error("opcode " + std::to_string(cqe->opcode) +
                                     " ended with status " + std::to_string(cqe->status));
        }
        completed_opcodes.insert(cqe->opcode);
        ++end.completed;
    }
    return end.completed == end.posted;
}

void Connection::finish() {
    constexpr Time patience = 1000'000 * millisecond;
    if (!network_.run_until([&] { return poll(ends_[0]) && poll(ends_[1]); }, patience)) {
        throw std::runtime_error("a request never completed");
    }
}

} // namespace rdma_ro::sim
