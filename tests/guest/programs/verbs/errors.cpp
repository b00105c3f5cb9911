// SPDX-License-Identifier: GPL-2.0-or-later
// Requests that must fail: with the right status, flushing what follows, and writing nothing.
#include "cases.h"

#include <algorithm>

using namespace verbs;

namespace {

constexpr size_t word = 8;
// The last aligned word of each region reaches past its end.
constexpr size_t region_size = 4096 - word / 2;
constexpr unsigned unsignaled = 0;

enum class Flaw { none, key, range, domain, rights, alignment };

// Eight bytes of one side's memory, by their local and their remote name.
struct Place {
    ibv_sge local;
    Remote remote;
};

// Each side's memory has a value of its own throughout.
class Memory {
public:
    explicit Memory(const Role& role)
        : value_(role.is_requester ? 1 : 2), other_domain_(role.side.device),
          usable_(role.side.domain, region_size), foreign_(other_domain_, region_size),
          read_only_(role.side.domain, region_size, 0) {
        for (const Region* region : {&usable_, &foreign_, &read_only_}) {
            std::ranges::fill(region->bytes(), value_);
        }
    }

    Place place(Flaw flaw) const;
    void verify_unchanged() const;

private:
    uint8_t value_;
    Domain other_domain_;
    Region usable_;
    Region foreign_;
    Region read_only_;
};

Place place_in(const Region& region, size_t offset, uint32_t key_error = 0) {
    Place place{region.part(offset, word), region.remote() + offset};
    place.local.lkey ^= key_error;
    place.remote.key ^= key_error;
    return place;
}

Place Memory::place(Flaw flaw) const {
    switch (flaw) {
    case Flaw::key:
        return place_in(usable_, 0, 1);
    case Flaw::range:
        return place_in(usable_, region_size / word * word);
    case Flaw::domain:
        return place_in(foreign_, 0);
    case Flaw::rights:
        return place_in(read_only_, 0);
    case Flaw::alignment:
        return place_in(usable_, word / 2);
    default:
        return place_in(usable_, 0);
    }
}

void Memory::verify_unchanged() const {
    for (const Region* region : {&usable_, &foreign_, &read_only_}) {
        if (std::ranges::count(region->bytes(), value_) != region_size) {
            fail("a request that failed has changed memory");
        }
    }
}

bool is_soft_roce(ibv_context* context) {
    ibv_device_attr device{};
    check(ibv_query_device(context, &device), "ibv_query_device");
    return device.vendor_id == 0xffffff;
}

// Soft-RoCE in Linux 6.12 flushes a request whose data it cannot gather, and so loses its status.
bool is_lost_status(const CompletionQueue& queue, ibv_wc_status actual, ibv_wc_status expected) {
    return actual == IBV_WC_WR_FLUSH_ERR && expected == IBV_WC_LOC_PROT_ERR &&
           is_soft_roce(queue.get()->context);
}

void expect_completion(CompletionQueue& queue, uint64_t id, ibv_wc_status status) {
    const ibv_wc completion = queue.wait_for_any();
    if (completion.status != status && !is_lost_status(queue, completion.status, status)) {
        fail("the status is \"{}\", not \"{}\"", ibv_wc_status_str(completion.status),
             ibv_wc_status_str(status));
    }
    expect_equal("the completion's id", completion.wr_id, id);
}

// A failure is reported even if the request did not ask for a completion.
void expect_failure(Connection& link, Request request, ibv_wc_status status) {
    request.flags = unsignaled;
    request.id = 1;
    link.qp.post_receive({}, 2);
    link.qp.post(request);
    link.qp.post({.opcode = IBV_WR_SEND, .flags = unsignaled, .id = 3});
    expect_completion(link.sends, 1, status);
    expect_completion(link.sends, 3, IBV_WC_WR_FLUSH_ERR);
    expect_completion(link.receives, 2, IBV_WC_WR_FLUSH_ERR);
}

struct Mistake {
    const char* name;
    std::vector<ibv_wr_opcode> opcodes;
    Flaw local;
    Flaw remote; // of the receive's buffer, for a SEND
    ibv_wc_status status;
};

constexpr auto send = IBV_WR_SEND;
constexpr auto write = IBV_WR_RDMA_WRITE;
constexpr auto read = IBV_WR_RDMA_READ;
constexpr auto add = IBV_WR_ATOMIC_FETCH_AND_ADD;
using enum Flaw;

const Mistake mistakes[] = {
    {"bad local key", {send, write, read}, key, none, IBV_WC_LOC_PROT_ERR},
    {"bad local range", {send, write, read}, range, none, IBV_WC_LOC_PROT_ERR},
    {"local key of another domain", {send, write, read}, domain, none, IBV_WC_LOC_PROT_ERR},
    {"no local write access", {read}, rights, none, IBV_WC_LOC_PROT_ERR},
    {"bad remote key", {write, read, add}, none, key, IBV_WC_REM_ACCESS_ERR},
    {"bad remote range", {write, read, add}, none, range, IBV_WC_REM_ACCESS_ERR},
    {"remote key of another domain", {write, read, add}, none, domain, IBV_WC_REM_ACCESS_ERR},
    {"no remote access", {write, read, add}, none, rights, IBV_WC_REM_ACCESS_ERR},
    {"misaligned", {add}, none, alignment, IBV_WC_REM_INV_REQ_ERR},
    {"bad key in the receive", {send}, none, key, IBV_WC_REM_OP_ERR},
};

void check_mistake(const Role& role, const Memory& memory, const Mistake& mistake,
                   ibv_wr_opcode opcode) {
    Connection link(role.side);
    const Place place = memory.place(role.is_requester ? mistake.local : mistake.remote);
    if (!role.is_requester) {
        link.qp.post_receive({place.local});
    }
    const Remote target = role.side.peer.exchange(place.remote);
    const Request request{
        .opcode = opcode, .local = {place.local}, .remote = target, .compare_add = 1};
    if (role.is_requester && mistake.remote == alignment && is_soft_roce(role.side.device.get())) {
        expect_refusal("the request", EINVAL, [&] { link.qp.post(request); });
    } else if (role.is_requester) {
        expect_failure(link, request, mistake.status);
    }
    role.side.peer.barrier();
}

// Soft-RoCE takes this for a malformed receive, and so gives both sides another status.
void check_short_receive(const Role& role, const Memory& memory) {
    const Region buffer(role.side.domain, word);
    Connection link(role.side);
    const bool on_soft_roce = is_soft_roce(role.side.device.get());
    const bool to_soft_roce = role.side.peer.exchange(on_soft_roce);
    if (role.is_requester) {
        expect_failure(link, {.opcode = send, .local = {memory.place(none).local}},
                       to_soft_roce ? IBV_WC_REM_OP_ERR : IBV_WC_REM_INV_REQ_ERR);
    } else {
        link.qp.post_receive({buffer.part(0, word - 1)}, 1);
        expect_completion(link.receives, 1,
                          on_soft_roce ? IBV_WC_LOC_QP_OP_ERR : IBV_WC_LOC_LEN_ERR);
        expect_equal("the byte after the buffer", buffer.bytes().back(), 0);
    }
    role.side.peer.barrier();
}

void check_no_receive(const Role& role, const Memory& memory) {
    Connection link(role.side, {.rnr_retries = 2});
    if (role.is_requester) {
        expect_failure(link, {.opcode = send, .local = {memory.place(none).local}},
                       IBV_WC_RNR_RETRY_EXC_ERR);
    }
    role.side.peer.barrier();
}

void check_silent_responder(const Role& role, const Memory& memory) {
    Connection link(role.side, {.timeout = 10, .retries = 2});
    if (!role.is_requester) {
        link.qp.move_to(IBV_QPS_RESET);
    }
    const Place place = memory.place(none);
    const Remote target = role.side.peer.exchange(place.remote);
    if (role.is_requester) {
        expect_failure(link, {.opcode = write, .local = {place.local}, .remote = target},
                       IBV_WC_RETRY_EXC_ERR);
    }
    role.side.peer.barrier();
}

// The sends wait, because the responder has no receive for them.
void check_move_to_error(const Role& role, const Memory& memory) {
    constexpr uint64_t count = 5;
    Connection link(role.side);
    if (role.is_requester) {
        const ibv_sge buffer = memory.place(none).local;
        for (uint64_t id = 0; id < count; ++id) {
            link.qp.post({.opcode = send, .local = {buffer}, .id = id});
            link.qp.post_receive({buffer}, id);
        }
        link.qp.move_to(IBV_QPS_ERR);
        for (uint64_t id = 0; id < count; ++id) {
            expect_completion(link.sends, id, IBV_WC_WR_FLUSH_ERR);
            expect_completion(link.receives, id, IBV_WC_WR_FLUSH_ERR);
        }
    }
    role.side.peer.barrier();
}

struct Scenario {
    const char* name;
    void (*check)(const Role&, const Memory&);
};

constexpr Scenario scenarios[] = {
    {"a receive that is too short", check_short_receive},
    {"no receive", check_no_receive},
    {"a silent responder", check_silent_responder},
    {"a move to the error state", check_move_to_error},
};

} // namespace

size_t check_errors(const Role& role) {
    const Memory memory(role);
    size_t count = 0;
    const auto check_case = [&](const std::string& name, auto check) {
        in_case(check, "{}", name);
        // The case has destroyed its queue pair, so no write can still be on its way.
        in_case([&] { memory.verify_unchanged(); }, "{}", name);
        ++count;
    };
    for (const Mistake& mistake : mistakes) {
        for (const ibv_wr_opcode opcode : mistake.opcodes) {
            check_case(fmt::format("{}, {}", ibv_wr_opcode_str(opcode), mistake.name),
                       [&] { check_mistake(role, memory, mistake, opcode); });
        }
    }
    for (const Scenario& scenario : scenarios) {
        check_case(scenario.name, [&] { scenario.check(role, memory); });
    }
    return count;
}
