// SPDX-License-Identifier: GPL-2.0-or-later
#include "sim/cpu.h"

#include <stdexcept>

namespace rdma_ro::sim {
namespace {

constexpr uint64_t kernel_half = uint64_t{0xffff'8000} << 32;
constexpr unsigned empty_polls_per_idle = 16;

} // namespace

Cpu Cpu::in(Mode mode) const {
    Cpu same = *this;
    same.mode_ = mode;
    return same;
}

Cpu Cpu::after_fault() const {
    Cpu same = *this;
    same.has_faulted_ = true;
    return same;
}

// In a system call the caller is the program's line, and it is not on top of the stack.
void Cpu::jump_to(const Code& code) {
    site_ = {.address_space = mode_ == Mode::kernel ? 0 : process_,
             .pc = guest.address_of(code.name) | (mode_ == Mode::user ? 0 : kernel_half)};
    (mode_ == Mode::system_call ? site_.context : site_.caller) = guest.address_of(code.caller);
}

std::optional<detect::Snapshot> Cpu::user_snapshot() const {
    return mode_ == Mode::system_call ? std::optional(detect::Snapshot{.pc = site_.context})
                                      : std::nullopt;
}

// A process maps each page at its bus address.
Data Cpu::read(const Code& code, const Pages& pages, size_t offset, size_t size, size_t step) {
    jump_to(code);
    Data data(size);
    for (size_t done = 0; done < size;) {
        const uint64_t address = pages.bus_address(offset + done);
        const size_t part =
            std::min({size - done, step - done % step, page_size - address % page_size});
        guest.load(address, address | (mode_ == Mode::kernel ? kernel_half : 0),
                   Buffer(data).subspan(done, part), *this);
        done += part;
    }
    return data;
}

uint64_t Cpu::load(const Code& code, const Pages& pages, size_t offset, size_t size) {
    uint64_t value = 0;
    std::ranges::copy(read(code, pages, offset, size), buffer_of(value).begin());
    return value;
}

void Cpu::poll(const Code& code, const Pages& pages, size_t offset, uint64_t value, size_t size) {
    if (!spin([&] { return load(code, pages, offset, size) == value; })) {
        throw std::runtime_error("'" + code.name + "' polls for ever");
    }
}

bool Cpu::spin(const std::function<bool()>& done, Time limit) {
    const Time end = guest.network.now() + limit;
    while (!done()) {
        if (guest.network.now() >= end) {
            return false;
        }
        work(turn);
    }
    return true;
}

void Cpu::sleep(Time duration) {
    halt();
    work(duration);
}

void Cpu::post(Qp& qp, const std::vector<Work>& list) {
    guest.note_post(*qp.node, thread());
    qp.post_all(list);
}

std::optional<rdma_ro_cqe> Cpu::poll(Cq& cq) {
    const size_t entry = cq.ring.offset(cq.ring.index);
    if (load("peek_cqe", cq.ring, entry + offsetof(rdma_ro_cqe, mark), 4) ==
        RDMA_RO_MARK(cq.ring.index)) {
        read("parse_cqe", cq.ring, entry, offsetof(rdma_ro_cqe, reserved));
        empty_polls_ = 0;
        return cq.poll();
    }
    if (++empty_polls_ % empty_polls_per_idle == 0) {
        cq.node->serve({.kind = RDMA_RO_DEMAND_WAIT, .thread = thread()});
        cq.node->ring(RDMA_RO_DB_IDLE, 0, 0);
    }
    return std::nullopt;
}

rdma_ro_cqe Cpu::wait(Cq& cq) {
    std::optional<rdma_ro_cqe> cqe;
    if (!spin([&] { return (cqe = poll(cq)).has_value(); })) {
        throw std::runtime_error("no completion");
    }
    return *cqe;
}

} // namespace rdma_ro::sim
