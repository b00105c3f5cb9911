// SPDX-License-Identifier: GPL-2.0-or-later
// What a process with no privileges cannot reach. The kernel isolates verbs contexts from each
// other, so a second context stands for another process. $DMA_KEY is the kernel's local_dma_lkey.
#include "suite.h"

#include "abi/registers.h"

#include <fstream>
#include <sys/mman.h>

using namespace verbs;

namespace {

struct Neighbour {
    Device device;
    Domain domain{device};
    Region region{domain, 64};
    Loop loop{domain};
};

ibv_wc_status try_write(const Domain& domain, ibv_sge from, Remote to) {
    CompletionQueue queue(domain.device());
    QueuePair writer(domain, queue.get(), queue.get()), owner(domain, queue.get(), queue.get());
    writer.connect(owner.local());
    owner.connect(writer.local());
    writer.post({.opcode = IBV_WR_RDMA_WRITE, .local = {from}, .remote = to});
    return queue.wait_for_any().status;
}

void expect_unusable(const Domain& domain, ibv_sge theirs) {
    const Region own(domain, 64);
    expect_equal("with its own key", try_write(domain, own.whole(), own.remote()), IBV_WC_SUCCESS);
    expect_equal("as a source", try_write(domain, theirs, own.remote()), IBV_WC_LOC_PROT_ERR);
    expect_equal("as a target", try_write(domain, own.whole(), {theirs.addr, theirs.lkey}),
                 IBV_WC_REM_ACCESS_ERR);
}

void neighbours_key(const Domain& domain) {
    const Neighbour neighbour;
    expect_unusable(domain, neighbour.region.whole());
}

void dma_key(const Domain& domain) {
    const char* text = getenv("DMA_KEY");
    if (text == nullptr) {
        fail("DMA_KEY is not set");
    }
    const auto key = static_cast<uint32_t>(std::stoul(text, nullptr, 0));
    expect_unusable(domain, {0x100000, 64, key});
}

// The doorbell page of this process. Call it before a second context is opened.
volatile uint64_t* own_doorbells() {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        if (line.find("/uverbs") != std::string::npos) {
            return reinterpret_cast<volatile uint64_t*>(std::stoull(line, nullptr, 16));
        }
    }
    fail("no doorbell page is mapped");
}

// A doorbell for an empty send queue makes the adapter fetch an invalid WQE, which moves that queue
// pair to the error state. So the state shows whether the adapter obeyed the doorbell.
void doorbells(const Domain& domain) {
    volatile uint64_t* const page = own_doorbells();
    Neighbour neighbour;
    Loop own(domain);
    const auto state_after_ring = [&](const Loop& loop) {
        page[RDMA_RO_DB_SEND / 8] = RDMA_RO_DOORBELL(loop.qp.local().number, 1);
        ibv_qp_attr attributes{};
        ibv_qp_init_attr unused{};
        check(ibv_query_qp(loop.qp.get(), &attributes, IBV_QP_STATE, &unused), "ibv_query_qp");
        return attributes.qp_state;
    };
    expect_equal("its own state", state_after_ring(own), IBV_QPS_ERR);
    expect_equal("the neighbour's", state_after_ring(neighbour.loop), IBV_QPS_RTS);
    page[RDMA_RO_DB_COMMAND / 8] = 1;
}

void doorbell_pages(const Domain& domain) {
    const Neighbour neighbour;
    unsigned mapped = 0;
    for (off_t page = 0; page < RDMA_RO_DOORBELL_PAGES; ++page) {
        mapped += mmap(nullptr, RDMA_RO_PAGE_SIZE, PROT_WRITE, MAP_SHARED,
                       domain.device().get()->cmd_fd, page * RDMA_RO_PAGE_SIZE) != MAP_FAILED;
    }
    expect_equal("the number of pages that can be mapped", mapped, 1);
}

void neighbours_address_handle(const Domain& domain) {
    const Neighbour neighbour;
    const auto try_send = [&](const Domain& owner) {
        const ibv_gid_entry gid = owner.device().gid(Ip::v4);
        ibv_ah_attr path{.grh = {.dgid = gid.gid,
                                 .sgid_index = static_cast<uint8_t>(gid.gid_index),
                                 .hop_limit = 1},
                         .is_global = 1,
                         .port_num = Device::port_number};
        const Handle<ibv_ah, ibv_destroy_ah> handle(ibv_create_ah(owner.get(), &path),
                                                    "ibv_create_ah");
        Loop loop(domain, {.type = IBV_QPT_UD});
        ibv_send_wr request{.opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED},
            *refused = nullptr;
        request.wr.ud = {handle.get(), loop.qp.local().number, 0};
        check(ibv_post_send(loop.qp.get(), &request, &refused), "ibv_post_send");
        return loop.sends.wait_for_any().status;
    };
    expect_equal("with its own", try_send(domain), IBV_WC_SUCCESS);
    expect_equal("with the neighbour's", try_send(neighbour.domain), IBV_WC_LOC_QP_OP_ERR);
}

} // namespace

int main() {
    return run_suite({
        {"a neighbour's doorbells", doorbells},
        {"a neighbour's key", neighbours_key},
        {"the kernel's DMA key", dma_key},
        {"a neighbour's address handle", neighbours_address_handle},
        {"other doorbell pages", doorbell_pages},
    });
}
