// SPDX-License-Identifier: GPL-2.0-or-later
#include "mappings.h"

#include "common/channel.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <atomic>

namespace rdma_ro {
namespace {

constexpr size_t page_size = 4096;
constexpr size_t ring_size = 64 * page_size;
constexpr size_t max_processes = 8192;
constexpr size_t max_bytes_per_process = 256 << 10;

struct MmapEvent {
    perf_event_header header;
    uint32_t pid, tid;
    uint64_t address, length, file_offset;
};

} // namespace

Mappings::Mappings() {
    perf_event_attr attributes{
        .type = PERF_TYPE_SOFTWARE, .size = sizeof attributes, .config = PERF_COUNT_SW_DUMMY};
    attributes.mmap = 1;
    for (int cpu = 0; cpu < get_nprocs(); cpu++) {
        Fd event(checked(static_cast<int>(syscall(SYS_perf_event_open, &attributes, -1, cpu, -1,
                                                  PERF_FLAG_FD_CLOEXEC)),
                         "perf_event_open"));
        void* memory = mmap(nullptr, page_size + ring_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                            event.get(), 0);
        checked(memory == MAP_FAILED ? -1 : 0, "mapping a ring of perf events");
        Ring& ring = rings_.emplace_back(std::move(event), memory);
        // It becomes readable when it is half full.
        ring.watch = Watch::fd(ring.event.get(), G_IO_IN, [this, &ring] { drain(ring); });
    }
}

void Mappings::drain(const Ring& ring) {
    auto* control = static_cast<perf_event_mmap_page*>(ring.memory);
    const std::string_view data(static_cast<const char*>(ring.memory) + page_size, ring_size);
    const uint64_t head = std::atomic_ref(control->data_head).load(std::memory_order_acquire);
    const size_t size = head - control->data_tail;
    std::string events(data.substr(control->data_tail % ring_size, size));
    events += data.substr(0, size - events.size());
    std::atomic_ref(control->data_tail).store(head, std::memory_order_release);

    for (std::string_view rest = events; !rest.empty();) {
        const auto header = decode<perf_event_header>(rest.substr(0, sizeof(perf_event_header)));
        if (header.type == PERF_RECORD_MMAP) {
            add(rest.substr(0, header.size));
        }
        rest.remove_prefix(header.size);
    }
}

// A child that only forks gets no entry. It has the same code at the same addresses as its parent.
void Mappings::add(std::string_view event) {
    const auto mapping = decode<MmapEvent>(event.substr(0, sizeof(MmapEvent)));
    const std::string path = event.substr(sizeof mapping).data();
    // The process is nearly always one of the newest, so search from the end.
    auto process =
        std::ranges::find(processes_.rbegin(), processes_.rend(), mapping.pid, &Process::pid);
    if (process == processes_.rend()) {
        if (processes_.size() == max_processes) {
            const auto older_half = processes_.begin() + max_processes / 2;
            const auto plain =
                std::ranges::find(processes_.begin(), older_half, false, &Process::uses_verbs);
            processes_.erase(plain != older_half ? plain : processes_.begin());
        }
        processes_.push_back({mapping.pid});
        process = processes_.rbegin();
    }
    if (path.starts_with('/') && !path.starts_with("//") &&
        process->records.size() < max_bytes_per_process) {
        process->uses_verbs |= path.find("libibverbs") != std::string::npos;
        process->records += encode(
            MappingRecord{mapping.pid, mapping.address, mapping.length, mapping.file_offset});
        process->records += path + '\0';
    }
}

std::string Mappings::encoded() {
    for (const Ring& ring : rings_) {
        drain(ring);
    }
    std::string records;
    for (const Process& process : processes_) {
        records += process.records;
    }
    return records;
}

} // namespace rdma_ro
