/*
 * rdma-ro qtests: a driver's mistakes are counted, and do no harm
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "pair.h"
#include "tests.h"

/* If this DMA reached the control register, it would reset the adapter. */
static void test_write_to_own_bar(void)
{
    g_autoptr(Pair) p = pair_new("");
    Adapter *a = &p->receiver;
    struct rdma_ro_sge zero = { machine_alloc(&p->machine, 4), 4,
                                p->source_key };

    qp_post_write(&p->sender_qp, zero, a->registers.addr + RDMA_RO_REG_CONTROL,
                  create_physical_key(a));
    pair_await_write(p);
    pair_wait_holds(p, LONGEST_HOLD);
    assert_counter(a, "dma_faults", ==, 1);
    g_assert_cmphex(adapter_read(a, RDMA_RO_REG_CONTROL), ==,
                    RDMA_RO_CONTROL_ENABLE);

    pair_write(p, p->strict_key, 0, MESSAGE_SIZE);
    TICK_UNTIL(p, pair_view(p).landed == MESSAGE_SIZE);
}

static void test_read_of_own_bar(void)
{
    g_autoptr(Pair) p = pair_new("");
    Adapter *a = &p->sender;
    struct rdma_ro_sge bar = { a->registers.addr, 4, p->source_key };

    qp_post_write(&p->sender_qp, bar, p->target, p->strict_key);
    TICK_UNTIL(p, qp_has_completion(&p->sender_qp));
    g_assert_cmpuint(qp_take_completion(&p->sender_qp).status, ==,
                     RDMA_RO_WC_LOCAL_PROTECTION);
    assert_counter(a, "dma_faults", ==, 1);
    assert_counter(a, "tx_roce_packets", ==, 0);
}

static void ring_from_other_page(Adapter *a)
{
    adapter_doorbell(a, QP_DOORBELL_PAGE + 1, RDMA_RO_DB_SEND, QP_NUMBER, 1);
}

static void ring_from_driver_page(Adapter *a)
{
    adapter_doorbell(a, RDMA_RO_DRIVER_DOORBELL_PAGE, RDMA_RO_DB_SEND,
                     QP_NUMBER, 1);
}

static void ring_no_object(Adapter *a)
{
    adapter_doorbell(a, QP_DOORBELL_PAGE, RDMA_RO_DB_SEND, UINT32_MAX, 1);
}

static void ring_past_ring(Adapter *a)
{
    adapter_doorbell(a, QP_DOORBELL_PAGE, RDMA_RO_DB_SEND, QP_NUMBER,
                     QUEUE_DEPTH + 1);
}

static void test_bad_send_doorbells(void)
{
    void (*const mistakes[])(Adapter *) = {
        ring_from_other_page,
        ring_from_driver_page,
        ring_no_object,
        ring_past_ring,
    };
    g_autoptr(Pair) p = pair_new("");
    struct rdma_ro_sge from = { p->source, MESSAGE_SIZE, p->source_key };

    qp_put_write(&p->sender_qp, from, p->target, p->strict_key);
    for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
        mistakes[i](&p->sender);
        pair_wait_holds(p, 2 * LONGEST_HOLD);
        assert_counter(&p->sender, "guest_errors", ==, i + 1);
        assert_counter(&p->sender, "tx_roce_packets", ==, 0);
    }
    qp_doorbell(&p->sender_qp, RDMA_RO_DB_SEND, 1);
    TICK_UNTIL(p, pair_view(p).landed == MESSAGE_SIZE);
}

static void test_bad_command_doorbells(void)
{
    Command query = { .opcode = RDMA_RO_CMD_QUERY_DEVICE };
    g_auto(Machine) m = {};
    Adapter a;
    uint32_t index;

    machine_start(&m, 1, "", NULL);
    adapter_probe(&a, &m, 0);
    index = a.commands.index;
    ring_put(&a, &a.commands, &query, sizeof(query));

    adapter_doorbell(&a, QP_DOORBELL_PAGE, RDMA_RO_DB_COMMAND, 0, index + 1);
    assert_counter(&a, "guest_errors", ==, 1);
    g_assert_false(ring_has(&a, &a.commands, index));

    /* Only half of a doorbell. */
    qpci_io_writel(&a.pci, a.doorbells, RDMA_RO_DB_COMMAND, index + 1);
    g_assert_false(ring_has(&a, &a.commands, index));

    adapter_doorbell(&a, RDMA_RO_DRIVER_DOORBELL_PAGE, RDMA_RO_DB_COMMAND, 0,
                     index + 1);
    g_assert_true(ring_has(&a, &a.commands, index));
}

void add_fault_tests(void)
{
    qtest_add_func("rdma-ro/fault/write-to-own-bar", test_write_to_own_bar);
    qtest_add_func("rdma-ro/fault/read-of-own-bar", test_read_of_own_bar);
    qtest_add_func("rdma-ro/fault/bad-send-doorbells", test_bad_send_doorbells);
    qtest_add_func("rdma-ro/fault/bad-command-doorbells",
                   test_bad_command_doorbells);
}
