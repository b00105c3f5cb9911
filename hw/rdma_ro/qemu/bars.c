/*
 * rdma-ro: registers, doorbells and the MSI-X table
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/msix.h"
#include "rdma_ro.h"
#include "trace.h"

#define MSIX_PBA_OFFSET (RDMA_RO_PAGE_SIZE / 2)

static void rdma_ro_guest_error(RdmaRoState *s, const char *what,
                                uint64_t value)
{
    if (s->core) {
        rdma_ro_core_guest_error(s->core, what, value);
    }
}

static uint64_t rdma_ro_register_read(void *opaque, hwaddr addr, unsigned size)
{
    RdmaRoState *s = opaque;
    uint32_t value = 0;

    if (rdma_ro_enter(s)) {
        value = rdma_ro_core_read_register(s->core, addr, rdma_ro_call_time(s));
        rdma_ro_leave(s);
    }
    trace_rdma_ro_register_read(addr, value);
    return value;
}

static void rdma_ro_register_write(void *opaque, hwaddr addr, uint64_t value,
                                   unsigned size)
{
    RdmaRoState *s = opaque;

    trace_rdma_ro_register_write(addr, value);
    if (rdma_ro_enter(s)) {
        rdma_ro_core_write_register(s->core, addr, value, rdma_ro_call_time(s));
        rdma_ro_leave(s);
    }
}

/*
 * A write must be 32 bits wide. A read may have any size, because every read
 * must land the held writes (rule 6).
 */
static bool rdma_ro_register_accepts(void *opaque, hwaddr addr, unsigned size,
                                     bool is_write, MemTxAttrs attrs)
{
    if (is_write && size != 4) {
        rdma_ro_guest_error(opaque, "register write of bad size", size);
        return false;
    }
    return true;
}

static const MemoryRegionOps rdma_ro_register_ops = {
    .read = rdma_ro_register_read,
    .write = rdma_ro_register_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1,
               .max_access_size = 8,
               .accepts = rdma_ro_register_accepts },
    .impl = { .min_access_size = 4, .max_access_size = 4 },
};

static uint64_t rdma_ro_doorbell_read(void *opaque, hwaddr addr, unsigned size)
{
    rdma_ro_flush(opaque, RDMA_RO_FLUSH_REGISTER_READ);
    return 0;
}

/*
 * The core runs right here on the vCPU's thread, because waking the main loop
 * would take longer than the work itself. The idle doorbell says that this vCPU
 * is only polling.
 */
static void rdma_ro_ring_doorbell(RdmaRoState *s, uint64_t offset,
                                  uint64_t value)
{
    switch (offset % RDMA_RO_PAGE_SIZE) {
    case RDMA_RO_DB_IDLE:
        s->guest_polls = true;
        rdma_ro_poll(s);
        break;
    case RDMA_RO_DB_SEND:
        rdma_ro_note_post(s);
        break;
    }
    if (rdma_ro_enter(s)) {
        rdma_ro_core_ring_doorbell(s->core, offset, value,
                                   rdma_ro_call_time(s));
        rdma_ro_leave(s);
    }
    s->guest_polls = false;
}

static void rdma_ro_doorbell_write(void *opaque, hwaddr addr, uint64_t value,
                                   unsigned size)
{
    RdmaRoState *s = opaque;

    trace_rdma_ro_doorbell(addr, value >> 32, value);
    if (size != 8) {
        rdma_ro_guest_error(s, "doorbell of bad size", size);
    } else {
        rdma_ro_ring_doorbell(s, addr, value);
    }
}

static const MemoryRegionOps rdma_ro_doorbell_ops = {
    .read = rdma_ro_doorbell_read,
    .write = rdma_ro_doorbell_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8 },
    .impl = { .min_access_size = 1, .max_access_size = 8 },
};

/*
 * Held writes must land before a read of the MSI-X table is answered, and
 * before unmasking a vector sends its pending message. QEMU's own MSI-X regions
 * have no hook for that. So they sit in a container that is not mapped, and our
 * BAR flushes and then forwards each access.
 *
 * Returns the region to forward to, or NULL, and makes @addr relative to it.
 */
static MemoryRegion *rdma_ro_msix_target(RdmaRoState *s, hwaddr *addr)
{
    PCIDevice *pci = PCI_DEVICE(s);
    MemoryRegion *mr = &pci->msix_table_mmio;

    rdma_ro_flush(s, RDMA_RO_FLUSH_REGISTER_READ);
    if (*addr >= MSIX_PBA_OFFSET) {
        *addr -= MSIX_PBA_OFFSET;
        mr = &pci->msix_pba_mmio;
    }
    return s->core && *addr < memory_region_size(mr) ? mr : NULL;
}

static uint64_t rdma_ro_msix_read(void *opaque, hwaddr addr, unsigned size)
{
    MemoryRegion *mr = rdma_ro_msix_target(opaque, &addr);

    return mr ? mr->ops->read(mr->opaque, addr, size) : 0;
}

static void rdma_ro_msix_write(void *opaque, hwaddr addr, uint64_t value,
                               unsigned size)
{
    MemoryRegion *mr = rdma_ro_msix_target(opaque, &addr);

    if (mr) {
        mr->ops->write(mr->opaque, addr, value, size);
    }
}

static const MemoryRegionOps rdma_ro_msix_ops = {
    .read = rdma_ro_msix_read,
    .write = rdma_ro_msix_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 4, .max_access_size = 8 },
    .impl = { .min_access_size = 4, .max_access_size = 4 },
};

bool rdma_ro_init_bars(RdmaRoState *s, Error **errp)
{
    PCIDevice *pci = PCI_DEVICE(s);
    Object *obj = OBJECT(s);

    memory_region_init(&s->msix_hidden, obj, "rdma-ro-msix-hidden",
                       RDMA_RO_PAGE_SIZE);
    if (msix_init(pci, RDMA_RO_VECTORS, &s->msix_hidden, RDMA_RO_BAR_MSIX, 0,
                  &s->msix_hidden, RDMA_RO_BAR_MSIX, MSIX_PBA_OFFSET, 0,
                  errp)) {
        return false;
    }
    for (int vector = 0; vector < RDMA_RO_VECTORS; vector++) {
        msix_vector_use(pci, vector);
    }

    memory_region_init_io(&s->registers, obj, &rdma_ro_register_ops, s,
                          "rdma-ro-registers", RDMA_RO_PAGE_SIZE);
    memory_region_init_io(&s->msix_bar, obj, &rdma_ro_msix_ops, s,
                          "rdma-ro-msix", RDMA_RO_PAGE_SIZE);
    memory_region_init_io(&s->doorbells, obj, &rdma_ro_doorbell_ops, s,
                          "rdma-ro-doorbells",
                          RDMA_RO_DOORBELL_PAGES * RDMA_RO_PAGE_SIZE);
    pci_register_bar(pci, RDMA_RO_BAR_REGISTERS, 0, &s->registers);
    pci_register_bar(pci, RDMA_RO_BAR_MSIX, 0, &s->msix_bar);
    pci_register_bar(pci, RDMA_RO_BAR_DOORBELLS,
                     PCI_BASE_ADDRESS_MEM_TYPE_64 |
                         PCI_BASE_ADDRESS_MEM_PREFETCH,
                     &s->doorbells);
    return true;
}

void rdma_ro_uninit_bars(RdmaRoState *s)
{
    msix_uninit(PCI_DEVICE(s), &s->msix_hidden, &s->msix_hidden);
}
