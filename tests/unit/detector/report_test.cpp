// SPDX-License-Identifier: GPL-2.0-or-later
// What a report says about a finding.
#include <gtest/gtest.h>

#include "sim/cpu.h"
#include "sim/report.h"

namespace rdma_ro::sim {
namespace {

TEST(Reports, AFindingHasTheLoadAndWhatOvertookItsData) {
    Pair pair;
    Guest guest(pair.network, pair.server_node);
    Cpu cpu(guest);
    const Region source(pair.client_node, 1024), target(pair.server_node, 1024);
    source.write(0, Data(1024, 7));

    pair.client.post({RDMA_RO_OP_WRITE, {source.whole()}, target.whole()});
    cpu.poll("poll", target, 1023, 7, 1);
    EXPECT_EQ(cpu.load("read", target, 0), 0U);

    const Report report(guest);
    EXPECT_EQ(report.summary(), "finding at read");
    EXPECT_EQ(report.only().loaded, "0000000000000000");
    EXPECT_EQ(report.only().expected, "0707070707070707");
    EXPECT_EQ(report.only().overtaker, "write of 64");
}

} // namespace
} // namespace rdma_ro::sim
