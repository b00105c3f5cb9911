/*
 * rdma-ro qtests: configuration space, registers and resets
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "pair.h"
#include "tests.h"

#define DEVCTL_DEFAULT (PCI_EXP_DEVCTL_RELAX_EN | PCI_EXP_DEVCTL_READRQ_512B)
#define DEVCTL_CHANGED \
    (PCI_EXP_DEVCTL_PAYLOAD_512B | PCI_EXP_DEVCTL_READRQ_4096B)
#define DEVCAP2_NO_RO_PR_PR_PASSING BIT(10)

static uint16_t read_devctl(Adapter *a)
{
    return qpci_config_readw(&a->pci, a->express + PCI_EXP_DEVCTL);
}

static void assert_bar(Adapter *a, int bar, uint64_t size, uint32_t type)
{
    uint64_t found;

    g_assert_cmphex(qpci_config_readl(&a->pci, PCI_BASE_ADDRESS_0 + 4 * bar),
                    ==, type);
    qpci_iomap(&a->pci, bar, &found);
    g_assert_cmphex(found, ==, size);
}

static void test_identity(void)
{
    g_auto(Machine) m = {};
    Adapter a;

    machine_start(&m, 1, "", NULL);
    adapter_find(&a, &m, 0);
    g_assert_cmphex(qpci_config_readl(&a.pci, PCI_CLASS_REVISION), ==,
                    0x02000001);
    g_assert_cmpuint(qpci_config_readb(&a.pci, PCI_INTERRUPT_PIN), ==, 0);
    g_assert_cmpuint(qpci_msix_table_size(&a.pci), ==, RDMA_RO_VECTORS);
    assert_bar(&a, RDMA_RO_BAR_REGISTERS, RDMA_RO_PAGE_SIZE, 0);
    assert_bar(&a, RDMA_RO_BAR_MSIX, RDMA_RO_PAGE_SIZE, 0);
    assert_bar(&a, RDMA_RO_BAR_DOORBELLS,
               RDMA_RO_DOORBELL_PAGES * RDMA_RO_PAGE_SIZE,
               PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH);
}

static void test_express(void)
{
    g_auto(Machine) m = {};
    Adapter a;
    uint32_t devcap, devcap2;

    machine_start(&m, 1, "", NULL);
    adapter_find(&a, &m, 0);
    devcap = qpci_config_readl(&a.pci, a.express + PCI_EXP_DEVCAP);
    devcap2 = qpci_config_readl(&a.pci, a.express + PCI_EXP_DEVCAP2);
    g_assert_cmphex(devcap & PCI_EXP_DEVCAP_FLR, !=, 0);
    g_assert_cmpuint(128 << (devcap & PCI_EXP_DEVCAP_PAYLOAD), ==, 4096);
    g_assert_cmphex(devcap2 & DEVCAP2_NO_RO_PR_PR_PASSING, ==, 0);
    g_assert_cmphex(read_devctl(&a), ==, DEVCTL_DEFAULT);
}

/* The TLPs that one relaxed WRITE of the message is split into. */
static uint64_t count_relaxed_tlps(Pair *p, size_t offset, size_t size)
{
    uint64_t before = adapter_counter(&p->receiver, "relaxed_tlps");

    pair_write(p, p->relaxed_key, offset, size);
    return adapter_counter(&p->receiver, "relaxed_tlps") - before;
}

/* Rule 8. */
static void test_max_payload(void)
{
    g_autoptr(Pair) p = pair_new("");

    for (int code = 0; code <= 5; code++) {
        size_t payload = 128 << code;

        adapter_update_devctl(&p->receiver, PCI_EXP_DEVCTL_PAYLOAD,
                              code << ctz32(PCI_EXP_DEVCTL_PAYLOAD));
        g_assert_cmpuint(count_relaxed_tlps(p, 0, MESSAGE_SIZE), ==,
                         MESSAGE_SIZE / MIN(payload, PATH_MTU));
        g_assert_cmpuint(count_relaxed_tlps(p, 255, 2), ==,
                         payload <= 256 ? 2 : 1);
    }
}

static void change_devctl(Adapter *a)
{
    adapter_update_devctl(a, UINT16_MAX, DEVCTL_CHANGED);
    g_assert_cmphex(read_devctl(a), ==, DEVCTL_CHANGED);
}

