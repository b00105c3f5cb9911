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

// The same read, but other code read the bytes again.
Finding doubtful_read(int line = 28);

// Adds a finding or a doubt.
GuestOutcome with_finding(GuestOutcome guest, const Finding& finding = stale_read());
// Adds RDMA traffic, and a detector that saw this much of it.
GuestOutcome with_tally(GuestOutcome guest, const Tally& tally);
GuestOutcome with_counter(GuestOutcome guest, const std::string& name, uint64_t value);

} // namespace rdma_ro::test
