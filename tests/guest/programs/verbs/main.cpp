// SPDX-License-Identifier: GPL-2.0-or-later
// Which cases run, and over which kinds of connection.
#include "cases.h"

using namespace verbs;

namespace {

constexpr size_t arena_size = 4 << 20;
constexpr uint32_t psn_count = 1 << 24;
constexpr ibv_mtu mtus[] = {IBV_MTU_256, IBV_MTU_512, IBV_MTU_1024, IBV_MTU_2048, IBV_MTU_4096};

const std::vector<ibv_wr_opcode> ud_opcodes{IBV_WR_SEND, IBV_WR_SEND_WITH_IMM};
const std::vector<ibv_wr_opcode> uc_opcodes{IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE,
                                            IBV_WR_RDMA_WRITE_WITH_IMM};
const std::vector<ibv_wr_opcode> rc_opcodes{IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE,
                                            IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ};
const std::vector<ibv_wr_opcode> plain_opcodes{IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ};

size_t bytes_in(ibv_mtu mtu) {
    return size_t{128} << mtu;
}

std::vector<size_t> sizes_in_one_packet(size_t mtu) {
    return {0, 1, 2, 3, 4, 5, 7, 63, 65, mtu - 3, mtu - 1, mtu};
}

std::vector<size_t> sizes_in_a_few_packets(size_t mtu) {
    std::vector<size_t> sizes = sizes_in_one_packet(mtu);
    sizes.insert(sizes.end(), {mtu + 1, 2 * mtu, 2 * mtu + 2, 4095, 4097});
    return sizes;
}

// The cases of one side's turn as the requester, on one kind of region.
class Round {
public:
    Round(const Turn& turn, unsigned seed) : turn_(turn), seed_(seed) {}

    size_t run();

private:
    void transfers(ibv_qp_type type, Ip ip, ibv_mtu mtu, const std::vector<size_t>& sizes,
                   const std::vector<ibv_wr_opcode>& opcodes);
    void transfers_over(Ip ip);

    const Turn& turn_;
    unsigned seed_;
    size_t count_ = 0;
};

size_t Round::run() {
    transfers_over(Ip::v4);
    transfers_over(Ip::v6);
    transfers(IBV_QPT_RC, Ip::v6, IBV_MTU_256, {32 * 1024 + 1}, plain_opcodes);
    transfers(IBV_QPT_RC, Ip::v4, IBV_MTU_4096, {(1 << 20) + 3}, plain_opcodes);
    in_case([&] { count_ += check_atomics(turn_); }, "atomics");
    in_case([&] { count_ += check_fences(turn_); }, "fences");
    return count_;
}

void Round::transfers_over(Ip ip) {
    for (const ibv_mtu mtu : mtus) {
        transfers(IBV_QPT_RC, ip, mtu, sizes_in_a_few_packets(bytes_in(mtu)), rc_opcodes);
    }
    transfers(IBV_QPT_UC, ip, IBV_MTU_1024, sizes_in_a_few_packets(1024), uc_opcodes);
    transfers(IBV_QPT_UD, ip, IBV_MTU_4096, sizes_in_one_packet(4096), ud_opcodes);
}

void Round::transfers(ibv_qp_type type, Ip ip, ibv_mtu mtu, const std::vector<size_t>& sizes,
                      const std::vector<ibv_wr_opcode>& opcodes) {
    // The packet sequence number wraps early in each batch, at a place that varies.
    ++seed_;
    const uint32_t first_psn = psn_count - 1 - seed_ * 37 % (type == IBV_QPT_UD ? 20 : 80);
    const QueuePairOptions options{
        .type = type, .ip = ip, .largest_mtu = mtu, .first_psn = first_psn};
    const char* transport = type == IBV_QPT_RC ? "RC" : type == IBV_QPT_UC ? "UC" : "UD";
    in_case([&] { count_ += check_transfers(turn_, options, sizes, opcodes, seed_); },
            "{} over IPv{}, path MTU {}, first PSN {:#x}", transport, ip == Ip::v4 ? 4 : 6,
            bytes_in(mtu), first_psn);
}

// Otherwise the larger path MTUs would silently not be tested.
void require_largest_mtu(const Device& device) {
    if (const ibv_mtu mtu = device.port().active_mtu; mtu != IBV_MTU_4096) {
        fail("the port's MTU is {}, and this test needs 4096", bytes_in(mtu));
    }
}

void test(const Side& side) {
    require_largest_mtu(side.device);
    size_t count = 0;
    unsigned seed = 0;
    for (const unsigned access : {strict, relaxed}) {
        Arena arena(side.domain, arena_size, access);
        const Remote other_arena = side.peer.exchange(arena.region().remote());
        for (const bool server_requests : {false, true}) {
            const Turn turn{{side, side.is_server == server_requests}, arena, other_arena};
            in_case([&] { count += Round(turn, seed += 1000).run(); }, "as {}, {} region",
                    turn.is_requester ? "requester" : "responder",
                    access == strict ? "strict" : "relaxed");
        }
    }
    for (const bool server_requests : {false, true}) {
        count += check_errors({side, side.is_server == server_requests});
    }
    fmt::print("verbs-test: the {} checked {} cases\n", side.is_server ? "server" : "client",
               count);
}

} // namespace

int main(int argc, char** argv) {
    return run(argc, argv,
               "Checks every byte that RC, UC and UD queue pairs move, and how requests fail. "
               "Each side takes both roles.",
               test);
}
