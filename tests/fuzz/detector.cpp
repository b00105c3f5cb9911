// SPDX-License-Identifier: GPL-2.0-or-later
// The writes go through the real PCIe engine, so the detector gets events only in orders that the
// device can produce. The input chooses everything that a guest, a peer or the seed could.
#include "detector.h"

#include <numeric>

#include "watched_guest.h"

namespace rdma_ro::fuzz {
namespace {

constexpr uint64_t highest = ~uint64_t{0};
constexpr size_t ram_size = WatchedGuest::pages * page_size;
constexpr uint32_t first_qpn = 2, queue_pairs = 3;
// Enough to pass the detector's limits of examples, and of open reads in a page.
constexpr size_t flood = 4200;
// Of writes and loads in one input, so that none takes minutes.
constexpr size_t max_accesses = 2 * flood;
constexpr size_t largest_stack = 32 << 10;

Settings any_settings(Input& input) {
    return {.patience_ms = input.pick({250U, 5U}),
            .granule = input.pick({64U, 4U, 128U}),
            .relaxed_atomics = input.one_in(2),
            .broken_root_complex = input.one_in(8)};
}

class DetectorRun {
public:
    DetectorRun(Bytes bytes, DetectorTally& tally)
        : input_(bytes), settings_(any_settings(input_)),
          guest_(input_.pick<uint64_t>({0, 0x100, (1 << 28) - WatchedGuest::pages}), settings_,
                 tally) {}

    void run() {
        const bool cleans_up = input_.one_in(2);
        while (!input_.ended() && accesses_ < max_accesses) {
            step();
        }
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

    WatchedGuest::Adapter& adapter() { return guest_.adapter(slot_); }
    pcie::Engine& engine() { return adapter().engine; }

    // Packets of new messages, or of the last one. A message may repeat the bytes of the one
    // before.
    void write_payload() {
        const Range range = any_range(input_.one_in(8) ? 1 + input_.below(page_size)
                                                       : input_.pick({128, 8, 1, 64, 4096}));
        const uint64_t address = input_.pick({uint64_t{0}, highest - ram_size + 1}) + range.offset;
        const Target target{.key = adapter().number,
                            .access = input_.one_in(4) ? 0 : uint32_t{RDMA_RO_ACCESS_RELAXED},
                            .address = input_.pick({address, highest}),
                            .kernel = input_.one_in(4)};
        const uint32_t queue = input_.below(queue_pairs);
        pcie::MessageTiming timing{
            .data_delay = input_.pick({0, 0, 1}) * millisecond,
            .rank = input_.below(4),
            .message = {queue, 0, first_qpn + queue,
                        input_.pick({Message::Kind::write, Message::Kind::send, Message::Kind::read,
                                     Message::Kind::atomic})}};
        const pcie::Part part{!input_.one_in(4), !input_.one_in(4)};
        const bool repeats = input_.one_in(2);
        recent_ = {range, recent_[0]};
        engine().set_loopback(input_.one_in(4));
        for (size_t count = any_count(); count > 0; --count, ++accesses_) {
            timing.message.number = messages_[queue] += part.first ? 1 : 0;
            first_value_ = (first_value_ + (repeats ? 0 : 1)) % 256;
            engine().write_payload(address, Bytes(values_).subspan(first_value_, range.size),
                                   target, timing, part);
        }
    }

    void use_the_bus() {
        const Range range = any_range(64);
        const std::vector<uint8_t> bytes(range.size, input_.any<uint8_t>());
        switch (input_.below(8)) {
        case 0:
            return engine().write_frame(range.offset, bytes);
        case 1:
            return engine().interrupt(0);
        case 2:
            engine().read(0, {},
                          input_.pick({pcie::ReadFor::anyone, pcie::ReadFor::responder,
                                       pcie::ReadFor::post}));
            return;
        case 3: {
            uint64_t value = 0;
            engine().read_for_atomic(range.offset & ~size_t{7}, value, true);
            return engine().write_atomic(range.offset & ~size_t{7}, bytes[0], true, first_qpn);
        }
        default:
            return engine().write_control(range.offset, bytes, input_.one_in(2));
        }
    }

    // A loop that scans a buffer or polls one place, unrolled code, or one load in many processes.
    void load() {
        WatchedGuest::CpuState cpu{
            .site = {input_.pick<uint64_t>({1, 1, 0, highest}),
                     input_.pick({uint64_t{0}, highest - 7}) + input_.below(8),
                     input_.pick<uint64_t>({0, 0x9000, highest}), input_.one_in(8) ? 1U : 0},
            .thread = input_.below(2),
            .virtual_page = input_.pick<uint64_t>({0, 0, 0, highest / page_size}),
            .stack_size = input_.one_in(64) ? largest_stack : 16,
            .has_faulted = input_.one_in(16)};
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

    // A program polls the last byte of the last write, and then reads another recent one.
    void poll_and_read() {
        for (uint64_t pc : {0, 0, 1}) {
            const Range range = pc == 0 ? recent_[0] : recent_[input_.below(recent_.size())];
            guest_.load({.site = {1, input_.one_in(8) ? 0 : pc}},
                        range.offset + (pc == 0 ? range.size - 1 : 0), 1);
            ++accesses_;
        }
    }

    void do_something_rare() {
        switch (input_.below(10)) {
        case 0:
            guest_.iommu[input_.below(WatchedGuest::pages)] =
                input_.below(WatchedGuest::unmapped + 1);
            return;
        case 1: {
            const Range range = any_range(8);
            return guest_.store(range.offset, range.size, input_.any<uint8_t>());
        }
        case 2:
            return adapter().attachment->executed(
                {RDMA_RO_CMD_DESTROY_QP, input_.below(first_qpn + queue_pairs + 1)}, RDMA_RO_OK);
        case 3:
            return engine().lose_held_writes();
        case 4:
            return adapter().attachment->interrupt_reads();
        case 5:
            return adapter().attachment->forget();
        case 6:
            return guest_.replace_adapter(slot_);
        case 7:
            slot_ = input_.below(WatchedGuest::slots);
            return;
        case 8:
            return guest_.serve(
                {input_.pick({RDMA_RO_DEMAND_WAIT, RDMA_RO_DEMAND_HALT, RDMA_RO_DEMAND_POST})});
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
            return guest_.let_pass(input_.pick({1, 2, 10, 250}) * millisecond);
        case 5:
            return use_the_bus();
        case 6:
            return do_something_rare();
        case 7:
            return adapter().attachment->note_word();
        case 8:
        case 9:
            return poll_and_read();
        default:
            return load();
        }
    }

    // Neighbours differ, so a verdict that is out by a byte shows.
    static std::vector<uint8_t> rising_values() {
        std::vector<uint8_t> values(page_size + 256);
        std::iota(values.begin(), values.end(), 0);
        return values;
    }

    Input input_;
    Settings settings_;
    WatchedGuest guest_;
    size_t slot_ = 0; // of the adapter that acts
    std::array<uint64_t, queue_pairs> messages_{1, 1, 1};
    const std::vector<uint8_t> values_ = rising_values();
    size_t first_value_ = 0;
    std::array<Range, 2> recent_{{{0, 1}, {0, 1}}}; // payload writes, the newest first
    size_t accesses_ = 0;
    bool has_reported_ = false;
};

} // namespace

void play_detector(Bytes bytes, DetectorTally& tally) {
    DetectorRun(bytes, tally).run();
}

} // namespace rdma_ro::fuzz
