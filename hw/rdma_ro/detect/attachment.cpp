// SPDX-License-Identifier: GPL-2.0-or-later
#include "detect/attachment.h"

#include <mutex>

namespace rdma_ro::detect {

Attachment::~Attachment() {
    const std::lock_guard lock(machine_);
    detector_.unplugged(writer_);
}

void Attachment::steal_time_is(Time total) {
    const std::lock_guard lock(machine_);
    writer_.steal_time = total;
}

void Attachment::issued(const Write& write) {
    if (write.serial > last_held_) {
        const std::lock_guard lock(machine_);
        writer_.add(write, now_);
    }
}

void Attachment::holding(const Write& write, Bytes bytes, Time due) {
    last_held_ = write.serial;
    const std::optional<uint64_t> address =
        write.kind == Write::Kind::interrupt ? std::nullopt : translate_(write.address);
    const std::lock_guard lock(machine_);
    writer_.add(write, now_);
    if (address) {
        detector_.holding(writer_, write, *address, bytes, due);
    }
}

// The lock is kept until landed(). Otherwise a load could come after the detector has marked the
// write as landed, and before its bytes are in memory.
void Attachment::landing(const Write& write, Bytes bytes, bool early) {
    // An overtaker that was never held, such as a relaxed atomic. Even its first load must be seen.
    if (early && write.serial > last_held_ && !write.is_background() && !bytes.empty()) {
        holding(write, bytes, never);
        machine_.await_watches();
    }
    machine_.lock();
    detector_.landing(writer_, write, early, now_);
}

void Attachment::landed(const Write& /*write*/, bool /*overtook*/) {
    machine_.unlock();
}

void Attachment::landed_before(uint64_t serial) {
    const std::lock_guard lock(machine_);
    detector_.landed_before(writer_, serial);
}

void Attachment::lost(const Write& /*write*/) {
    const std::lock_guard lock(machine_);
    detector_.lost_all(writer_);
}

void Attachment::executed(const rdma_ro_command& command, rdma_ro_result result) {
    if (command.opcode == RDMA_RO_CMD_DESTROY_QP && result == RDMA_RO_OK) {
        const std::lock_guard lock(machine_);
        detector_.queue_pair_destroyed(writer_, command.object);
    }
}

void Attachment::note_word() {
    const std::lock_guard lock(machine_);
    writer_.word_before = writer_.next_serial;
}

std::string Attachment::report() {
    const std::lock_guard lock(machine_);
    return detector_.report(writer_);
}

void Attachment::interrupt_reads() {
    const std::lock_guard lock(machine_);
    detector_.interrupt_reads();
}

void Attachment::forget() {
    const std::lock_guard lock(machine_);
    detector_.forget();
    writer_.forget_history();
}

} // namespace rdma_ro::detect
