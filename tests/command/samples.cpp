// SPDX-License-Identifier: GPL-2.0-or-later
#include "samples.h"

#include "abi/queues.h"

namespace rdma_ro::test {

Request parse(Words arguments) {
    arguments.insert(arguments.begin(), "rdma-ro");
    return std::get<Request>(
        parse_request(static_cast<int>(arguments.size()), c_array(arguments).data()));
}

std::string refusal_of(const Words& arguments) {
    try {
        parse(arguments);
    } catch (const UsageError& error) {
        return error.what();
    }
    return "not refused";
}

GuestOutcome exited(std::string_view name, int status) {
    DeviceState device{.profile = "relaxed", .seed = 1};
    for (const char* counter :
         {"program_overtakes", "held_writes", "relaxed_tlps", "strict_tlps", "tx_roce_packets",
          "rx_roce_packets", "link_lost", "link_duplicated", "link_reordered", "link_corrupted",
          "link_stalled", "link_marked", "link_queue_drops", "np_cnp_sent", "rp_cnp_handled"}) {
        device.counters[counter] = 0;
    }
    return {.name = std::string(name),
            .ending = Ending::exited,
            .exit_status = status,
            .device = device};
}

GuestOutcome stopped(std::string_view name, int status) {
    GuestOutcome guest = exited(name, status);
    guest.ending = Ending::stopped;
    return guest;
}

Finding stale_read() {
    const WriteRecord head{.operation = "write",
                           .serial = 7,
                           .relaxed = true,
                           .length = 960,
                           .address = 0x1000,
                           .qpn = 2,
                           .message = 1,
                           .key = 0x202,
                           .access = RDMA_RO_ACCESS_REMOTE_WRITE | RDMA_RO_ACCESS_RELAXED,
                           .issued = 1000};
    WriteRecord tail = head;
    tail.serial = 8;
    tail.address = 0x13c0;
    tail.length = 64;
    tail.landed = 2000;
    return {.kind = "held",
            .told_by = "overtaker",
            .count = 1,
            .seed = 1,
            .time = 3000,
            .load = {.address_space = 1, .address = 0x1000, .loaded = "00", .expected = "01"},
            .write = head,
            .overtaker = tail,
            .timeline = {head, tail},
            .frames = {{.function = "memcpy", .object = "/usr/lib/libc.so.6", .offset = 0x10},
                       {"consume", "app.c", 28, "/app", 0x20},
                       {"main", "app.c", 57, "/app", 0x30},
                       {.function = "_start", .object = "/app", .offset = 0x40}}};
}

Finding doubtful_read(int line) {
    Finding doubt = stale_read();
    doubt.doubt = "read-again";
    doubt.frames[1].line = line;
    return doubt;
}

GuestOutcome with_finding(GuestOutcome guest, const Finding& finding) {
    DeviceState& device = guest.device.value();
    (finding.doubt.empty() ? device.findings : device.doubts).push_back(finding);
    return guest;
}

GuestOutcome with_tally(GuestOutcome guest, const Tally& tally) {
    guest.device.value().tally = tally;
    return with_counter(guest, "rx_roce_packets", 1);
}

GuestOutcome with_counter(GuestOutcome guest, const std::string& name, uint64_t value) {
    guest.device.value().counters.at(name) = value;
    return guest;
}

} // namespace rdma_ro::test
