// SPDX-License-Identifier: GPL-2.0-or-later
#include "storage.h"

#include "findings.h"

#include <regex>

namespace rdma_ro::test {
namespace {

Step successful(Step step) {
    if (!step.succeeded()) {
        throw std::runtime_error("a step failed\n" + step.transcript);
    }
    return step;
}

} // namespace

uint64_t events(const StepSide& side, const std::string& name) {
    std::smatch match;
    if (!std::regex_search(side.output, match, std::regex(name + "=([0-9]+)"))) {
        throw std::runtime_error("no count of " + name + " in:\n" + side.output);
    }
    return std::stoull(match[1]);
}

void expect_counted(const StepSide& side, std::initializer_list<const char*> counters) {
    for (const char* counter : counters) {
        EXPECT_TRUE(!side.device || side.counter(counter) > 0) << side.name << ": " << counter;
    }
}

Pair::Pair(const Machine& machine, std::string_view target)
    : guests_(two_guests(machine)), target_(target),
      bounces_(machine.kernel_arguments == "swiotlb=force") {}

Step Pair::on_host(const std::string& line) {
    return successful(try_on_host(line));
}

Step Pair::on_target(const std::string& line) {
    return successful(run(line, "true"));
}

Step Pair::transfer(const std::string& event_names, const std::string& command) {
    const Step step =
        on_host("scripts/count-events swiotlb/swiotlb_bounced," + event_names + " " + command);
    for (const char* fault :
         {"guest_errors", "dma_faults", "rx_icrc_errors", "req_cqe_error", "resp_cqe_error"}) {
        EXPECT_EQ(step.outcome.counter(fault), 0U) << fault << "\n" << step.transcript;
    }
    EXPECT_EQ(events(host(step), "swiotlb_bounced") > 0, bounces_);
    expect_steady_pace(step, command);
    return step;
}

void Pair::disconnect(const std::string& script) {
    const Step step = on_host("scripts/count-events rdma_core/cq_drain_complete sh -c '" + script +
                              " disconnect && scripts/await-idle'");
    EXPECT_GT(events(host(step), "cq_drain_complete"), 0U);
    on_target("scripts/await-idle");
}

Step Pair::run(const std::string& target_line, const std::string& host_line) {
    return target_ == server_node ? guests_.run(target_line, host_line)
                                  : guests_.run(host_line, target_line);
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

} // namespace rdma_ro::test
