/*
 * rdma-ro: what the core reports, as trace events and log lines
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/rdma_ro/abi/commands.h"
#include "hw/rdma_ro/abi/queues.h"
#include "qemu/log.h"
#include "rdma_ro.h"
#include "trace.h"

static void on_issued(void *opaque, uint64_t serial, uint64_t address,
                      uint32_t length, bool relaxed)
{
    trace_rdma_ro_write_issued(serial, address, length, relaxed);
}

static void on_landed(void *opaque, uint64_t serial, bool overtook)
{
    trace_rdma_ro_write_landed(serial, overtook);
}

static void on_flushing(void *opaque, const char *cause, size_t writes)
{
    trace_rdma_ro_flush(cause, writes);
}

static void on_packet(void *opaque, bool sent, uint8_t opcode, uint32_t qpn,
                      uint32_t psn, uint32_t length)
{
    trace_rdma_ro_packet(sent ? "sent" : "received", opcode, qpn, psn, length);
}

static void on_completed(void *opaque, uint32_t cq, uint32_t qpn,
                         uint8_t opcode, uint8_t status)
{
    trace_rdma_ro_completion(cq, qpn, opcode, status);
    if (status != RDMA_RO_WC_SUCCESS && status != RDMA_RO_WC_FLUSHED) {
        qemu_log_mask(LOG_GUEST_ERROR,
                      TYPE_RDMA_RO
                      ": work request of queue pair %u failed with status %u\n",
                      qpn, status);
    }
}

static void on_executed(void *opaque, uint32_t opcode, uint32_t object,
                        uint32_t result)
{
    trace_rdma_ro_command(opcode, object, result);
    if (result != RDMA_RO_OK) {
        qemu_log_mask(LOG_GUEST_ERROR,
                      TYPE_RDMA_RO
                      ": command %u for object %u refused with result %u\n",
                      opcode, object, result);
    }
}

static void on_guest_error(void *opaque, const char *what, uint64_t value)
{
    trace_rdma_ro_undefined(what, value);
    qemu_log_mask(LOG_GUEST_ERROR, TYPE_RDMA_RO ": %s: 0x%" PRIx64 "\n", what,
                  value);
}

const RdmaRoObserverOps rdma_ro_observer = {
    .issued = on_issued,
    .landed = on_landed,
    .flushing = on_flushing,
    .packet = on_packet,
    .completed = on_completed,
    .executed = on_executed,
    .guest_error = on_guest_error,
};
