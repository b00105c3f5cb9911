// SPDX-License-Identifier: GPL-2.0-or-later
// Requests and outcomes for the tests to start from, made without QEMU.
#pragma once

#include "request.h"

namespace rdma_ro::test {

// What follows "rdma-ro" on a command line. Throws UsageError.
Request parse(Words arguments);

// The message with which the command line is refused, or "not refused".
std::string refusal_of(const Words& arguments);

// A guest whose command ended by itself. It has the device, and every counter is 0.
GuestOutcome exited(std::string_view name, int status = 0);

// A guest whose command rdma-ro stopped, and which then ended with that status.
GuestOutcome stopped(std::string_view name, int status);

// At app.c:28 in consume(). The tail of a relaxed WRITE had landed, and its head was still held.
Finding stale_read();

GuestOutcome with_finding(GuestOutcome guest, const Finding& finding = stale_read());
GuestOutcome with_counter(GuestOutcome guest, const std::string& name, uint64_t value);

} // namespace rdma_ro::test
