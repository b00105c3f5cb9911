/*
 * rdma-ro qtests: a QEMU with adapters behind root ports
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef RDMA_RO_TEST_MACHINE_H
#define RDMA_RO_TEST_MACHINE_H

#include "tests/qtest/libqos/libqos-malloc.h"
#include "tests/qtest/libqos/pci.h"

/* Adapter n has the id "adapter<n>", and its root port is in this slot. */
#define ROOT_PORT_SLOT(n) ((n) + 1)

typedef struct Machine {
    QTestState *qts;
    QPCIBus *bus;
    QGuestAllocator alloc;
} Machine;

/* The options of a machine with no adapter. */
char *machine_base_options(void);

/*
 * The adapters share hub 0, unless @netdev gives the one adapter another link.
 * Their seed is the test's own (see --seed), unless @properties has one.
 */
void machine_start(Machine *m, int adapters, const char *properties,
                   const char *netdev);
void machine_stop(Machine *m);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Machine, machine_stop)

/* Allocates guest pages. They are never reused, and so start out zeroed. */
uint64_t machine_alloc(Machine *m, size_t size);

/* Fills guest memory with bytes that are not 0, and returns a copy. */
uint8_t *machine_fill(Machine *m, uint64_t address, size_t size);

/*
 * Waits for QEMU's main loop, while the virtual clock stands still. The sleep
 * leaves the CPU to QEMU on a busy host, and the time limit only ends a hang.
 */
#define WAIT_UNTIL(condition) \
    do { \
        int64_t give_up = g_get_monotonic_time() + G_TIME_SPAN_MINUTE; \
        while (!(condition)) { \
            g_assert_cmpint(g_get_monotonic_time(), <, give_up); \
            g_usleep(100); \
        } \
    } while (0)

#endif
