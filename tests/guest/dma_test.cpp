// SPDX-License-Identifier: GPL-2.0-or-later
// DMA that does not go straight to memory: through an IOMMU, and through bounce buffers.
#include "harness/storage.h"
#include "harness/text.h"

#include <regex>

namespace rdma_ro::test {
namespace {

TEST(Iommu, Nvme) {
    check_nvme(Pair({.iommu = true}));
}

TEST(Iommu, ReportsDmaToAnAddressThatIsNotMapped) {
    const Step step = two_guests({.iommu = true})
                          .expecting_kernel_reports()
                          .run("true", "cat /sys/class/infiniband/*/device/iommu_group/type &&"
                                       "scripts/stray-dma && scripts/port-up");
    ASSERT_EQ(step.client.exit_status, 0) << step.transcript;
    EXPECT_FALSE(step.succeeded());
    ASSERT_NE(step.client.kernel_fault(), nullptr);
    EXPECT_TRUE(step.client.output.starts_with("DMA\n")) << "the IOMMU is not strict";
    const std::regex fault(R"(Request device \[(0000:)?01:00\.0\] fault addr 0x100000 )");
    EXPECT_TRUE(std::regex_search(step.client.kernel_fault()->headline, fault)) << step.transcript;
    EXPECT_EQ(step.client.counter("dma_faults"), 1U);
}

TEST(Iommu, Litmus) {
    // An allowed cell ends when it is first seen, which can take many tries on a busy host.
    for (const std::string cells :
         {"allowed --stop-at-first --require-allowed --tries 100000", "forbidden --tries 25"}) {
        Guests& guests = two_guests({.iommu = true}).expecting_stale_reads();
        const Step step = guests.run_on_both("rdma-ro-litmus --only " + cells);
        EXPECT_TRUE(step.succeeded());
        EXPECT_TRUE(contains(step.server.output, " 0 violated, 0 missed, 0 unsupported"));
        EXPECT_EQ(step.outcome.counter("dma_faults"), 0U);
    }
}

// Linux's NVMe target and NFS server omit DMA syncs, and corrupt data if they bounce (see
// docs/limits.md). On Soft-RoCE they map nothing.
const Machine bouncing_client{.rxe = "server", .kernel_arguments = "swiotlb=force"};

TEST(BounceBuffers, Nvme) {
    check_nvme(Pair(bouncing_client));
}

TEST(BounceBuffers, Nfs) {
    check_nfs(Pair(bouncing_client));
}

TEST(BounceBuffers, AreRefusedToUserSpace) {
    Guests& guests = two_guests(bouncing_client);
    guests.share(guest_program("data-in-order"));
    const Step step = guests.run("true", "! ./data-in-order && dmesg");
    ASSERT_TRUE(step.succeeded());
    EXPECT_TRUE(contains(step.client.error, "ibv_create_cq: Operation not supported"));
    EXPECT_TRUE(contains(step.client.output, "verbs cannot work through bounce buffers"));
}

} // namespace
} // namespace rdma_ro::test
