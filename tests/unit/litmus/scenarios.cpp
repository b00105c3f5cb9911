// SPDX-License-Identifier: GPL-2.0-or-later
#include "litmus/scenarios.h"

namespace rdma_ro::litmus {
namespace {

using enum Key;

constexpr size_t word = 8;
constexpr Area data{1024, 640}; // several TLPs, and at the least MTU several packets
constexpr Area flag{2048, word};
constexpr Area spare{3072, data.length};
constexpr Area result{3840, word};

Work with(uint8_t flags, Work work) {
    work.flags |= flags;
    return work;
}

Work signalled(Work work) {
    return with(RDMA_RO_SEND_SIGNALED, std::move(work));
}

// Either kind makes the first byte of the flag 1.
Work atomic(Trial& t, Key key) {
    const auto opcode = t.chance.pick<uint8_t>({RDMA_RO_OP_FETCH_ADD, RDMA_RO_OP_COMPARE_SWAP});
    return {.opcode = opcode,
            .local = {t.local.sge(result, key)},
            .remote = t.remote.sge(flag, key),
            .operand = 1};
}

// The engine lands the last granule of a relaxed message at once and holds the rest. A message of
// one word has no rest, so both sizes are tried.
Area some_data(Trial& t) {
    return {data.offset, t.chance.pick({word, data.length})};
}

// Posts a WRITE, and returns once the responder has issued it.
void write_until_issued(Trial& t, const Work& work) {
    const uint64_t before = t.server_node.counters().rx_write_requests;
    t.client.post(work);
    t.wait_until([&] { return t.server_node.counters().rx_write_requests > before; });
}

void watch_new_before_old(Trial& t, const Page& page, Area later, Area earlier) {
    t.poll(page, later);
    t.watch([&page, later] { return page.has_new(later); },
            [&page, earlier] { return page.has_old(earlier); });
}

void watch_completion_before(Trial& t, const Cq& cq, Area area) {
    t.poll(cq);
    t.watch([&cq] { return cq.peek().has_value(); }, [&t, area] { return t.remote.has_old(area); });
}

void store_by_words(Trial& t) {
    t.client_node.store_step = t.server_node.store_step = word;
}

constexpr Area last_byte_of(Area area) {
    return {area.offset + area.length - 1, 1};
}

void last_byte_written(Trial& t) {
    watch_new_before_old(t, t.remote, last_byte_of(data), data);
    t.post({t.write(data, first)});
}

void last_byte_read(Trial& t) {
    t.remote.fill(data, 1);
    watch_new_before_old(t, t.local, last_byte_of(data), data);
    t.post({t.read(data, data, first)});
}

// The timed policy lands a strict packet all at once, so there the CPU must look between its words.
void first_byte(Trial& t) {
    if (!t.on_demand) {
        store_by_words(t);
    }
    watch_new_before_old(t, t.remote, {data.offset, 1}, data);
    t.post({t.write(data, first)});
}

void in_tlp(Trial& t) {
    store_by_words(t);
    watch_new_before_old(t, t.remote, {64, 64}, {0, 64});
    t.post({t.write({0, 128}, first)});
}

void torn_word(Trial& t) {
    store_by_words(t);
    const Area area{word * t.chance.below(32), word};
    watch_new_before_old(t, t.remote, area, area);
    t.post({t.write(area, first)});
}

template <uint8_t flags>
void data_flag(Trial& t) {
    const Area area = some_data(t);
    watch_new_before_old(t, t.remote, flag, area);
    t.post({t.write(area, first), with(flags, t.write(flag, second))});
}

void no_barrier(Trial& t) {
    const Area area = some_data(t);
    watch_new_before_old(t, t.remote, flag, area);
    t.post({t.write(area, first), t.write(result, strict), t.write(flag, second)});
}

template <bool waits>
void overwrite(Trial& t) {
    t.post_receive(result, strict);
    if (waits) {
        t.client.post(signalled(t.write(flag, first, 1)));
        t.complete(t.client.sends);
        t.post({t.write(flag, second, 2), t.send(word)});
    } else {
        t.post({t.write(flag, first, 1), t.write(flag, second, 2), t.send(word)});
    }
    t.complete(t.server.receives);
    t.look_now(!t.remote.holds(flag, 2));
}

template <uint8_t opcode>
void data_completion(Trial& t) {
    const Area area = some_data(t);
    t.post_receive(flag, second);
    Work notice = t.write(flag, second);
    notice.opcode = opcode;
    notice.remote = opcode == RDMA_RO_OP_SEND ? rdma_ro_sge{} : notice.remote;
    t.poll(t.server.receives);
    t.watch([&t] { return t.server.receives.peek().has_value(); },
            [&t, area] { return t.remote.has_old(area) || t.remote.has_old(flag); });
    t.post({t.write(area, first), notice});
}

void poll_receive(Trial& t) {
    const Area area = some_data(t);
    t.post_receive(flag, second);
    watch_new_before_old(t, t.remote, flag, area);
    t.post({t.write(area, first), t.send(word)});
}

void data_before_completion(Trial& t) {
    t.post_receive(data, first);
    t.poll(t.remote, flag);
    t.watch([&t] { return t.remote.has_new(flag); }, [&t] { return !t.server.receives.peek(); });
    t.post({t.send(data.length), t.write(flag, second)});
}

// The entry is filled with this byte beforehand. No real completion has four of them in a row, so
// four in a row are a word that has not landed.
constexpr uint8_t stale = 0xee;

bool has_stale_word(const rdma_ro_cqe& cqe) {
    return !std::ranges::search_n(bytes_of(cqe), sizeof(uint32_t), stale).empty();
}

void torn_completion(Trial& t) {
    store_by_words(t);
    Cq& cq = t.server.receives;
    cq.ring.write(cq.ring.offset(cq.ring.index), Data(sizeof(rdma_ro_cqe), stale));
    t.post_receive(flag, first);
    t.poll(cq);
    t.watch([&cq] { return cq.peek().has_value(); },
            [&cq] { return has_stale_word(cq.peek().value()); });
    t.post({t.send(word)});
}

void interrupt(Trial& t) {
    t.server_node.take_events();
    t.post_receive(data, first);
    t.server.receives.arm();
    t.server_node.after_interrupt = [&t](unsigned) {
        t.look_now(t.remote.has_old(data) || !t.server.receives.peek());
    };
    t.post({t.send(data.length)});
}

constexpr Area one_packet{data.offset, 256};

template <bool config>
void register_flush(Trial& t) {
    write_until_issued(t, t.write(one_packet, first));
    if (config) {
        t.server_node.device.flush(pcie::FlushCause::config_access);
    } else {
        t.server_node.device.read_register(RDMA_RO_REG_CONTROL, t.network.now());
    }
    t.look_now(t.remote.has_old(one_packet));
}

void deregistration(Trial& t) {
    const Region region(t.remote.region(first), t.remote.access(first));
    Work work = t.write(one_packet, first);
    work.remote.key = region.key;
    write_until_issued(t, work);
    if (region.deregister() == RDMA_RO_OK) {
        t.look_now(t.remote.has_old(one_packet));
    }
}

template <bool by_peer>
void invalidation(Trial& t) {
    const rdma_ro_sge range = t.remote.sge(one_packet, first);
    const uint32_t window = create_key(t.server_node, RDMA_RO_KEY_WINDOW_2);
    t.server.post(
        {.opcode = RDMA_RO_OP_BIND,
         .map = {{range.address, range.length, window, RDMA_RO_ACCESS_REMOTE_WRITE, range.key}}});
    t.complete(t.server.sends);
    Work work = t.write(one_packet, first);
    work.remote.key = window;
    watch_completion_before(t, by_peer ? t.server.receives : t.server.sends, one_packet);
    if (by_peer) {
        t.server.post_receive(0, {});
        t.post({work, {.opcode = RDMA_RO_OP_SEND_INVALIDATE, .immediate = window}});
    } else {
        write_until_issued(t, work);
        t.server.post({.opcode = RDMA_RO_OP_LOCAL_INVALIDATE, .immediate = window});
    }
}

void acked(Trial& t) {
    const Area area = some_data(t);
    watch_completion_before(t, t.client.sends, area);
    t.post({signalled(t.write(area, first))});
}

void read_after_write(Trial& t) {
    t.post({t.write(data, first), signalled(t.read(data, data, second))});
    t.complete(t.client.sends);
    t.look_now(t.local.has_old(data));
}

template <size_t length>
void read_flush(Trial& t) {
    const Area area = some_data(t);
    const Area other{spare.offset, length};
    watch_completion_before(t, t.client.sends, area);
    t.post({t.write(area, first), signalled(t.read(other, other, second))});
}

// With `apart`, the second request is posted long after a READ that was not delayed would have
// ended.
enum class Spacing : uint8_t { any, apart, fenced };

void post_behind_read(Trial& t, Spacing spacing, const Work& read, const Work& next) {
    if (spacing == Spacing::apart) {
        t.client.post(read);
        t.network.run_for(100 * microsecond);
        t.client.post(next);
    } else {
        t.post({read, with(spacing == Spacing::fenced ? RDMA_RO_SEND_FENCE : 0, next)});
    }
}

template <Spacing spacing>
void write_after_read(Trial& t) {
    t.remote.fill(data, 1);
    post_behind_read(t, spacing, signalled(t.read(data, data, first)), t.write(data, second, 2));
    t.complete(t.client.sends);
    t.look_now(!t.local.holds(data, 1));
}

template <Spacing spacing>
void send_after_read(Trial& t) {
    t.remote.fill(data, 1);
    t.post_receive(spare, second);
    post_behind_read(t, spacing, t.read(data, data, first),
                     {RDMA_RO_OP_SEND, {t.local.sge(data, second)}});
    t.complete(t.server.receives);
    t.look_now(t.remote.has_old(spare));
}

void data_atomic(Trial& t) {
    const Area area = some_data(t);
    watch_new_before_old(t, t.remote, flag, area);
    t.post({t.write(area, first), atomic(t, second)});
}

void atomic_then_write(Trial& t) {
    watch_new_before_old(t, t.remote, result, {flag.offset, 1});
    t.post({atomic(t, first), t.write(result, second)});
}

void read_landing(Trial& t) {
    const Area area = some_data(t);
    t.remote.fill(area, 1);
    t.remote.fill(flag, 1);
    watch_new_before_old(t, t.local, flag, area);
    t.post({t.read(area, area, first), t.read(flag, flag, second)});
}

// The flag comes first in memory, so that a READ that fetches in rising order is safe.
constexpr Area version{data.offset - 64, 64};

// The server's CPU stores one version after another, until the client has its completion.
void read_while_publishing(Trial& t, const std::vector<Work>& reads, bool between_fetches) {
    uint8_t number = 0;
    const auto publish = [&] {
        number = std::max<uint8_t>(number, number + 1); // stops short of wrapping
        t.remote.fill(data, number);
        t.remote.fill(version, number);
    };
    if (between_fetches) {
        t.server_node.before_read = [&](uint64_t, size_t) { publish(); };
    }
    t.poll(t.client.sends);
    t.post(reads);
    while (!t.spin([&] { return t.client.sends.peek().has_value(); }, 400 * microsecond)) {
        publish();
    }
    t.server_node.before_read = [](uint64_t, size_t) {};
    t.look_now(t.local.at(version)[0] > std::ranges::min(t.local.at(data)));
}

void read_snapshot(Trial& t) {
    const Area both{version.offset, version.length + data.length};
    read_while_publishing(t, {signalled(t.read(both, both, first))}, false);
}

void read_read(Trial& t) {
    read_while_publishing(
        t, {t.read(version, version, first), signalled(t.read(data, data, second))}, true);
}

void two_queue_pairs(Trial& t) {
    Qp& other = t.other_client();
    watch_new_before_old(t, t.remote, flag, data);
    t.client.post(t.write(data, first));
    t.pause();
    other.post(t.write(flag, second));
}

void flush(Trial& t) {
    const Area area = some_data(t);
    watch_completion_before(t, t.client.sends, area);
    t.post({t.write(area, first), {RDMA_RO_OP_FLUSH, {}, t.remote.sge(area, second)}});
}

void data_atomic_write(Trial& t) {
    store_by_words(t);
    const Area area{data.offset, t.chance.pick<size_t>({word, 160})};
    t.poll(t.remote, flag);
    t.watch([&t] { return t.remote.has_new(flag); },
            [&t, area] { return t.remote.has_old(flag) || t.remote.has_old(area); });
    t.post({t.write(area, first),
            {.opcode = RDMA_RO_OP_ATOMIC_WRITE,
             .remote = t.remote.sge(flag, second),
             .operand = ~0ULL}});
}

template <uint8_t opcode, bool is_inline>
void early_reuse(Trial& t) {
    t.local.fill(one_packet, 1);
    Work work{opcode, {t.local.sge(one_packet, first)}};
    if (opcode == RDMA_RO_OP_SEND) {
        t.post_receive(one_packet, first);
    } else {
        work.remote = t.remote.sge(one_packet, first);
    }
    if (is_inline) {
        work.flags |= RDMA_RO_SEND_INLINE;
        work.inline_data = t.local.region(first).read(one_packet.offset, one_packet.length);
    }
    t.client.post(work);
    t.pause();
    t.local.fill(one_packet, 2);
    t.network.settle();
    t.look_now(!t.remote.holds(one_packet, 1));
}

void reply_first(Trial& t) {
    t.post_receive(flag, first);
    t.client.post_receive(0, {t.local.sge(flag, first)});
    t.poll(t.client.receives);
    t.watch([&t] { return t.client.receives.peek().has_value(); },
            [&t] { return !t.client.sends.peek(); });
    t.client.post(signalled(t.send(word)));
    t.complete(t.server.receives);
    t.server.post({RDMA_RO_OP_SEND, {t.remote.sge(flag, first)}});
}

constexpr Scenario all_scenarios[] = {
    {"last-byte", last_byte_written, "WRITE"},
    {"last-byte", last_byte_read, "READ"},
    {"in-tlp", in_tlp},
    {"torn-word", torn_word},
    {"data-flag", data_flag<0>},
    {"data-flag", data_flag<RDMA_RO_SEND_FENCE>, "fenced"},
    {"no-barrier", no_barrier},
    {"overwrite", overwrite<false>},
    {"overwrite-acked", overwrite<true>, "", Adapters::two},
    {"data-completion", data_completion<RDMA_RO_OP_SEND>, "SEND"},
    {"data-completion", data_completion<RDMA_RO_OP_WRITE_IMMEDIATE>, "immediate"},
    {"poll-receive", poll_receive},
    {"data-before-completion", data_before_completion},
    {"torn-completion", torn_completion},
    {"interrupt", interrupt},
    {"register-flush", register_flush<false>},
    {"register-flush", register_flush<true>, "config"},
    {"teardown", deregistration, "deregistered"},
    {"teardown", invalidation<false>, "invalidated"},
    {"teardown", invalidation<true>, "by the peer"},
    {"acked-remote", acked, "", Adapters::two},
    {"acked-loopback", acked, "", Adapters::one},
    {"read-after-write", read_after_write},
    {"read-flush", read_flush<word>},
    {"read-flush", read_flush<0>, "empty"},
    {"write-after-read", write_after_read<Spacing::any>},
    {"write-after-read", write_after_read<Spacing::apart>, "apart"},
    {"fenced", write_after_read<Spacing::fenced>, "WRITE"},
    {"fenced", send_after_read<Spacing::fenced>, "SEND"},
    {"unfenced-send", send_after_read<Spacing::any>},
    {"unfenced-send", send_after_read<Spacing::apart>, "apart"},
    {"data-atomic", data_atomic},
    {"atomic-write", atomic_then_write},
    {"read-landing", read_landing},
    {"read-snapshot", read_snapshot},
    {"read-read", read_read},
    {"two-queue-pairs", two_queue_pairs},
    {"flush", flush},
    {"data-atomic-write", data_atomic_write},
    {"early-reuse", early_reuse<RDMA_RO_OP_SEND, false>, "SEND"},
    {"early-reuse", early_reuse<RDMA_RO_OP_WRITE, false>, "WRITE"},
    {"early-reuse-inline", early_reuse<RDMA_RO_OP_SEND, true>},
    {"reply-first", reply_first},
    {"first-byte", first_byte},
};

} // namespace

std::span<const Scenario> scenarios() {
    return all_scenarios;
}

} // namespace rdma_ro::litmus
