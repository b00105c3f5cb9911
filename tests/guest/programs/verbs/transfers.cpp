// SPDX-License-Identifier: GPL-2.0-or-later
// One batch of SENDs, WRITEs and READs in flight together. Each is checked at the first moment
// that the ordering rules allow: at its own completion, or else at the next on that side.
#include "cases.h"

#include <algorithm>
#include <random>

using namespace verbs;

namespace {

constexpr size_t page = 4096;
constexpr uint32_t most_pieces = 16;
constexpr uint32_t most_inline = 512;
constexpr size_t datagram_header = 40;

struct Transfer {
    Request request; // without its addresses
    Bytes message;
    Pieces at_requester;
    Pieces at_responder;

    ibv_wr_opcode opcode() const { return request.opcode; }
    bool has_flag(unsigned flag) const { return (request.flags & flag) != 0; }
    bool is_read() const { return opcode() == IBV_WR_RDMA_READ; }
    bool is_send() const { return opcode() == IBV_WR_SEND || opcode() == IBV_WR_SEND_WITH_IMM; }
    bool has_immediate() const {
        return opcode() == IBV_WR_SEND_WITH_IMM || opcode() == IBV_WR_RDMA_WRITE_WITH_IMM;
    }
    bool takes_receive() const { return is_send() || has_immediate(); }
};

// Both sides make the same plan from the same seed.
class Plan {
public:
    Plan(unsigned seed, size_t header) : random_(seed), header_(header) {}

    const std::vector<Transfer>& transfers() const { return transfers_; }
    size_t header() const { return header_; }
    size_t extent() const { return std::max(requester_end_, responder_end_) + page; }

    void add(ibv_wr_opcode opcode, size_t length) { add(opcode, length, flags(opcode, length)); }
    void add(ibv_wr_opcode opcode, size_t length, unsigned flags);

private:
    size_t below(size_t limit) { return random_() % limit; }
    unsigned flags(ibv_wr_opcode opcode, size_t length);
    Piece place(size_t& end, size_t length);
    Pieces split(size_t& end, size_t length);

    std::mt19937 random_;
    size_t header_;
    size_t requester_end_ = 0;
    size_t responder_end_ = 0;
    std::vector<Transfer> transfers_;
};

void Plan::add(ibv_wr_opcode opcode, size_t length, unsigned flags) {
    Transfer transfer{
        .request = {.opcode = opcode,
                    .flags = flags,
                    .immediate = static_cast<uint32_t>(random_()),
                    .id = random_() << 32 | transfers_.size()},
        .message = payload(random_(), length),
        .at_requester = split(requester_end_, length),
    };
    // Spare room in a receive shows whether the packet's padding is written.
    transfer.at_responder = transfer.is_send() ? split(responder_end_, header_ + length + below(6))
                                               : Pieces{place(responder_end_, length)};
    transfers_.push_back(transfer);
}

unsigned Plan::flags(ibv_wr_opcode opcode, size_t length) {
    unsigned flags = 0;
    if (below(2) == 0) {
        flags |= IBV_SEND_SIGNALED;
    }
    if (below(2) == 0 && opcode != IBV_WR_RDMA_READ && length <= most_inline) {
        flags |= IBV_SEND_INLINE;
    }
    return flags;
}

// At any alignment. One piece in four starts or ends within a few bytes of a page boundary.
Piece Plan::place(size_t& end, size_t length) {
    size_t offset = end + Arena::guard + below(8);
    if (below(4) == 0) {
        const size_t edge = offset + (below(2) == 0 ? 0 : length);
        offset += (page - edge % page + below(9) + page - 4) % page;
    }
    end = offset + length;
    return {offset, length};
}

// Some pieces of a short message are empty, and an empty message may have none.
Pieces Plan::split(size_t& end, size_t length) {
    constexpr size_t counts[] = {1, 1, 2, 3, most_pieces};
    if (length == 0 && below(2) == 0) {
        return {};
    }
    Pieces pieces;
    for (size_t left = counts[below(std::size(counts))]; left > 0; --left) {
        pieces.push_back(place(end, left == 1 ? length : below(2 * length / left + 1)));
        length -= pieces.back().length;
    }
    return pieces;
}

// An IPv6 header ends in both addresses. So does an IPv4 header, which has the last 20 bytes.
void check_addresses(Bytes header, const QueuePair& qp, Ip ip) {
    const size_t size = ip == Ip::v4 ? 4 : 16;
    const Bytes addresses = header.last(2 * size);
    if (!std::ranges::equal(addresses.first(size), Bytes(qp.remote().gid.raw).last(size)) ||
        !std::ranges::equal(addresses.last(size), Bytes(qp.local().gid.raw).last(size))) {
        fail("the datagram's header has the wrong addresses");
    }
}

class Batch {
public:
    Batch(const Turn& turn, const Plan& plan, const QueuePairOptions& options)
        : turn_(turn), plan_(plan), ip_(options.ip), link_(turn.side, options) {}

    void run();

private:
    const Pieces& pieces(const Transfer& transfer) const {
        return turn_.is_requester ? transfer.at_requester : transfer.at_responder;
    }
    bool is_source(const Transfer& transfer) const {
        return turn_.is_requester != transfer.is_read();
    }
    bool completes_here(const Transfer& transfer) const {
        return turn_.is_requester ? transfer.has_flag(IBV_SEND_SIGNALED) : transfer.takes_receive();
    }

