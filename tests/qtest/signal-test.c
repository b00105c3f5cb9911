/*
 * rdma-ro qtests: completions and interrupts come after data (rule 5)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "pair.h"
#include "tests.h"

#define VECTOR RDMA_RO_VECTOR_EVENTS

/*
 * The MSI-X address is a word in the target buffer, the probe. If the WRITE's
 * data landed after the interrupt, by however little, it would overwrite the
 * MSI-X data there.
 */
#define PROBE_OFFSET (MESSAGE_SIZE / 2)
#define PROBE_DATA 0x00c0ffee /* no byte of a message is 0 */

static void aim_vector(Pair *p)
{
    adapter_aim_vector(&p->receiver, VECTOR, p->target + PROBE_OFFSET,
                       PROBE_DATA);
}

static uint32_t read_probe(Pair *p)
{
    return qtest_readl(p->machine.qts, p->target + PROBE_OFFSET);
}

static void hold_probe(Pair *p)
{
    pair_hold(p);
    g_assert_cmphex(read_probe(p), ==, 0);
}

static void assert_interrupt_came_last(Pair *p)
{
    g_assert_cmphex(read_probe(p), ==, PROBE_DATA);
    qtest_bufwrite(p->machine.qts, p->target + PROBE_OFFSET,
                   p->message + PROBE_OFFSET, sizeof(uint32_t));
    assert_landed(p);
}

static void take_receive(Pair *p)
{
    uint32_t index = p->receiver_qp.completions.index;
    struct rdma_ro_cqe cqe = qp_take_completion(&p->receiver_qp);

    g_assert_cmpuint(cqe.status, ==, RDMA_RO_WC_SUCCESS);
    g_assert_cmphex(cqe.opcode, ==, RDMA_RO_OP_RECEIVE);
    g_assert_cmpuint(cqe.id, ==, index);
}

static void take_completion_event(Pair *p)
{
    struct rdma_ro_event event = adapter_take_event(&p->receiver);

    g_assert_cmpuint(event.type, ==, RDMA_RO_EVENT_COMPLETION);
    g_assert_cmpuint(event.object, ==, QP_NUMBER);
}

static void arm(Pair *p)
{
    qp_doorbell(&p->receiver_qp, RDMA_RO_DB_CQ_ARM,
                p->receiver_qp.completions.index);
}

/*
 * Whether a completion has forced held data to land. If the SEND is delayed,
 * the data's hold ends first, and the round proves nothing.
 */
static bool data_was_pushed(Pair *p)
{
    return adapter_counter(&p->receiver, "flushes_by_strict_write") > 0;
}

/* Litmus row 8. */
static void test_completion(void)
{
    g_autoptr(Pair) p = pair_new("");

    for (int n = 0; another_round(n, data_was_pushed(p)); n++) {
        qp_post_empty_receive(&p->receiver_qp);
        pair_hold(p);
        qp_post_empty_send(&p->sender_qp);
        TICK_UNTIL(p, qp_has_completion(&p->receiver_qp));
        assert_landed(p);
        take_receive(p);
    }
}

/* Litmus row 12. */
static void test_interrupt(void)
{
    g_autoptr(Pair) p = pair_new("");

    aim_vector(p);
    adapter_mask_vector(&p->receiver, VECTOR, false);
    for (int n = 0; another_round(n, data_was_pushed(p)); n++) {
        qp_post_empty_receive(&p->receiver_qp);
        arm(p);
        hold_probe(p);
        qp_post_empty_send(&p->sender_qp);
        TICK_UNTIL(p, read_probe(p) == PROBE_DATA);
        assert_interrupt_came_last(p);
        take_completion_event(p);
        take_receive(p);
    }
}

static void make_vector_pending(Pair *p)
{
    arm(p);
    qp_post_empty_receive(&p->receiver_qp);
    g_assert_false(qpci_msix_pending(&p->receiver.pci, VECTOR));
    qp_post_empty_send(&p->sender_qp);
    TICK_UNTIL(p, qp_has_completion(&p->receiver_qp));
    take_completion_event(p);
    g_assert_true(qpci_msix_pending(&p->receiver.pci, VECTOR));
}

static void test_unmask_vector(void)
{
    g_autoptr(Pair) p = pair_new("");

    aim_vector(p);
    make_vector_pending(p);
    hold_probe(p);
    adapter_mask_vector(&p->receiver, VECTOR, false);
    assert_interrupt_came_last(p);
    g_assert_false(qpci_msix_pending(&p->receiver.pci, VECTOR));
}

static void test_unmask_function(void)
{
    g_autoptr(Pair) p = pair_new("");
    QPCIDevice *pci = &p->receiver.pci;
    uint8_t flags =
        qpci_find_capability(pci, PCI_CAP_ID_MSIX, 0) + PCI_MSIX_FLAGS;

    config_update(pci, flags, 0, PCI_MSIX_FLAGS_MASKALL);
    aim_vector(p);
    adapter_mask_vector(&p->receiver, VECTOR, false);
    make_vector_pending(p);
    hold_probe(p);
    /* With no read first, since that would land the data. */
    qpci_config_writew(pci, flags, PCI_MSIX_FLAGS_ENABLE);
    assert_interrupt_came_last(p);
}

void add_signal_tests(void)
{
    qtest_add_func("rdma-ro/signal/completion", test_completion);
    qtest_add_func("rdma-ro/signal/interrupt", test_interrupt);
    qtest_add_func("rdma-ro/signal/unmask-vector", test_unmask_vector);
    qtest_add_func("rdma-ro/signal/unmask-function", test_unmask_function);
}
