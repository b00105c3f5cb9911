/*
 * rdma-ro qtests: two linked adapters, one writing to the other's buffer
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "qobject/qdict.h"
#include "pair.h"

#define TICKS_PER_HOLD 4
#define MIN_ROUNDS 8
#define MAX_ROUNDS 1000

static int64_t query_hold_ns(QTestState *qts)
{
    g_autoptr(QDict) response = qtest_qmp(
        qts, "{ 'execute': 'qom-get',"
             "  'arguments': { 'path': 'adapter1', 'property': 'hold-us' } }");

    return qdict_get_int(response, "return") * SCALE_US;
}

Pair *pair_new(const char *properties)
{
    Pair *p = g_new0(Pair, 1);
    Machine *m = &p->machine;

    machine_start(m, 2, properties, NULL);
    adapter_probe(&p->sender, m, 0);
    adapter_probe(&p->receiver, m, 1);
    qp_create(&p->sender_qp, &p->sender, RDMA_RO_QP_RC, 1);
    qp_create(&p->receiver_qp, &p->receiver, RDMA_RO_QP_RC, 0);

    p->source = machine_alloc(m, MESSAGE_SIZE);
    p->message = machine_fill(m, p->source, MESSAGE_SIZE);
    p->source_key = create_physical_key(&p->sender);
    p->target = machine_alloc(m, MESSAGE_SIZE);
    p->relaxed_key = create_region(&p->receiver, p->target, MESSAGE_SIZE, true);
    p->strict_key = create_region(&p->receiver, p->target, MESSAGE_SIZE, false);
    p->hold_ns = query_hold_ns(m->qts);
    return p;
}

void pair_free(Pair *p)
{
    machine_stop(&p->machine);
    g_free(p->message);
    g_free(p);
}

void pair_tick(Pair *p)
{
    qtest_clock_step(p->machine.qts, p->hold_ns / TICKS_PER_HOLD);
}

void pair_wait_holds(Pair *p, int holds)
{
    qtest_clock_step(p->machine.qts, holds * p->hold_ns);
}

void pair_clear(Pair *p)
{
    pair_wait_holds(p, LONGEST_HOLD);
    qtest_memset(p->machine.qts, p->target, 0, MESSAGE_SIZE);
}

void pair_await_write(Pair *p)
{
    p->writes++;
    TICK_UNTIL(p,
               adapter_counter(&p->receiver, "rx_write_requests") == p->writes);
}

void pair_write(Pair *p, uint32_t key, size_t offset, size_t size)
{
    struct rdma_ro_sge from = { p->source + offset, size, p->source_key };

    qp_post_write(&p->sender_qp, from, p->target + offset, key);
    pair_await_write(p);
}

void pair_hold(Pair *p)
{
    int round = 0;

    do {
        g_assert_cmpint(round++, <, MAX_ROUNDS);
        pair_clear(p);
        pair_write(p, p->relaxed_key, 0, MESSAGE_SIZE);
    } while (pair_view(p).landed == MESSAGE_SIZE);
}

View pair_view(Pair *p)
{
    uint8_t target[MESSAGE_SIZE];
    View view = {};

    qtest_bufread(p->machine.qts, p->target, target, sizeof(target));
    for (size_t i = 0; i < MESSAGE_SIZE; i++) {
        if (target[i]) {
            g_assert_cmphex(target[i], ==, p->message[i]);
            view.landed++;
            view.head += view.head == i;
        }
        view.tail = target[i] ? view.tail + 1 : 0;
    }
    return view;
}

bool another_round(int round, bool seen)
{
    g_assert_cmpint(round, <, MAX_ROUNDS);
    return round < MIN_ROUNDS || !seen;
}
