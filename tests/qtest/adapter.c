/*
 * rdma-ro qtests: a driver for the PCI function, its rings and commands
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/units.h"
#include "qobject/qdict.h"
#include "adapter.h"

#define EVENT_RING_DEPTH 256

void adapter_find(Adapter *a, Machine *m, int number)
{
    int bus = number + 1;
    QPCIAddress port = { .devfn = QPCI_DEVFN(ROOT_PORT_SLOT(number), 0) };
    QPCIAddress function = { .devfn = bus << 8,
                             .vendor_id = RDMA_RO_PCI_VENDOR,
                             .device_id = RDMA_RO_PCI_DEVICE };

    *a = (Adapter){ .machine = m, .qts = m->qts, .number = number };
    qpci_device_init(&a->port, m->bus, &port);
    qpci_config_writeb(&a->port, PCI_SECONDARY_BUS, bus);
    qpci_config_writeb(&a->port, PCI_SUBORDINATE_BUS, bus);
    qpci_device_init(&a->pci, m->bus, &function);
    a->express = find_express(&a->pci);
}

void adapter_map(Adapter *a)
{
    uint64_t *next = &a->machine->bus->mmio_alloc_ptr;

    qpci_config_writew(&a->port, PCI_MEMORY_BASE, *next >> 16);
    a->doorbells = qpci_iomap(&a->pci, RDMA_RO_BAR_DOORBELLS, NULL);
    a->registers = qpci_iomap(&a->pci, RDMA_RO_BAR_REGISTERS, NULL);
    qpci_msix_enable(&a->pci);
    *next = QEMU_ALIGN_UP(*next, MiB);
    qpci_config_writew(&a->port, PCI_MEMORY_LIMIT, (*next - 1) >> 16);

    qpci_device_enable(&a->port);
    qpci_device_enable(&a->pci);
}

void adapter_start(Adapter *a)
{
    Command events = { .opcode = RDMA_RO_CMD_SET_EVENT_RING,
                       .ring = adapter_new_ring(a, &a->events, EVENT_RING_DEPTH,
                                                sizeof(struct rdma_ro_event)) };
    Command port = { .opcode = RDMA_RO_CMD_SET_PORT,
                     .port = { ADAPTER_MAC(a->number), RDMA_RO_PORT_ENABLED } };
    Command gid = { .opcode = RDMA_RO_CMD_SET_GID,
                    .gid = { ADAPTER_GID(a->number), ADAPTER_MAC(a->number),
                             RDMA_RO_NO_VLAN } };

    a->commands = (Ring){ .base = machine_alloc(a->machine, RDMA_RO_PAGE_SIZE),
                          .depth = RDMA_RO_COMMAND_SLOTS,
                          .stride = sizeof(struct rdma_ro_command_slot) };
    adapter_write(a, RDMA_RO_REG_COMMAND_RING_LOW, a->commands.base);
    adapter_write(a, RDMA_RO_REG_COMMAND_RING_HIGH, a->commands.base >> 32);
    adapter_write(a, RDMA_RO_REG_CONTROL, RDMA_RO_CONTROL_ENABLE);
    adapter_command(a, events);
    adapter_command(a, port);
    adapter_command(a, gid);
}

void adapter_probe(Adapter *a, Machine *m, int number)
{
    adapter_find(a, m, number);
    adapter_map(a);
    adapter_start(a);
}

uint8_t find_express(QPCIDevice *pci)
{
    uint8_t capability = qpci_find_capability(pci, PCI_CAP_ID_EXP, 0);

    g_assert_cmphex(capability, !=, 0);
    return capability;
}

void config_update(QPCIDevice *pci, uint8_t offset, uint16_t clear,
                   uint16_t set)
{
    qpci_config_writew(pci, offset,
                       (qpci_config_readw(pci, offset) & ~clear) | set);
}

void adapter_update_devctl(Adapter *a, uint16_t clear, uint16_t set)
{
    config_update(&a->pci, a->express + PCI_EXP_DEVCTL, clear, set);
}

uint32_t adapter_read(Adapter *a, enum rdma_ro_register offset)
{
    return qpci_io_readl(&a->pci, a->registers, offset);
}

void adapter_write(Adapter *a, enum rdma_ro_register offset, uint32_t value)
{
    qpci_io_writel(&a->pci, a->registers, offset, value);
}

void adapter_doorbell(Adapter *a, uint32_t page, enum rdma_ro_doorbell kind,
                      uint32_t object, uint32_t index)
{
    qpci_io_writeq(&a->pci, a->doorbells, page * RDMA_RO_PAGE_SIZE + kind,
                   RDMA_RO_DOORBELL(object, index));
}

static void write_vector(Adapter *a, enum rdma_ro_vector vector, int offset,
                         uint32_t value)
{
    qpci_io_writel(
        &a->pci, a->pci.msix_table_bar,
        a->pci.msix_table_off + vector * PCI_MSIX_ENTRY_SIZE + offset, value);
}

void adapter_aim_vector(Adapter *a, enum rdma_ro_vector vector,
                        uint64_t address, uint32_t data)
{
    write_vector(a, vector, PCI_MSIX_ENTRY_LOWER_ADDR, address);
    write_vector(a, vector, PCI_MSIX_ENTRY_UPPER_ADDR, address >> 32);
    write_vector(a, vector, PCI_MSIX_ENTRY_DATA, data);
}

void adapter_mask_vector(Adapter *a, enum rdma_ro_vector vector, bool masked)
{
    write_vector(a, vector, PCI_MSIX_ENTRY_VECTOR_CTRL,
                 masked ? PCI_MSIX_ENTRY_CTRL_MASKBIT : 0);
}

Reply adapter_try_command(Adapter *a, Command command)
{
    struct rdma_ro_command_slot slot;
    Ring replies = a->commands;

    ring_put(a, &a->commands, &command, sizeof(command));
    adapter_doorbell(a, RDMA_RO_DRIVER_DOORBELL_PAGE, RDMA_RO_DB_COMMAND, 0,
                     a->commands.index);
    ring_take(a, &replies, &slot);
    return slot.reply;
}

Reply adapter_command(Adapter *a, Command command)
{
    Reply reply = adapter_try_command(a, command);

    g_assert_cmpuint(reply.result, ==, RDMA_RO_OK);
    return reply;
}

struct rdma_ro_pages adapter_list_pages(Adapter *a, uint64_t base, size_t size)
{
    struct rdma_ro_page_chunk chunk;
    struct rdma_ro_pages pages = {
        .first_chunk = machine_alloc(a->machine, sizeof(chunk)),
        .count = DIV_ROUND_UP(size, RDMA_RO_PAGE_SIZE),
    };

    g_assert_cmpuint(pages.count, <=, RDMA_RO_CHUNK_PAGES);
    for (uint32_t i = 0; i < pages.count; i++) {
        chunk.page[i] = base + i * RDMA_RO_PAGE_SIZE;
    }
    qtest_bufwrite(a->qts, pages.first_chunk, &chunk,
                   pages.count * sizeof(chunk.page[0]));
    return pages;
}

struct rdma_ro_ring adapter_new_ring(Adapter *a, Ring *ring, uint32_t depth,
                                     uint32_t stride)
{
    size_t size = depth * stride;

    *ring = (Ring){ machine_alloc(a->machine, size), depth, stride };
    return (struct rdma_ro_ring){ adapter_list_pages(a, ring->base, size),
                                  depth, stride };
}

struct rdma_ro_event adapter_take_event(Adapter *a)
{
    struct rdma_ro_event event;

    ring_take(a, &a->events, &event);
    adapter_doorbell(a, RDMA_RO_DRIVER_DOORBELL_PAGE, RDMA_RO_DB_EVENT, 0,
                     a->events.index);
    return event;
}

QDict *adapter_counters(Adapter *a)
{
    g_autofree char *path = g_strdup_printf("adapter%d", a->number);

    return qtest_qmp_assert_success_ref(
        a->qts,
        "{ 'execute': 'qom-get',"
        "  'arguments': { 'path': %s, 'property': 'counters' } }",
        path);
}

uint64_t adapter_counter(Adapter *a, const char *name)
{
    g_autoptr(QDict) counters = adapter_counters(a);

    g_assert_true(qdict_haskey(counters, name));
    return qdict_get_int(counters, name);
}

uint64_t ring_entry(const Ring *ring, uint32_t index)
{
    return ring->base + index % ring->depth * ring->stride;
}

bool ring_has(Adapter *a, const Ring *ring, uint32_t index)
{
    uint64_t mark = ring_entry(ring, index) + ring->stride - sizeof(uint32_t);

    return qtest_readl(a->qts, mark) == RDMA_RO_MARK(index);
}

void ring_put(Adapter *a, Ring *ring, const void *entry, size_t size)
{
    qtest_bufwrite(a->qts, ring_entry(ring, ring->index++), entry, size);
}

void ring_take(Adapter *a, Ring *ring, void *entry)
{
    g_assert_true(ring_has(a, ring, ring->index));
    qtest_bufread(a->qts, ring_entry(ring, ring->index++), entry, ring->stride);
}
