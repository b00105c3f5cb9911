// SPDX-License-Identifier: GPL-2.0-or-later
#include <gtest/gtest.h>

#include "sim/memory.h"
#include "wire/frame.h"

namespace rdma_ro::wire {
namespace {

const Route ipv4_route{.source = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, 1},
                       .destination = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, 2}};
const Route ipv6_route{.source = {0xfd, 1}, .destination = {0xfd, 2}};

sim::Data build(const Route& route, Bytes payload) {
    std::array<uint8_t, max_frame> buffer{};
    const Header header{.opcode = {.operation = Operation::write, .immediate = true},
                        .dest_qpn = 0xabcdef,
                        .psn = 0x123456,
                        .virtual_address = 0x1122334455667788,
                        .immediate = 9};
    FrameBuilder builder(buffer, route, header, payload.size());
    std::ranges::copy(payload, builder.payload().begin());
    const Bytes frame = builder.finish();
    return {frame.begin(), frame.end()};
}

TEST(Wire, PayloadOfAnyLengthSurvivesPadding) {
    for (const size_t size : {0, 1, 2, 3, 4, 4095, 4096}) {
        const sim::Data payload = sim::pattern(size, size);
        const sim::Data frame = build(ipv6_route, payload);
        Packet packet;
        ASSERT_EQ(decode_frame(frame, packet), Decoded::packet);
        EXPECT_TRUE(std::ranges::equal(packet.payload, payload));
        EXPECT_EQ(packet.header.dest_qpn, 0xabcdefU);
        EXPECT_EQ(packet.header.virtual_address, 0x1122334455667788U);
        EXPECT_EQ((frame.size() - 14) % 4, 0U);
    }
}

TEST(Wire, TheIcrcIgnoresWhatRoutersChange) {
    for (const Route& route : {ipv4_route, ipv6_route}) {
        Route routed = route;
        routed.hop_limit = 9;
        routed.traffic_class = 0xb3;
        routed.flow_label = 0x12345;
        const sim::Data one = build(route, {});
        const sim::Data other = build(routed, {});
        EXPECT_NE(one, other);
        EXPECT_TRUE(std::ranges::equal(Bytes(one).last(4), Bytes(other).last(4)));
    }
}

TEST(Wire, TheIcrcCatchesAnyChangeFromTheQueuePairOn) {
    const sim::Data frame = build(ipv4_route, sim::pattern(30, 1));
    for (size_t i = 14 + 20 + 8 + 5; i < frame.size(); ++i) {
        sim::Data changed = frame;
        changed[i] ^= 0x10;
        Packet packet;
        EXPECT_EQ(decode_frame(changed, packet), Decoded::bad_icrc) << i;
    }
}

TEST(Wire, NoTruncatedFrameDecodes) {
    for (const Route& route : {ipv4_route, ipv6_route}) {
        const sim::Data frame = build(route, sim::pattern(30, 1));
        for (size_t size = 0; size < frame.size(); ++size) {
            const sim::Data cut(frame.data(), frame.data() + size);
            Packet packet;
            EXPECT_NE(decode_frame(cut, packet), Decoded::packet) << size;
        }
    }
}

TEST(Wire, SequenceNumbersCompareAcrossTheWrap) {
    EXPECT_EQ(psn_distance(2, 0xfffffe), 4);
    EXPECT_EQ(psn_distance(0xfffffe, 0x3000002), -4);
}

} // namespace
} // namespace rdma_ro::wire
