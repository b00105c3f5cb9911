// SPDX-License-Identifier: GPL-2.0-or-later
// Two outside readers of the wire format, tshark and scapy, on every opcode that the device sends.
#include <glib.h>
#include <gtest/gtest.h>

#include <fstream>
#include <set>

#include "sim/verbs.h"

namespace rdma_ro::sim {
namespace {

constexpr size_t mtu = 256;
// RC has 25, UC 12 and UD 2, and there is the CNP.
constexpr size_t opcode_count = 40;

void send_every_data_opcode(Pair& pair, const Region& local, const Region& remote) {
    const rdma_ro_qp_type type = pair.client.options.type;
    const uint32_t ah =
        create_ah(pair.client_node, pair.server_node.address(pair.client.options.address));
    for (const uint8_t opcode : {RDMA_RO_OP_SEND, RDMA_RO_OP_SEND_IMMEDIATE, RDMA_RO_OP_WRITE,
                                 RDMA_RO_OP_WRITE_IMMEDIATE}) {
        for (const size_t length : {size_t{0}, size_t{101}, 2 * mtu + 1}) {
            Work work{opcode, {local.sge(0, length)}, remote.whole()};
            if (type == RDMA_RO_QP_UD) {
                work.datagram = {ah, pair.server.number, default_qkey};
            }
            if (type != RDMA_RO_QP_UD || (length <= mtu && (opcode == RDMA_RO_OP_SEND ||
                                                            opcode == RDMA_RO_OP_SEND_IMMEDIATE))) {
                pair.server.post_receive(0, {remote.whole()});
                EXPECT_EQ(pair.run(work).status, RDMA_RO_WC_SUCCESS);
            }
        }
    }
}

void send_every_reliable_opcode(Pair& pair, const Region& local, const Region& remote) {
    const auto run = [&](uint8_t opcode, std::vector<rdma_ro_sge> sges, uint32_t key = 0) {
        const Work work{.opcode = opcode,
                        .local = std::move(sges),
                        .remote = remote.sge(0, 8),
                        .immediate = key};
        EXPECT_EQ(pair.run(work).status, RDMA_RO_WC_SUCCESS) << int{opcode};
    };
    run(RDMA_RO_OP_COMPARE_SWAP, {local.sge(0, 8)});
    run(RDMA_RO_OP_FETCH_ADD, {local.sge(0, 8)});
    run(RDMA_RO_OP_FLUSH, {});
    run(RDMA_RO_OP_ATOMIC_WRITE, {});
    for (const size_t length : {size_t{101}, 2 * mtu + 1}) {
        run(RDMA_RO_OP_READ, {local.sge(0, length)});
        run(RDMA_RO_OP_SEND_INVALIDATE, {local.sge(0, length)},
            create_key(pair.server_node, RDMA_RO_KEY_FAST));
    }
}

class Capture : public testing::Test {
protected:
    Capture() {
        close(g_file_open_tmp("rdma-ro-XXXXXX.pcap", &path_, nullptr));
        std::ofstream file(path_, std::ios::binary);
        const auto put = [&](std::initializer_list<uint32_t> words) {
            file.write(reinterpret_cast<const char*>(words.begin()),
                       static_cast<long>(4 * words.size()));
        };
        put({0xa1b2c3d4, 4 << 16 | 2, 0, 0, 65535, 1}); // version 2.4, Ethernet
        for (const Address address : {Address::ipv4, Address::ipv6, Address::vlan}) {
            for (const auto type : {RDMA_RO_QP_RC, RDMA_RO_QP_UC, RDMA_RO_QP_UD}) {
                Pair pair(with_link({.ecn = 0.5}),
                          {.type = type, .depth = 32, .address = address, .mtu = mtu});
                pair.network.filter = [&](const Node&, Bytes frame) {
                    const auto size = static_cast<uint32_t>(frame.size());
                    put({++frames, 0, size, size});
                    file.write(reinterpret_cast<const char*>(frame.data()), size);
                    ipv4_frames += address != Address::ipv6 ? 1 : 0;
                    return true;
                };
                const Region local(pair.client_node, page_size),
                    remote(pair.server_node, page_size);
                local.write(0, Data(local.size, 'x'));
                send_every_data_opcode(pair, local, remote);
                if (type == RDMA_RO_QP_RC) {
                    send_every_reliable_opcode(pair, local, remote);
                }
                pair.network.settle();
            }
        }
    }

    ~Capture() override {
        unlink(path_);
        g_free(path_);
    }

    // The lines that a program prints, with the capture as its last argument.
    std::multiset<std::string> read_with(std::vector<const char*> argv) const {
        argv.insert(argv.end(), {path_, nullptr});
        g_autofree char* output = nullptr;
        g_autofree char* errors = nullptr;
        int status = -1;
        g_spawn_sync(nullptr, const_cast<char**>(argv.data()), nullptr, G_SPAWN_SEARCH_PATH,
                     nullptr, nullptr, &output, &errors, &status, nullptr);
        EXPECT_EQ(status, 0) << argv[0] << ": " << errors;
        std::istringstream text(output != nullptr ? output : "");
        std::multiset<std::string> lines;
        for (std::string line; std::getline(text, line);) {
            lines.insert(line);
        }
        return lines;
    }

    uint32_t frames = 0;
    uint32_t ipv4_frames = 0;

private:
    char* path_ = nullptr;
};

// RoCEv2 has no UDP checksum. The two protocols are wrong guesses at what an empty SEND carries.
TEST_F(Capture, TsharkDecodesEveryOpcodeWithNoComplaint) {
    const auto opcodes = read_with(
        {"tshark", "-n", "-o", "ip.check_checksum:TRUE", "-o", "udp.ignore_ipv6_zero_checksum:TRUE",
         "--disable-protocol", "rpcordma", "--disable-protocol", "infiniband.eoib", "-T", "fields",
         "-e", "infiniband.bth.opcode", "-Y",
         "infiniband && !_ws.malformed && !(_ws.expert.severity >= warning)", "-r"});
    EXPECT_EQ(opcodes.size(), frames);
    EXPECT_EQ(std::set(opcodes.begin(), opcodes.end()).size(), opcode_count);
    EXPECT_GT(opcodes.count("129"), 0U);
}

TEST_F(Capture, ScapyComputesTheSameIcrcAndKnowsTheCnp) {
    const char* script = R"(
import sys
from scapy.contrib.roce import BTH, CNPPadding
from scapy.layers.inet import IP
from scapy.utils import rdpcap
for frame in rdpcap(sys.argv[1]):
    if IP in frame:
        sent = bytes(frame)
        frame[BTH].icrc = None
        print("same" if bytes(frame) == sent else "differs")
        if CNPPadding in frame:
            print("cnp", frame[BTH].psn, frame[BTH].becn, frame[IP].payload.len)
)";
    const auto lines = read_with({"/usr/bin/python3", "-c", script});
    EXPECT_EQ(lines.count("same"), ipv4_frames);
    EXPECT_EQ(std::set(lines.begin(), lines.end()), (std::set<std::string>{"cnp 0 1 40", "same"}));
}

} // namespace
} // namespace rdma_ro::sim
