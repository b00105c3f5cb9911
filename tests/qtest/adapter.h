/*
 * rdma-ro qtests: a driver for the PCI function, its rings and commands
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef RDMA_RO_TEST_ADAPTER_H
#define RDMA_RO_TEST_ADAPTER_H

#include "hw/pci/pci_regs.h"
#include "hw/rdma_ro/abi/commands.h"
#include "hw/rdma_ro/abi/queues.h"
#include "hw/rdma_ro/abi/registers.h"
#include "machine.h"

/* Like the device, this driver uses little-endian fields in place. */
QEMU_BUILD_BUG_ON(HOST_BIG_ENDIAN);

#define ADAPTER_MAC(n) { 0x02, 0, 0, 0, 0, (n) + 1 }
#define ADAPTER_GID(n) { [10] = 0xff, 0xff, 192, 0, 2, (n) + 1 }

typedef struct rdma_ro_command Command;
typedef struct rdma_ro_reply Reply;

typedef struct Ring {
    uint64_t base;
    uint32_t depth;
    uint32_t stride;
    uint32_t index; /* of the next entry to post, or to take */
} Ring;

typedef struct Adapter {
    Machine *machine;
    QTestState *qts;
    int number;
    QPCIDevice port;
    QPCIDevice pci;
    uint8_t express; /* the offset of the PCI Express capability */
    QPCIBar registers;
    QPCIBar doorbells;
    Ring commands;
    Ring events;
    uint32_t keys; /* how many memory keys have been created */
} Adapter;

/* Makes configuration space reachable, and changes nothing in it. */
void adapter_find(Adapter *a, Machine *m, int number);
/* Maps the BARs, and enables bus mastering and MSI-X. Vectors stay masked. */
void adapter_map(Adapter *a);
/* Enables a mapped adapter, with an event ring, a port and a GID. */
void adapter_start(Adapter *a);
/* Does adapter_find(), adapter_map() and adapter_start(). */
void adapter_probe(Adapter *a, Machine *m, int number);

uint8_t find_express(QPCIDevice *pci);
void config_update(QPCIDevice *pci, uint8_t offset, uint16_t clear,
                   uint16_t set);
void adapter_update_devctl(Adapter *a, uint16_t clear, uint16_t set);

uint32_t adapter_read(Adapter *a, enum rdma_ro_register offset);
void adapter_write(Adapter *a, enum rdma_ro_register offset, uint32_t value);
void adapter_doorbell(Adapter *a, uint32_t page, enum rdma_ro_doorbell kind,
                      uint32_t object, uint32_t index);

void adapter_aim_vector(Adapter *a, enum rdma_ro_vector vector,
                        uint64_t address, uint32_t data);
void adapter_mask_vector(Adapter *a, enum rdma_ro_vector vector, bool masked);

Reply adapter_try_command(Adapter *a, Command command);
/* Like adapter_try_command(), and asserts that the command succeeds. */
Reply adapter_command(Adapter *a, Command command);
struct rdma_ro_pages adapter_list_pages(Adapter *a, uint64_t base, size_t size);
struct rdma_ro_ring adapter_new_ring(Adapter *a, Ring *ring, uint32_t depth,
                                     uint32_t stride);
/* Takes the next event, which must be there. */
struct rdma_ro_event adapter_take_event(Adapter *a);

/* These read the QOM property. A command would land the held writes. */
QDict *adapter_counters(Adapter *a);
uint64_t adapter_counter(Adapter *a, const char *name);

#define assert_counter(a, name, cmp, value) \
    g_assert_cmpuint(adapter_counter(a, name), cmp, value)

uint64_t ring_entry(const Ring *ring, uint32_t index);
/* Whether the device has written this entry. */
bool ring_has(Adapter *a, const Ring *ring, uint32_t index);
void ring_put(Adapter *a, Ring *ring, const void *entry, size_t size);
void ring_take(Adapter *a, Ring *ring, void *entry);

#endif