    void prepare(const Transfer& transfer);
    void post(const Transfer& transfer);
    void await_send(const Transfer& transfer);
    void await_receive(const Transfer& transfer);
    void verify(const Transfer& transfer);
    void step(void (Batch::*action)(const Transfer&), const Transfer& transfer);

    const Turn& turn_;
    const Plan& plan_;
    Ip ip_;
    Connection link_;
};

void Batch::run() {
    turn_.arena.clear(plan_.extent(), turn_.is_requester);
    for (const Transfer& transfer : plan_.transfers()) {
        step(&Batch::prepare, transfer);
    }
    turn_.side.peer.barrier();
    if (turn_.is_requester) {
        for (const Transfer& transfer : plan_.transfers()) {
            step(&Batch::post, transfer);
        }
    }

    const Transfer* unverified = plan_.transfers().data();
    for (const Transfer& transfer : plan_.transfers()) {
        if (completes_here(transfer)) {
            step(turn_.is_requester ? &Batch::await_send : &Batch::await_receive, transfer);
            while (unverified <= &transfer) {
                step(&Batch::verify, *unverified++);
            }
        }
    }

    turn_.side.peer.barrier();
    turn_.arena.verify_the_rest();
    if (link_.sends.poll() || link_.receives.poll()) {
        fail("there is a completion too many");
    }
}

void Batch::prepare(const Transfer& transfer) {
    if (is_source(transfer)) {
        turn_.arena.store(pieces(transfer), transfer.message);
    }
    if (!turn_.is_requester && transfer.takes_receive()) {
        const Pieces buffers = transfer.is_send() ? pieces(transfer) : Pieces{};
        link_.qp.post_receive(turn_.arena.entries(buffers), ~transfer.request.id);
    }
}

void Batch::post(const Transfer& transfer) {
    Request request = transfer.request;
    request.local = turn_.arena.entries(transfer.at_requester);
    if (!transfer.is_send()) {
        request.remote = turn_.other_arena + transfer.at_responder[0].offset;
    }
    link_.qp.post(request);
    if (transfer.has_flag(IBV_SEND_INLINE)) {
        // Its buffer is free at once.
        turn_.arena.store(transfer.at_requester, payload(0, transfer.message.size()));
    }
}

void Batch::await_send(const Transfer& transfer) {
    const ibv_wc completion = link_.sends.wait();
    expect_equal("the send's id", completion.wr_id, transfer.request.id);
    expect_equal("the send's queue pair", completion.qp_num, link_.qp.local().number);
    if (transfer.is_read()) {
        expect_equal("the opcode", completion.opcode, IBV_WC_RDMA_READ);
        expect_equal<size_t>("the length read", completion.byte_len, transfer.message.size());
    } else {
        expect_equal("the opcode", completion.opcode,
                     transfer.is_send() ? IBV_WC_SEND : IBV_WC_RDMA_WRITE);
    }
}

void Batch::await_receive(const Transfer& transfer) {
    const ibv_wc completion = link_.receives.wait();
    expect_equal("the receive's id", completion.wr_id, ~transfer.request.id);
    expect_equal("the receive's queue pair", completion.qp_num, link_.qp.local().number);
    expect_equal("the opcode", completion.opcode,
                 transfer.is_send() ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
    expect_equal<size_t>("the length received", completion.byte_len,
                         plan_.header() + transfer.message.size());
    expect_equal("the immediate flag", (completion.wc_flags & IBV_WC_WITH_IMM) != 0,
                 transfer.has_immediate());
    if (transfer.has_immediate()) {
        expect_equal("the immediate", completion.imm_data, transfer.request.immediate);
    }
    if (plan_.header() != 0) {
        expect_equal("the header flag", (completion.wc_flags & IBV_WC_GRH) != 0, true);
        expect_equal("the source queue pair", completion.src_qp, link_.qp.remote().number);
    }
}

void Batch::verify(const Transfer& transfer) {
    if (is_source(transfer)) {
        return;
    }
    if (plan_.header() == 0) {
        turn_.arena.verify(pieces(transfer), transfer.message);
        return;
    }
    std::vector<uint8_t> datagram = turn_.arena.load(pieces(transfer), plan_.header());
    check_addresses(datagram, link_.qp, ip_);
    datagram.insert(datagram.end(), transfer.message.begin(), transfer.message.end());
    turn_.arena.verify(pieces(transfer), datagram);
}

void Batch::step(void (Batch::*action)(const Transfer&), const Transfer& transfer) {
    in_case([&] { (this->*action)(transfer); },
            "request {}, {} of {} bytes with flags {:#x}, {} local and {} remote pieces",
            &transfer - plan_.transfers().data(), ibv_wr_opcode_str(transfer.opcode()),
            transfer.message.size(), transfer.request.flags, transfer.at_requester.size(),
            transfer.at_responder.size());
}

} // namespace

size_t check_transfers(const Turn& turn, QueuePairOptions options, const std::vector<size_t>& sizes,
                       const std::vector<ibv_wr_opcode>& opcodes, unsigned seed) {
    Plan plan(seed, options.type == IBV_QPT_UD ? datagram_header : 0);
    for (const size_t size : sizes) {
        for (const ibv_wr_opcode opcode : opcodes) {
            plan.add(opcode, size);
        }
    }
    // This completes on both sides, and its completions show that all earlier transfers have
    // landed.
    plan.add(IBV_WR_SEND, 0, IBV_SEND_SIGNALED);

    options.depth = static_cast<uint32_t>(plan.transfers().size());
    options.scatter_entries = most_pieces;
    options.inline_bytes = most_inline;
    Batch(turn, plan, options).run();
    return plan.transfers().size();
}
