/*
 * rdma-ro qtests: what lands held writes (rules 6, 9 and 10)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/units.h"
#include "pair.h"
#include "tests.h"

/*
 * An action accesses the adapter only once, since with two accesses the first
 * might land the data and hide that the second does not.
 */
typedef struct Case {
    const char *name;
    void (*action)(Adapter *a);
    const char *counter;
} Case;

static void read_register(Adapter *a)
{
    g_assert_cmpuint(adapter_read(a, RDMA_RO_REG_ABI_VERSION), ==,
                     RDMA_RO_ABI_VERSION);
}

static void read_register_byte(Adapter *a)
{
    qpci_io_readb(&a->pci, a->registers, RDMA_RO_REG_ABI_VERSION);
}

static void read_doorbell(Adapter *a)
{
    g_assert_cmphex(qpci_io_readq(&a->pci, a->doorbells, 0), ==, 0);
}

static void read_msix_table(Adapter *a)
{
    uint64_t control = a->pci.msix_table_off + PCI_MSIX_ENTRY_VECTOR_CTRL;

    g_assert_cmphex(qpci_io_readl(&a->pci, a->pci.msix_table_bar, control), ==,
                    PCI_MSIX_ENTRY_CTRL_MASKBIT);
}

static void read_msix_pending(Adapter *a)
{
    g_assert_false(qpci_msix_pending(&a->pci, RDMA_RO_VECTOR_EVENTS));
}

/* Transactions Pending does not count held writes. */
static void read_config(Adapter *a)
{
    uint16_t status = qpci_config_readw(&a->pci, a->express + PCI_EXP_DEVSTA);

    g_assert_cmphex(status & PCI_EXP_DEVSTA_TRPND, ==, 0);
}

static void run_command(Adapter *a)
{
    adapter_command(a, (Command){ .opcode = RDMA_RO_CMD_QUERY_DEVICE });
}

static const Case reads[] = {
    { "register", read_register, "flushes_by_register_read" },
    { "register-byte", read_register_byte, "flushes_by_register_read" },
    { "doorbell", read_doorbell, "flushes_by_register_read" },
    { "msix-table", read_msix_table, "flushes_by_register_read" },
    { "msix-pending", read_msix_pending, "flushes_by_register_read" },
    { "config", read_config, "flushes_by_config_access" },
    { "by-device", run_command, "flushes_by_device_read" },
};

static void reset_function(Adapter *a)
{
    qpci_config_writew(&a->pci, a->express + PCI_EXP_DEVCTL,
                       PCI_EXP_DEVCTL_BCR_FLR);
}

static void clear_bus_master(Adapter *a)
{
    qpci_config_writew(&a->pci, PCI_COMMAND, PCI_COMMAND_MEMORY);
}

static void disable(Adapter *a)
{
    adapter_write(a, RDMA_RO_REG_CONTROL, 0);
}

static void reset_bus(Adapter *a)
{
    config_update(&a->port, PCI_BRIDGE_CONTROL, 0, PCI_BRIDGE_CTL_BUS_RESET);
}

static void reset_system(Adapter *a)
{
    qtest_system_reset(a->qts);
}

static void stop_vm(Adapter *a)
{
    qtest_qmp_assert_success(a->qts, "{ 'execute': 'stop' }");
}

/* If the power indicator is turned off too, QEMU unplugs the adapter. */
static void cut_power(Adapter *a, uint16_t indicator)
{
    config_update(&a->port, find_express(&a->port) + PCI_EXP_SLTCTL,
                  PCI_EXP_SLTCTL_PIC, PCI_EXP_SLTCTL_PWR_OFF | indicator);
}

static void power_off_slot(Adapter *a)
{
    cut_power(a, PCI_EXP_SLTCTL_PWR_IND_ON);
}

static const Case shutdowns[] = {
    { "flr", reset_function, "flushes_by_config_access" },
    { "bus-master", clear_bus_master, "flushes_by_config_access" },
    { "disable", disable, "flushes_by_stop" },
    { "bus-reset", reset_bus, "flushes_by_stop" },
    { "system-reset", reset_system, "flushes_by_stop" },
    { "vm-stop", stop_vm, "flushes_by_stop" },
    { "slot-power", power_off_slot, "flushes_by_stop" },
};

