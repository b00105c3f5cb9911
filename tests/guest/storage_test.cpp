// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel's own users of RDMA: NVMe over Fabrics and NFS.
#include "harness/guests.h"
#include "harness/text.h"

#include <regex>

namespace rdma_ro::test {
namespace {

// What count-events printed.
uint64_t events(const StepSide& side, const std::string& name) {
    std::smatch match;
    if (!std::regex_search(side.output, match, std::regex(name + "=([0-9]+)"))) {
        throw std::runtime_error("no count of " + name + " in:\n" + side.output);
    }
    return std::stoull(match[1]);
}

// Two guests, of which either may be the one that serves.
class Pair {
public:
    explicit Pair(const Machine& machine = {}, const Side& target = server_side)
        : guests_(two_guests(machine)), target_(target),
          bounces_(machine.kernel_arguments == "swiotlb=force") {}

    Guests& guests() { return guests_; }
    std::string address() const { return std::string(target_.ipv4); }
    const StepSide& host(const Step& step) const {
        return target_ == server_side ? step.client : step.server;
    }
    const StepSide& target(const Step& step) const {
        return target_ == server_side ? step.server : step.client;
    }

    Step try_on_host(const std::string& line) { return run("true", line); }
    Step on_host(const std::string& line) { return successful(try_on_host(line)); }
    Step on_target(const std::string& line) { return successful(run(line, "true")); }

    // Moves data on an open connection, and counts these events on the host.
    Step transfer(const std::string& event_names, const std::string& command) {
        const Step step =
            on_host("scripts/count-events swiotlb/swiotlb_bounced," + event_names + " " + command);
        for (const char* fault :
             {"guest_errors", "dma_faults", "rx_icrc_errors", "req_cqe_error", "resp_cqe_error"}) {
            EXPECT_EQ(step.outcome.counter(fault), 0U) << fault << "\n" << step.transcript;
        }
        EXPECT_EQ(events(host(step), "swiotlb_bounced") > 0, bounces_);
        return step;
    }

    void disconnect(const std::string& script) {
        const Step step = on_host("scripts/count-events rdma_core/cq_drain_complete sh -c '" +
                                  script + " disconnect && scripts/await-idle'");
        EXPECT_GT(events(host(step), "cq_drain_complete"), 0U);
        on_target("scripts/await-idle");
    }

private:
    Step run(const std::string& target_line, const std::string& host_line) {
        return target_ == server_side ? guests_.run(target_line, host_line)
                                      : guests_.run(host_line, target_line);
    }

    static Step successful(Step step) {
        if (!step.succeeded()) {
            throw std::runtime_error("a step failed\n" + step.transcript);
        }
        return step;
    }

