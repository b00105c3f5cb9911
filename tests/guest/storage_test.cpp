// SPDX-License-Identifier: GPL-2.0-or-later
// NVMe over Fabrics and NFS, between two devices and against Soft-RoCE.
#include "harness/storage.h"
#include "harness/text.h"

#include <regex>

namespace rdma_ro::test {
namespace {

TEST(Storage, Nvme) {
    check_nvme(Pair());
}

Pair target_with_a_shared_receive_queue() {
    Pair pair;
    pair.on_target(
        "modprobe -r nvmet-rdma; modprobe nvmet-rdma use_srq=1 && scripts/nvme-target start");
    return pair;
}

TEST(Storage, NvmeWithASharedReceiveQueue) {
    Pair pair = target_with_a_shared_receive_queue();
    pair.on_host("scripts/nvme-host connect {server}");
    EXPECT_TRUE(contains(pair.on_target("rdma resource show srq").server.output, "nvmet_rdma"));
    fio(pair, "in-capsule");
    pair.disconnect("scripts/nvme-host");
    pair.on_target("scripts/nvme-target stop && modprobe -r nvmet-rdma");
}

// A dead adapter sends no events, so the driver must raise IB_EVENT_QP_LAST_WQE_REACHED itself.
// Otherwise the NVMe target waits a minute for it. The NVMe host runs in the same guest, because
// one in the other guest would wait just as long for the dead target.
TEST(Storage, ASharedReceiveQueueDrainsOnADeadAdapter) {
    Pair pair = target_with_a_shared_receive_queue();
    pair.on_target("scripts/nvme-host connect {server}");
    pair.guests().set_property(server_node, "dead", true);
    const Step step = pair.on_target("scripts/count-events nvmet_rdma_qp_event sh -c"
                                     " 'scripts/nvme-target stop && scripts/await-idle'");
    EXPECT_GT(events(step.server, "nvmet_rdma_qp_event"), 0U);
    pair.on_target("rm /dev/remote && modprobe -r nvmet-rdma &&"
                   "echo 1 >/sys/class/infiniband/rdma_ro0/device/reset");
}

TEST(Storage, AResetUnderTrafficEndsTheConnectionWithAnError) {
    Pair pair;
    pair.on_target("scripts/nvme-target start");
    pair.on_host("scripts/nvme-host connect {server}");
    const Step step = pair.on_host(
        "cd -P /sys/class/infiniband/rdma_ro0/device; "
        "count=infiniband/rdma_ro0/ports/1/hw_counters/rx_write_requests;"
        "start=$(<$count); while dd if=/dev/remote of=/dev/null bs=1M iflag=direct; do :; done &"
        "until (( $(<$count) > start + 20 )); do sleep .1; done; echo 1 >reset; wait; rm "
        "/dev/remote");
    EXPECT_TRUE(contains(step.client.error, "dd: "));
    pair.on_target("scripts/nvme-target stop && scripts/await-idle");
}

TEST(Storage, Nfs) {
    check_nfs(Pair());
}

TEST(Storage, ABrokenRootComplexBreaksNvmeUnlessRelaxedOrderingIsOff) {
    const std::string set_relaxed_ordering = "setpci -d 1af4:10f0 CAP_EXP+8.w=";
    Pair pair;
    pair.guests().set_property(client_node, "broken-root-complex", true);
    pair.on_target("scripts/nvme-target start");
    pair.on_host(set_relaxed_ordering + "0:10 && scripts/nvme-host connect {server}");
    const Step cured = pair.transfer("ib_map_mr_sg", "fio scripts/verify.fio");
    EXPECT_EQ(cured.client.counter("relaxed_tlps"), 0U);
    expect_counted(cured.client, {"rx_write_requests", "held_writes"});

    // fio sees wrong data only if it looks while a write is held, so it repeats until it does. A
    // late write can also hit a buffer that the kernel has freed, and crash the guest at any time.
    pair.guests().expecting_stale_reads().expecting_kernel_reports();
    const Step broken = pair.try_on_host("set -e; " + set_relaxed_ordering +
                                         "10:10; for ((pass = 1; ; pass++)); do"
                                         " fio --randseed $pass scripts/verify.fio; done");
    pair.guests().discard();
    EXPECT_FALSE(broken.succeeded());
    EXPECT_TRUE(std::regex_search(broken.client.error, std::regex("verify|io_u error")) ||
                broken.client.ending == Ending::guest_down)
        << broken.transcript;
    expect_counted(broken.client, {"overtakes"});
}

// The completion of a response's SEND overtakes the response, which the kernel then reads.
TEST(Storage, ABrokenRootComplexIsReportedWhereNvmeReadsAResponse) {
    Pair pair;
    pair.on_target("scripts/nvme-target start");
    pair.on_host("scripts/nvme-host connect {server}");
    pair.guests().set_property(client_node, "broken-root-complex", true);

    // A command whose response is misread never ends, so nothing waits for it.
    pair.guests().expecting_stale_reads().expecting_kernel_reports();
    const Step step =
        pair.try_on_host("count=/sys/class/infiniband/rdma_ro0/ports/1/hw_counters/"
                         "rx_send_requests; start=$(<$count);"
                         "dd if=/dev/remote of=/dev/null bs=4k count=8 iflag=direct &>/dev/null &"
                         "until (( $(<$count) > start )); do sleep .1; done; sleep .5");
    pair.guests().discard();
    EXPECT_TRUE(std::ranges::any_of(step.client.findings(), [](const Finding& finding) {
        return finding.load.address_space == 0 &&
               finding.frames.front().function.starts_with("nvme_");
    })) << step.transcript;
}

TEST(StorageWithSoftRoce, NvmeHost) {
    check_nvme(Pair({.rxe = "server"}));
}

TEST(StorageWithSoftRoce, NvmeTarget) {
    check_nvme(Pair({.rxe = "server"}, client_node));
}

} // namespace
} // namespace rdma_ro::test