/* The clock stands still, so only the action can have landed the data. */
static void hold_and_flush(Pair *p, const Case *c)
{
    uint64_t before = adapter_counter(&p->receiver, c->counter);

    pair_hold(p);
    c->action(&p->receiver);
    assert_landed(p);
    assert_counter(&p->receiver, c->counter, ==, before + 1);
}

/* Litmus row 13. */
static void test_read(const void *data)
{
    g_autoptr(Pair) p = pair_new("");

    for (int n = 0; another_round(n, true); n++) {
        hold_and_flush(p, data);
    }
}

static void test_shutdown(const void *data)
{
    g_autoptr(Pair) p = pair_new("");

    hold_and_flush(p, data);
}

static void test_unplug(void)
{
    g_autoptr(Pair) p = pair_new("");

    pair_hold(p);
    qtest_qmp_device_del_send(p->machine.qts, "adapter1");
    assert_held(p);
    cut_power(&p->receiver, PCI_EXP_SLTCTL_PWR_IND_OFF);
    qtest_qmp_eventwait(p->machine.qts, "DEVICE_DELETED");
    assert_landed(p);

    /* The adapter's timer was running, and must have gone with it. */
    pair_clear(p);
    g_assert_cmphex(qpci_config_readw(&p->receiver.pci, PCI_VENDOR_ID), ==,
                    0xffff);
}

/* A doorbell is a posted write, and so no reason to land anything. */
static void test_doorbell_lands_nothing(void)
{
    g_autoptr(Pair) p = pair_new("");

    pair_hold(p);
    qp_post_empty_receive(&p->receiver_qp);
    qp_doorbell(&p->receiver_qp, RDMA_RO_DB_CQ_ARM, 0);
    assert_held(p);
    assert_counter(&p->receiver, "guest_errors", ==, 0);
}

static void test_timer(void)
{
    g_autoptr(Pair) p = pair_new("");
    bool held_long = false;

    for (int n = 0; another_round(n, held_long); n++) {
        uint64_t before;

        pair_hold(p);
        before = adapter_counter(&p->receiver, "flushes_by_timer");
        pair_wait_holds(p, LONGEST_HOLD / 2);
        held_long |= pair_view(p).landed < MESSAGE_SIZE;
        pair_wait_holds(p, LONGEST_HOLD / 2);
        assert_landed(p);
        assert_counter(&p->receiver, "flushes_by_timer", >, before);
    }
}

static void test_timer_after_resume(void)
{
    g_autoptr(Pair) p = pair_new("");

    pair_hold(p);
    stop_vm(&p->receiver);
    qtest_qmp_assert_success(p->machine.qts, "{ 'execute': 'cont' }");
    pair_hold(p);
    pair_wait_holds(p, LONGEST_HOLD);
    assert_landed(p);
}

static void test_capacity(void)
{
    const size_t size = MiB + 64 * KiB;
    g_autoptr(Pair) p = pair_new("");
    uint64_t source = machine_alloc(&p->machine, size);
    uint64_t target = machine_alloc(&p->machine, size);
    uint32_t key = create_region(&p->receiver, target, size, true);
    QTestState *qts = p->machine.qts;

    qtest_memset(qts, source, 0xff, size);
    qp_post_write(&p->sender_qp,
                  (struct rdma_ro_sge){ source, size, p->source_key }, target,
                  key);
    pair_await_write(p);
    WAIT_UNTIL(adapter_counter(&p->receiver, "rx_roce_packets") ==
               size / PATH_MTU);

    assert_counter(&p->receiver, "flushes_by_capacity", ==, 1);
    g_assert_cmphex(qtest_readb(qts, target + MiB / 2), ==, 0xff);
    g_assert_cmphex(qtest_readb(qts, target + size - PATH_MTU), ==, 0);
    pair_wait_holds(p, LONGEST_HOLD);
    g_assert_cmphex(qtest_readb(qts, target + size - PATH_MTU), ==, 0xff);
}

void add_flush_tests(void)
{
    ADD_CASES("rdma-ro/flush/read", reads, test_read);
    ADD_CASES("rdma-ro/flush/ending", shutdowns, test_shutdown);
    qtest_add_func("rdma-ro/flush/ending/unplug", test_unplug);
    qtest_add_func("rdma-ro/flush/not-by-doorbell",
                   test_doorbell_lands_nothing);
    qtest_add_func("rdma-ro/flush/timer", test_timer);
    qtest_add_func("rdma-ro/flush/timer-after-resume", test_timer_after_resume);
    qtest_add_func("rdma-ro/flush/capacity", test_capacity);
}