/* Leaves the adapter started again. */
static void assert_objects_gone(Adapter *a)
{
    Command query = { .opcode = RDMA_RO_CMD_QUERY_QP, .object = QP_NUMBER };

    g_assert_cmphex(adapter_read(a, RDMA_RO_REG_CONTROL), ==, 0);
    g_assert_cmphex(adapter_read(a, RDMA_RO_REG_COMMAND_RING_LOW), ==, 0);
    adapter_start(a);
    g_assert_cmpuint(adapter_try_command(a, query).result, ==,
                     RDMA_RO_ERR_NO_OBJECT);
}

static void assert_function_was_reset(Adapter *a)
{
    g_assert_cmphex(qpci_config_readw(&a->pci, PCI_COMMAND), ==, 0);
    adapter_map(a);
    g_assert_true(qpci_msix_masked(&a->pci, RDMA_RO_VECTOR_EVENTS));
    assert_objects_gone(a);
}

/* The device must obey the values that it shows after a reset. */
static void assert_payload_in_use(Pair *p, size_t payload)
{
    qp_create(&p->receiver_qp, &p->receiver, RDMA_RO_QP_RC, 0);
    p->relaxed_key = create_region(&p->receiver, p->target, MESSAGE_SIZE, true);
    g_assert_cmpuint(count_relaxed_tlps(p, 0, MESSAGE_SIZE), ==,
                     MESSAGE_SIZE / payload);
}

static void test_flr(void)
{
    g_autoptr(Pair) p = pair_new("");
    Adapter *a = &p->receiver;

    adapter_mask_vector(a, RDMA_RO_VECTOR_EVENTS, false);
    change_devctl(a);
    adapter_update_devctl(a, 0, PCI_EXP_DEVCTL_BCR_FLR);
    g_assert_cmphex(read_devctl(a), ==,
                    DEVCTL_DEFAULT | PCI_EXP_DEVCTL_PAYLOAD_512B);
    assert_function_was_reset(a);
    assert_payload_in_use(p, 512);
}

static void test_system_reset(void)
{
    g_autoptr(Pair) p = pair_new("");
    Adapter *a = &p->receiver;

    adapter_mask_vector(a, RDMA_RO_VECTOR_EVENTS, false);
    change_devctl(a);
    qtest_system_reset(a->qts);
    adapter_find(a, &p->machine, a->number);
    g_assert_cmphex(read_devctl(a), ==, DEVCTL_DEFAULT);
    assert_function_was_reset(a);

    adapter_probe(&p->sender, &p->machine, 0);
    qp_create(&p->sender_qp, &p->sender, RDMA_RO_QP_RC, 1);
    p->source_key = create_physical_key(&p->sender);
    assert_payload_in_use(p, 128);
}

static void test_disable(void)
{
    g_autoptr(Pair) p = pair_new("");
    Adapter *a = &p->receiver;

    change_devctl(a);
    g_assert_cmphex(adapter_read(a, RDMA_RO_REG_CONTROL), ==,
                    RDMA_RO_CONTROL_ENABLE);
    g_assert_cmphex(adapter_read(a, RDMA_RO_REG_COMMAND_RING_LOW), ==,
                    a->commands.base);
    adapter_write(a, RDMA_RO_REG_CONTROL, 0);
    g_assert_cmphex(read_devctl(a), ==, DEVCTL_CHANGED);
    assert_objects_gone(a);
}

/* Without Bus Master Enable, work waits and is not lost. */
static void test_bus_master(void)
{
    g_autoptr(Pair) p = pair_new("");
    struct rdma_ro_sge from = { p->source, MESSAGE_SIZE, p->source_key };

    config_update(&p->sender.pci, PCI_COMMAND, PCI_COMMAND_MASTER, 0);
    qp_post_write(&p->sender_qp, from, p->target, p->strict_key);
    pair_wait_holds(p, 2 * LONGEST_HOLD);
    assert_counter(&p->sender, "tx_roce_packets", ==, 0);

    config_update(&p->sender.pci, PCI_COMMAND, 0, PCI_COMMAND_MASTER);
    TICK_UNTIL(p, pair_view(p).landed == MESSAGE_SIZE);
}

void add_config_tests(void)
{
    qtest_add_func("rdma-ro/config/identity", test_identity);
    qtest_add_func("rdma-ro/config/express", test_express);
    qtest_add_func("rdma-ro/config/max-payload", test_max_payload);
    qtest_add_func("rdma-ro/config/bus-master", test_bus_master);
    qtest_add_func("rdma-ro/config/flr", test_flr);
    qtest_add_func("rdma-ro/config/system-reset", test_system_reset);
    qtest_add_func("rdma-ro/config/disable", test_disable);
}
