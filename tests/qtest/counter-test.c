/*
 * rdma-ro qtests: the counters
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

/* flush-test.c and signal-test.c check the count of each cause of a flush. */

#include "qemu/osdep.h"
#include "hw/rdma_ro/abi/counters.h"
#include "qobject/qdict.h"
#include "pair.h"
#include "tests.h"

#define COUNTER_NAME(name) "" #name,
static const char *const names[] = { RDMA_RO_COUNTERS(COUNTER_NAME) };

/* Ethernet, IPv4, UDP, BTH and ICRC. */
#define PACKET_OVERHEAD (14 + 20 + 8 + 12 + 4)
#define RETH_SIZE 16

static void test_start_at_zero(void)
{
    g_autoptr(QDict) counters = NULL;
    g_auto(Machine) m = {};
    Adapter a;

    machine_start(&m, 1, "", NULL);
    adapter_find(&a, &m, 0);
    counters = adapter_counters(&a);
    g_assert_cmpuint(qdict_size(counters), ==, ARRAY_SIZE(names));
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        g_assert_cmpint(qdict_get_try_int(counters, names[i], -1), ==, 0);
    }
}

static void test_traffic(void)
{
    const size_t packets = MESSAGE_SIZE / PATH_MTU;
    const size_t bytes = MESSAGE_SIZE + packets * PACKET_OVERHEAD + RETH_SIZE;
    g_autoptr(Pair) p = pair_new("");
    uint64_t strict_tlps = adapter_counter(&p->receiver, "strict_tlps");

    pair_write(p, p->strict_key, 0, MESSAGE_SIZE);
    assert_counter(&p->sender, "tx_roce_packets", ==, packets);
    assert_counter(&p->sender, "tx_roce_bytes", ==, bytes);
    assert_counter(&p->receiver, "rx_roce_packets", ==, packets);
    assert_counter(&p->receiver, "rx_roce_bytes", ==, bytes);
    assert_counter(&p->receiver, "strict_tlps", ==,
                   strict_tlps + MESSAGE_SIZE / 128);
}

static void test_command_agrees(void)
{
    g_autoptr(Pair) p = pair_new("");
    g_autoptr(QDict) counters = NULL;
    uint64_t values[ARRAY_SIZE(names)];
    Command query = { .opcode = RDMA_RO_CMD_QUERY_COUNTERS,
                      .counters = { machine_alloc(&p->machine, sizeof(values)),
                                    ARRAY_SIZE(names) } };

    pair_hold(p);
    pair_clear(p);
    WAIT_UNTIL(adapter_counter(&p->receiver, "tx_roce_packets") == p->writes);
    counters = adapter_counters(&p->receiver);
    g_assert_cmpint(qdict_get_int(counters, "held_writes"), >, 0);

    adapter_command(&p->receiver, query);
    qtest_bufread(p->machine.qts, query.counters.address, values,
                  sizeof(values));
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        g_assert_cmpuint(values[i], ==, qdict_get_int(counters, names[i]));
    }
}

/* A harness reads the counters after the guest has shut down or rebooted. */
static void test_survive_reset(void)
{
    g_autoptr(Pair) p = pair_new("");

    pair_hold(p);
    qtest_system_reset(p->machine.qts);
    assert_counter(&p->receiver, "rx_write_requests", ==, p->writes);
}

void add_counter_tests(void)
{
    qtest_add_func("rdma-ro/counter/start-at-zero", test_start_at_zero);
    qtest_add_func("rdma-ro/counter/traffic", test_traffic);
    qtest_add_func("rdma-ro/counter/command-agrees", test_command_agrees);
    qtest_add_func("rdma-ro/counter/survive-reset", test_survive_reset);
}