    Guests& guests_;
    Side target_;
    bool bounces_;
};

// Soft-RoCE has no counters, and reorders nothing.
void expect_counted(const StepSide& side, std::initializer_list<const char*> counters) {
    for (const char* counter : counters) {
        EXPECT_TRUE(!side.device || side.counter(counter) > 0) << side.side.name << ": " << counter;
    }
}

Step fio(Pair& pair, const std::string& section) {
    const Step step = pair.transfer("ib_map_mr_sg,nvme_rdma_inv_rkey_done",
                                    "fio scripts/verify.fio --section " + section);
    // Keys were registered, and the host invalidated none, so the target did.
    EXPECT_GT(events(pair.host(step), "ib_map_mr_sg"), 0U);
    EXPECT_EQ(events(pair.host(step), "nvme_rdma_inv_rkey_done"), 0U);
    expect_counted(pair.host(step), {"rx_write_requests", "overtakes"});
    expect_counted(pair.target(step), {"rx_send_requests", "overtakes"});
    return step;
}

void check_nvme(Pair pair) {
    pair.on_target("scripts/nvme-target start");
    pair.on_host("scripts/nvme-host connect " + pair.address());
    EXPECT_EQ(fio(pair, "in-capsule").outcome.counter("rx_read_requests"), 0U);
    expect_counted(pair.host(fio(pair, "mixed")), {"rx_read_requests"});
    pair.disconnect("scripts/nvme-host");
    pair.on_target("scripts/nvme-target stop");
}

void check_nfs(Pair pair) {
    pair.on_target("scripts/nfs-server start");
    pair.on_host("scripts/nfs-client connect " + pair.address());
    const Step written = pair.transfer("rpcrdma/xprtrdma_mr_reminv", "scripts/nfs-client write");
    EXPECT_GT(events(written.client, "xprtrdma_mr_reminv"), 0U);
    expect_counted(written.client, {"rx_read_requests"});
    expect_counted(written.server, {"overtakes"});
    pair.disconnect("scripts/nfs-client");

    pair.on_host("scripts/nfs-client connect " + pair.address());
    const Step read = pair.transfer("rpcrdma/xprtrdma_mr_localinv", "scripts/nfs-client verify");
    EXPECT_GT(events(read.client, "xprtrdma_mr_localinv"), 0U);
    EXPECT_GT(read.client.counter("rx_roce_bytes"), 9U << 20) << "the files came from a cache";
    expect_counted(read.client, {"rx_write_requests", "overtakes"});
    pair.disconnect("scripts/nfs-client");
    pair.on_target("scripts/nfs-server stop");
}

TEST(Storage, Nvme) {
    check_nvme(Pair());
}

TEST(Storage, NvmeWithASharedReceiveQueue) {
    Pair pair;
    pair.on_target(
        "modprobe -r nvmet-rdma; modprobe nvmet-rdma use_srq=1 && scripts/nvme-target start");
    pair.on_host("scripts/nvme-host connect {server}");
    EXPECT_TRUE(contains(pair.on_target("rdma resource show srq").server.output, "nvmet_rdma"));
    fio(pair, "in-capsule");
    pair.disconnect("scripts/nvme-host");
    pair.on_target("scripts/nvme-target stop && modprobe -r nvmet-rdma");
}

// The driver has to say by itself that the last receive is gone, or the target waits for a minute.
// The host is on the same adapter, since one elsewhere would wait as long for the dead target.
TEST(Storage, ASharedReceiveQueueDrainsOnADeadAdapter) {
    Pair pair;
    pair.on_target("modprobe -r nvmet-rdma; modprobe nvmet-rdma use_srq=1 &&"
                   "scripts/nvme-target start && scripts/nvme-host connect {server}");
    pair.guests().set_property(server_side, "dead", true);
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

TEST(Storage, ABrokenRootComplexBreaksNvmeUntilRelaxedOrderingIsOff) {
    const std::string set_relaxed_ordering = "setpci -d 1af4:10f0 CAP_EXP+8.w=";
    Pair pair;
    pair.on_target("scripts/nvme-target start");
    pair.on_host("scripts/nvme-host connect {server}");
    pair.guests().expecting_stale_reads().set_property(client_side, "broken-root-complex", true);
    const Step broken = pair.try_on_host("fio scripts/verify.fio");
    EXPECT_FALSE(broken.succeeded());
    EXPECT_TRUE(std::regex_search(broken.client.error, std::regex("verify|io_u error")))
        << broken.transcript;
    expect_counted(broken.client, {"overtakes"});
    pair.on_host("scripts/nvme-host disconnect && scripts/await-idle");

    pair.on_target("scripts/nvme-target stop && scripts/nvme-target start");
    pair.on_host(set_relaxed_ordering + "0:10 && scripts/nvme-host connect {server}");
    const Step cured = pair.transfer("ib_map_mr_sg", "fio scripts/verify.fio");
    EXPECT_EQ(cured.client.counter("relaxed_tlps"), 0U);
    expect_counted(cured.client, {"rx_write_requests", "held_writes"});
    pair.disconnect("scripts/nvme-host");

    pair.guests().set_property(client_side, "broken-root-complex", false);
    pair.on_host(set_relaxed_ordering + "10:10");
    pair.on_target("scripts/nvme-target stop");
}

TEST(Storage, NvmeHostOfSoftRoce) {
    check_nvme(Pair({.rxe = "server"}));
}

TEST(Storage, NvmeTargetOfSoftRoce) {
    check_nvme(Pair({.rxe = "server"}, client_side));
}

TEST(Iommu, Nvme) {
    check_nvme(Pair({.iommu = true}));
}

TEST(Iommu, ReportsDmaToAnAddressThatIsNotMapped) {
    const Step step = Pair({.iommu = true})
                          .on_host("cat /sys/class/infiniband/*/device/iommu_group/type &&"
                                   "scripts/stray-dma && scripts/port-up && dmesg");
    EXPECT_TRUE(step.client.output.starts_with("DMA\n")) << "the IOMMU is not strict";
    const std::regex fault(R"(Request device \[(0000:)?01:00\.0\] fault addr 0x100000 )");
    EXPECT_TRUE(std::regex_search(step.client.output, fault)) << step.transcript;
    EXPECT_EQ(step.client.counter("dma_faults"), 1U);
}

// Soft-RoCE or not at the server, and the loss.
class BadLink : public testing::TestWithParam<std::tuple<std::string, double>> {
protected:
    static Machine machine() { return {.rxe = std::get<0>(GetParam())}; }

    void SetUp() override { spoil(std::get<1>(GetParam()), 0.02); }
    void TearDown() override { spoil(0, 0); }

    static void expect_all_faults(const Step& step) {
        EXPECT_TRUE(step.succeeded());
        for (const char* counter :
             {"link_lost", "link_duplicated", "link_reordered", "link_corrupted"}) {
            EXPECT_GT(step.outcome.counter(counter), 0U) << counter;
        }
    }

private:
    static void spoil(double loss, double others) {
        for (const Side& side : {server_side, client_side}) {
            if (machine().has_device(side)) {
                two_guests(machine()).set_property(side, "link-loss", loss);
                for (const char* name : {"link-duplicate", "link-reorder", "link-corrupt"}) {
                    two_guests(machine()).set_property(side, name, others);
                }
            }
        }
    }
};

TEST_P(BadLink, RpingLosesNothing) {
    const std::string options = " -V -C 20 -S 65000";
    expect_all_faults(
        two_guests(machine()).run("rping -s" + options, "rping -c -a {server}" + options));
}

TEST_P(BadLink, NvmeLosesNothing) {
    Pair pair(machine());
    pair.on_target("scripts/nvme-target start");
    pair.on_host("scripts/nvme-host connect {server}");
    expect_all_faults(
        pair.on_host("sed s/size=8m/size=1m/ scripts/verify.fio | fio --section mixed -"));
    pair.on_host("scripts/nvme-host disconnect");
    pair.on_target("scripts/nvme-target stop");
}

INSTANTIATE_TEST_SUITE_P(Link, BadLink,
                         testing::Combine(testing::Values("server", ""),
                                          testing::Values(0.01, 0.05)));

// Linux's NVMe target and NFS server omit DMA syncs, and corrupt data if they bounce (see
// docs/limits.md). On Soft-RoCE they map nothing.
const Machine bouncing_client{.rxe = "server", .kernel_arguments = "swiotlb=force"};

TEST(Storage, NvmeThroughBounceBuffers) {
    check_nvme(Pair(bouncing_client));
}

TEST(Storage, NfsThroughBounceBuffers) {
    check_nfs(Pair(bouncing_client));
}

TEST(Storage, BounceBuffersAreRefusedToUserSpace) {
    Guests& guests = two_guests(bouncing_client);
    guests.share(guest_program("data-in-order"));
    const Step step = guests.run("true", "! ./data-in-order && dmesg");
    ASSERT_TRUE(step.succeeded());
    EXPECT_TRUE(contains(step.client.error, "ibv_create_cq: Operation not supported"));
    EXPECT_TRUE(contains(step.client.output, "verbs cannot work through bounce buffers"));
}

} // namespace
} // namespace rdma_ro::test
