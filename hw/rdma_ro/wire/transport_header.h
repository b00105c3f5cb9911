// SPDX-License-Identifier: GPL-2.0-or-later
// The base transport header (BTH) and the headers that extend it (IBTA 9.2 and 9.3).
#pragma once

#include "wire/cursor.h"
#include "wire/packet.h"

namespace rdma_ro::wire {

constexpr size_t bth_size = 12;

uint8_t opcode_number(const Opcode& opcode);

// Payload is padded to a multiple of four bytes, and the header says by how many.
void write_header(Writer& out, const Header& header, size_t padding);
// False for an opcode, version or P_Key that this device does not have.
bool read_header(Reader& in, Header& header, size_t& padding);

} // namespace rdma_ro::wire
