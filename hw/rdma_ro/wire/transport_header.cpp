// SPDX-License-Identifier: GPL-2.0-or-later
#include "wire/transport_header.h"

#include <optional>

namespace rdma_ro::wire {
namespace {

constexpr uint8_t service_mask = 0xe0;
constexpr uint8_t solicited_bit = 0x80;
constexpr uint8_t migrated_bit = 0x40; // MigReq: there is no alternate path to move to
constexpr uint8_t ack_request_bit = 0x80;
constexpr uint8_t becn_bit = 0x40;   // backward explicit congestion notification
constexpr uint8_t cnp_number = 0x81; // A17.9.3; InfiniBand's own is 0x80
constexpr size_t cnp_reserved_size = 16;
constexpr uint16_t default_pkey = 0xffff;
constexpr uint16_t full_member_bit = 0x8000;

struct Meaning {
    uint8_t number;
    Opcode opcode;
};

using enum Operation;
constexpr Service rc = Service::rc;

// The low five bits of each opcode.
constexpr Meaning meanings[] = {
    // number, {service, operation, first, last, immediate, invalidate}
    {0x00, {rc, send, true, false}},
    {0x01, {rc, send, false, false}},
    {0x02, {rc, send, false, true}},
    {0x03, {rc, send, false, true, true}},
    {0x04, {rc, send}},
    {0x05, {rc, send, true, true, true}},
    {0x06, {rc, write, true, false}},
    {0x07, {rc, write, false, false}},
    {0x08, {rc, write, false, true}},
    {0x09, {rc, write, false, true, true}},
    {0x0a, {rc, write}},
    {0x0b, {rc, write, true, true, true}},
    {0x0c, {rc, read}},
    {0x0d, {rc, read_response, true, false}},
    {0x0e, {rc, read_response, false, false}},
    {0x0f, {rc, read_response, false, true}},
    {0x10, {rc, read_response}},
    {0x11, {rc, acknowledge}},
    {0x12, {rc, atomic_acknowledge}},
    {0x13, {rc, compare_swap}},
    {0x14, {rc, fetch_add}},
    {0x16, {rc, send, false, true, false, true}},
    {0x17, {rc, send, true, true, false, true}},
    {0x1c, {rc, flush}},
    {0x1d, {rc, atomic_write}},
};

constexpr bool service_has(const Opcode& opcode) {
    switch (opcode.service) {
    case Service::rc:
        return true;
    case Service::uc:
        return opcode.operation <= write && !opcode.invalidate;
    case Service::ud:
        return opcode.operation == send && opcode.first && opcode.last && !opcode.invalidate;
    default:
        return false;
    }
}

constexpr std::optional<Opcode> opcode_from(size_t number) {
    if (number == cnp_number) {
        return cnp_opcode;
    }
    const auto* found = std::ranges::find(meanings, number & ~service_mask, &Meaning::number);
    if (found == std::end(meanings)) {
        return std::nullopt;
    }
    Opcode opcode = found->opcode;
    opcode.service = static_cast<Service>(number & service_mask);
    return service_has(opcode) ? std::optional(opcode) : std::nullopt;
}

constexpr size_t index_of(const Opcode& opcode) {
    return static_cast<size_t>(opcode.operation) << 4 | opcode.first << 3 | opcode.last << 2 |
           opcode.immediate << 1 | size_t{opcode.invalidate};
}

// Computed in advance, because each packet needs two lookups or more.
struct Tables {
    std::array<std::optional<Opcode>, 256> opcodes;
    std::array<uint8_t, 256> low_bits{};
};

constexpr Tables tables = [] {
    Tables made;
    for (size_t number = 0; number < made.opcodes.size(); ++number) {
        made.opcodes[number] = opcode_from(number);
        if (made.opcodes[number]) {
            made.low_bits[index_of(*made.opcodes[number])] = number & ~service_mask & 0xff;
        }
    }
    return made;
}();

// The extended headers, in their order on the wire. Cursor is Reader or Writer.
template <typename Cursor, typename AnyHeader>
void transfer_extensions(Cursor& cursor, AnyHeader& header) {
    const Opcode& opcode = header.opcode;
    const Operation operation = opcode.operation;
    if (opcode.service == Service::cnp) {
        cursor.reserved(cnp_reserved_size);
        return;
    }
    if (opcode.service == Service::ud) { // DETH
        cursor.field(header.qkey);
        cursor.reserved(1);
        cursor.field(header.source_qpn, 3);
    }
    if (operation != send && !opcode.is_response() && opcode.first) { // RETH or AtomicETH
        cursor.field(header.virtual_address);
        cursor.field(header.rkey);
        if (operation == compare_swap || operation == fetch_add) {
            cursor.field(header.swap_or_add);
            cursor.field(header.compare);
        } else {
            cursor.field(header.dma_length);
        }
    }
    if (opcode.is_response() && (opcode.first || opcode.last)) { // AETH
        cursor.field(header.syndrome);
        cursor.field(header.msn, 3);
    }
    if (operation == atomic_acknowledge) { // AtomicAckETH
        cursor.field(header.original_data);
    }
    if (opcode.immediate) { // ImmDt
        cursor.field(header.immediate);
    }
    if (opcode.invalidate) { // IETH
        cursor.field(header.invalidate_rkey);
    }
}

} // namespace

uint8_t opcode_number(const Opcode& opcode) {
    return tables.low_bits[index_of(opcode)] | static_cast<uint8_t>(opcode.service);
}

void write_header(Writer& out, const Header& header, size_t padding) {
    out.field(opcode_number(header.opcode));
    out.field((header.solicited ? solicited_bit : 0) | migrated_bit | padding << 4, 1);
    out.field(default_pkey);
    out.field(header.opcode.service == Service::cnp ? becn_bit : 0, 1);
    out.field(header.dest_qpn, 3);
    out.field(header.ack_request ? ack_request_bit : 0, 1);
    out.field(header.psn, 3);
    if (header.opcode.operation == flush) { // FETH
        out.field((header.flush_level & 3) << 4 | (header.flush_type & 0xf), 4);
    }
    transfer_extensions(out, header);
}

bool read_header(Reader& in, Header& header, size_t& padding) {
    const std::optional<Opcode>& opcode = tables.opcodes[in.get<uint8_t>()];
    const auto flags = in.get<uint8_t>();
    const auto pkey = in.get<uint16_t>();
    const uint8_t version = flags & 0xf;
    if (!opcode || version != 0 || (pkey | full_member_bit) != default_pkey) {
        return false;
    }
    header.opcode = *opcode;
    header.solicited = (flags & solicited_bit) != 0;
    padding = flags >> 4 & 3;
    in.reserved(1);
    in.field(header.dest_qpn, 3);
    header.ack_request = (in.get<uint8_t>() & ack_request_bit) != 0;
    in.field(header.psn, 3);
    if (opcode->operation == flush) { // FETH
        const auto selection = in.get<uint32_t>();
        header.flush_level = selection >> 4 & 3;
        header.flush_type = selection & 0xf;
    }
    transfer_extensions(in, header);
    return !in.overran();
}

} // namespace rdma_ro::wire
