// SPDX-License-Identifier: GPL-2.0-or-later
// The writes go through the real PCIe engine, so the detector gets events only in orders that the
// device can produce. The input chooses everything that a guest, a peer or the seed could.
#include "detector.h"

#include "pcie/engine.h"
#include "watched_guest.h"

namespace rdma_ro::fuzz {
namespace {

constexpr uint64_t highest = ~uint64_t{0};
constexpr size_t ram_size = WatchedGuest::pages * page_size;
constexpr uint32_t first_qpn = 2, queue_pairs = 3;
// Enough to pass the engine's limit of held writes, or the detector's limit of reported sites.
constexpr size_t flood = 4200;
// Of writes and loads in one input, so that none takes minutes.
constexpr size_t max_accesses = 2 * flood;

class DetectorRun {
public:
    DetectorRun(Bytes bytes, DetectorTally& tally)
        : input_(bytes),
          guest_(input_.pick<uint64_t>({0, 0x100, (1 << 28) - WatchedGuest::pages}), tally) {
        environment_.settings.profile = RDMA_RO_PROFILE_RELAXED;
        environment_.settings.hold_us = 1000;
        environment_.settings.granule = input_.pick({64, 4, 128});
        environment_.settings.broken_root_complex = input_.one_in(8);
    }

    void run() {
        const bool cleans_up = input_.one_in(2);
        while (!input_.ended() && accesses_ < max_accesses) {
            step();
        }
        engine_.flush(pcie::FlushCause::stop);
        cleans_up ? guest_.clean_up_and_stop() : guest_.stop();
    }

private:
    struct Range {
        size_t offset;
        size_t size;
    };

    // Most are near the start of the RAM, so that writes and loads meet.
    Range any_range(size_t size) {
        const size_t offset =
            input_.one_in(4)
                ? input_.below(ram_size)
                : input_.pick<size_t>({0, 0, 0, 8, 56, 64, 120, page_size - 1, page_size});
        return {offset, std::min(size, page_size - offset % page_size)};
    }

    size_t any_count() {
        if (input_.one_in(16)) {
            return input_.any<uint16_t>() == flood ? flood : input_.below(256);
        }
        return input_.pick({1, 1, 1, 2, 5, 16});
    }

    pcie::MessageTiming any_timing() {
        const uint32_t queue = input_.below(queue_pairs);
        return {.data_delay = input_.pick({0, 0, 1, 9}) * millisecond,
                .blocking_time = input_.pick({0, 0, 0, 10}) * millisecond,
                .head_first = input_.one_in(2),
                .rank = input_.below(4),
                .message = {queue, messages_[queue], first_qpn + queue,
                            input_.pick({Message::Kind::write, Message::Kind::send,
                                         Message::Kind::read, Message::Kind::atomic})}};
    }

    // Packets of new messages, or of the last one. Each byte is the message's number.
    void write_payload() {
        const Range range = any_range(input_.one_in(8) ? 1 + input_.below(page_size)
                                                       : input_.pick({128, 8, 1, 64, 4096}));
        const uint64_t address = input_.pick({uint64_t{0}, highest - ram_size + 1}) + range.offset;
        const Target target{.key = 1,
                            .access = input_.one_in(4) ? 0 : uint32_t{RDMA_RO_ACCESS_RELAXED},
                            .address = input_.pick({address, highest})};
        pcie::MessageTiming timing = any_timing();
        const pcie::Part part{!input_.one_in(4), !input_.one_in(4)};
        for (size_t count = any_count(); count > 0; --count, ++accesses_) {
            timing.message.number = messages_[timing.message.flow] += part.first ? 1 : 0;
            const std::vector<uint8_t> bytes(range.size,
                                             static_cast<uint8_t>(timing.message.number));
            engine_.write_payload(address, bytes, target, timing, part);
        }
    }

    void write_unwatched() {
        const Range range = any_range(64);
        const std::vector<uint8_t> bytes(range.size, input_.any<uint8_t>());
        switch (input_.below(3)) {
        case 0:
            return engine_.write_control(range.offset, bytes);
        case 1:
            return engine_.write_frame(range.offset, bytes);
        default:
            return engine_.interrupt(0);
        }
    }

    // A loop that scans a buffer or polls one place, unrolled code, or one load in many processes.
    void load() {
        WatchedGuest::Cpu cpu{.site = {input_.pick<uint64_t>({1, 1, 0, highest}),
                                       input_.pick({uint64_t{0}, highest - 7}) + input_.below(8),
                                       input_.pick<uint64_t>({0, 0x9000, highest})},
                              .virtual_page = input_.pick<uint64_t>({0, highest / page_size}),
                              .stack_size = input_.one_in(64) ? 1U << 20 : 16};
        Range range = any_range(input_.pick({8, 16, 1, 4, 32}));
        const size_t stride = input_.pick({range.size, size_t{0}, size_t{64}});
        const uint64_t pc_step = input_.pick({0, 0, 0, 4});
        const uint64_t process_step = input_.one_in(8) ? 1 : 0;
        for (size_t count = any_count(); count > 0; --count, ++accesses_) {
            guest_.load(cpu, range.offset, range.size);
            range.offset = (range.offset + stride) % ram_size;
            range.size = std::min(range.size, page_size - range.offset % page_size);
            cpu.site.pc += pc_step;
            cpu.site.address_space += process_step;
            cpu.stack_size = 16;
        }
    }

    void do_something_rare() {
        switch (input_.below(7)) {
        case 0:
            guest_.iommu[input_.below(WatchedGuest::pages)] =
                input_.below(WatchedGuest::unmapped + 1);
            return;
        case 1: {
            const Range range = any_range(8);
            return guest_.store(range.offset, range.size, input_.any<uint8_t>());
        }
        case 2:
            return guest_.detector().executed(
                {RDMA_RO_CMD_DESTROY_QP, input_.below(first_qpn + queue_pairs + 1)}, RDMA_RO_OK);
        case 3:
            return engine_.lose_held_writes();
        case 4:
            return guest_.detector().forget_doubts();
        case 5:
            return guest_.forget_findings();
        default:
            // A report is slow, and leaves the detector as it was.
            if (!std::exchange(has_reported_, true)) {
                guest_.check_report();
            }
        }
    }

    void step() {
        switch (input_.below(16)) {
        case 0:
        case 1:
        case 2:
        case 3:
            return write_payload();
        case 4:
            WatchedGuest::now = environment_.now += input_.pick({1, 2, 10}) * millisecond;
            return engine_.land_due();
        case 5:
            return input_.one_in(2) ? write_unwatched()
                                    : engine_.flush(pcie::FlushCause::device_read);
        case 6:
            return do_something_rare();
        default:
            return load();
        }
    }

    Input input_;
    WatchedGuest guest_;
    Environment environment_{guest_};
    pcie::Engine engine_{environment_, guest_};
    std::array<uint64_t, queue_pairs> messages_{1, 1, 1};
    size_t accesses_ = 0;
    bool has_reported_ = false;
};

} // namespace

void play_detector(Bytes bytes, DetectorTally& tally) {
    DetectorRun(bytes, tally).run();
}

} // namespace rdma_ro::fuzz
