// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "sim/guest.h"
#include "sim/verbs.h"

namespace rdma_ro::sim {

// Names a load instruction. A report gives the name back.
struct Code {
    Code(const char* instruction) : name(instruction) {}
    Code(std::string instruction, std::string called_by = "")
        : name(std::move(instruction)), caller(std::move(called_by)) {}

    std::string name;
    std::string caller; // for a leaf function, such as memcpy
};

// One thread of a guest, which the test scripts. Loads take no time, and the network runs only
// while some thread waits. The detector sees no stores, so Pages::write() serves for them.
class Cpu : private detect::Cpu {
public:
    enum class Mode : uint8_t {
        user,
        system_call, // the kernel loads from the process's address, as in write(2)
        kernel,      // it loads from an address of its own, as in fork or in a driver
    };

    static constexpr Time turn = 10 * microsecond;

    explicit Cpu(Guest& owner, uint32_t process = 1, uint32_t thread = 1)
        : guest(owner), process_(process), thread_(thread) {}

    // The same thread, in another mode.
    Cpu in(Mode mode) const;
    // The same thread, just after a fault, when it runs an instruction for the second time.
    Cpu after_fault() const;

    // Loads `step` bytes at a time, all at one instruction.
    Data read(const Code& code, const Pages& pages, size_t offset, size_t size, size_t step = 8);
    // One load, of up to 8 bytes.
    uint64_t load(const Code& code, const Pages& pages, size_t offset, size_t size = 8);
    // Loads until it gets this value. Throws if it never does.
    void poll(const Code& code, const Pages& pages, size_t offset, uint64_t value, size_t size = 8);

    // Tries once a turn. False if the time is up first.
    bool spin(const std::function<bool()>& done, Time limit = 2000 * millisecond);
    void work(Time duration) { guest.network.run_for(duration); }
    void halt() { guest.halt(thread()); }
    void sleep(Time duration);

    void post(Qp& qp, const std::vector<Work>& list);
    // As the provider does: it looks at the mark, and rings the idle doorbell now and then.
    std::optional<rdma_ro_cqe> poll(Cq& cq);
    // Throws if no completion comes.
    rdma_ro_cqe wait(Cq& cq);

    uint64_t thread() const override { return uint64_t{process_} << 32 | thread_; }

    Guest& guest;

private:
    detect::Site site() const override { return site_; }
    bool has_faulted() const override { return has_faulted_; }
    detect::Snapshot snapshot() const override { return {.pc = site_.pc}; }
    std::optional<detect::Snapshot> user_snapshot() const override;

    void jump_to(const Code& code);

    uint32_t process_;
    uint32_t thread_;
    Mode mode_ = Mode::user;
    bool has_faulted_ = false;
    detect::Site site_;
    unsigned empty_polls_ = 0;
};

} // namespace rdma_ro::sim
