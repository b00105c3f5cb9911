/*
 * rdma-ro qtests: properties
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "pair.h"
#include "tests.h"

typedef struct Case {
    const char *name;
    const char *properties;
    uint32_t value;
} Case;

static void test_granule(const void *data)
{
    const Case *c = data;
    g_autoptr(Pair) p = pair_new(c->properties);
    bool tail_first = false;

    for (int n = 0; another_round(n, tail_first); n++) {
        View view;

        pair_hold(p);
        view = pair_view(p);
        g_assert_cmpuint(view.head % c->value, ==, 0);
        g_assert_cmpuint(view.tail % c->value, ==, 0);
        tail_first |= view.tail == c->value;
    }
}

static const Case granules[] = {
    { "default", "", 64 },
    { "smallest", "granule=4", 4 },
    { "largest", "granule=128", 128 },
};

static void test_hold(const void *data)
{
    const Case *c = data;
    g_autoptr(Pair) p = pair_new(c->properties);
    bool short_hold = false;

    g_assert_cmpint(p->hold_ns, ==, (int64_t)c->value * SCALE_US);
    for (int n = 0; another_round(n, short_hold); n++) {
        pair_hold(p);
        qtest_clock_step(p->machine.qts, p->hold_ns / 2);
        assert_held(p);
        qtest_clock_step(p->machine.qts, p->hold_ns / 2);
        short_hold |= pair_view(p).landed == MESSAGE_SIZE;
        pair_wait_holds(p, LONGEST_HOLD - 1);
        assert_landed(p);
    }
}

static const Case holds[] = {
    { "default", "", 1000 },
    { "shortest", "hold-us=1", 1 },
    { "longest", "hold-us=1000000", 1000000 },
};

/* How much of each of the first messages lands at once. */
static char *record_landings(const char *properties)
{
    g_autoptr(Pair) p = pair_new(properties);
    GString *record = g_string_new("");

    for (int n = 0; n < 16; n++) {
        pair_hold(p);
        g_string_append_printf(record, "%zu ", pair_view(p).landed);
    }
    return g_string_free(record, false);
}

static void test_seed(void)
{
    g_autofree char *first = record_landings("seed=1");
    g_autofree char *again = record_landings("seed=1");
    g_autofree char *other = record_landings("seed=2");

    g_assert_cmpstr(first, ==, again);
    g_assert_cmpstr(first, !=, other);
}

static void test_change_profile(void)
{
    g_autoptr(Pair) p = pair_new("");

    pair_hold(p);
    qtest_qmp_assert_success(
        p->machine.qts,
        "{ 'execute': 'qom-set', 'arguments':"
        "  { 'path': 'adapter1', 'property': 'profile', 'value': 'strict' } }");
    assert_landed(p);

    pair_clear(p);
    pair_write(p, p->relaxed_key, 0, MESSAGE_SIZE);
    assert_landed(p);
}

/* Only a dead adapter loses writes that it has issued (rule 9). */
static void test_dead(void)
{
    g_autoptr(Pair) p = pair_new("");
    Adapter *a = &p->receiver;

    pair_hold(p);
    qtest_qom_set_bool(a->qts, "adapter1", "dead", true);
    g_assert_cmphex(adapter_read(a, RDMA_RO_REG_ABI_VERSION), ==, UINT32_MAX);
    assert_counter(a, "lost_writes", >, 0);

    adapter_update_devctl(a, 0, PCI_EXP_DEVCTL_BCR_FLR);
    g_assert_false(qtest_qom_get_bool(a->qts, "adapter1", "dead"));
    adapter_probe(a, &p->machine, a->number);
    pair_wait_holds(p, LONGEST_HOLD);
    g_assert_cmpuint(pair_view(p).landed, <, MESSAGE_SIZE);
}

static void test_mac(void)
{
    g_auto(Machine) m = {};
    Adapter a;

    machine_start(&m, 1, "mac=02:11:22:33:44:55", NULL);
    adapter_probe(&a, &m, 0);
    g_assert_cmphex(adapter_read(&a, RDMA_RO_REG_MAC_LOW), ==, 0x33221102);
    g_assert_cmphex(adapter_read(&a, RDMA_RO_REG_MAC_HIGH), ==, 0x5544);
}

static void test_data_in_order(const void *data)
{
    const Case *c = data;
    Command query = { .opcode = RDMA_RO_CMD_QUERY_DEVICE };
    g_auto(Machine) m = {};
    Adapter a;

    machine_start(&m, 1, c->properties, NULL);
    adapter_probe(&a, &m, 0);
    g_assert_cmphex(adapter_command(&a, query).device_flags &
                        RDMA_RO_DEVICE_DATA_IN_ORDER,
                    ==, c->value);
}

static const Case profiles[] = {
    { "strict", "profile=strict", RDMA_RO_DEVICE_DATA_IN_ORDER },
    { "relaxed", "profile=relaxed", RDMA_RO_DEVICE_DATA_IN_ORDER },
    { "force-ro", "profile=force-ro", 0 },
};

static void test_refused(const void *data)
{
    const char *setting = ((const Case *)data)->name;
    g_autofree char *qemu = g_shell_quote(g_getenv("QTEST_QEMU_BINARY"));
    g_autofree char *base = machine_base_options();
    /* If QEMU accepts our device, the unknown one after it makes it exit. */
    g_autofree char *command =
        g_strdup_printf("%s %s -accel qtest -display none -device rdma-ro,%s "
                        "-device no-such-device",
                        qemu, base, setting);
    /*
     * The error must quote the property. Match the closing quote too, since
     * QEMU repeats the whole option in any error.
     */
    g_autofree char *pattern =
        g_strdup_printf("*%.*s'*", (int)strcspn(setting, "="), setting);
    g_autofree char *errors = NULL;
    int status;

    g_assert_true(
        g_spawn_command_line_sync(command, NULL, &errors, &status, NULL));
    g_test_message("%s", g_strchomp(errors));
    g_assert_true(WIFEXITED(status));
    g_assert_cmpint(WEXITSTATUS(status), ==, 1);
    g_assert_true(g_pattern_match_simple(pattern, errors));
}

static const Case bad_values[] = {
    { "dead=on" },
    { "flush-before-ack=2" },
    { "profile=fast" },
    { "seed=one" },
    { "hold-us=0" },
    { "hold-us=1000001" },
    { "hold-us=-1" },
    { "granule=0" },
    { "granule=2" },
    { "granule=48" },
    { "granule=256" },
    { "mac=02:00" },
    { "netdev=missing" },
    { "mac=01:00:5e:00:00:01" },
    { "link-loss=1.5" },
    { "link-ecn=nan" },
    { "link-queue-kib=1" },
    { "cc-period-us=0" },
    { "link-drop=all" },
    { "link-direction=up" },
    { "cc=2" },
};

void add_property_tests(void)
{
    ADD_CASES("rdma-ro/property/granule", granules, test_granule);
    ADD_CASES("rdma-ro/property/hold-us", holds, test_hold);
    ADD_CASES("rdma-ro/property/profile", profiles, test_data_in_order);
    ADD_CASES("rdma-ro/property/refused", bad_values, test_refused);
    qtest_add_func("rdma-ro/property/seed", test_seed);
    qtest_add_func("rdma-ro/property/change-profile", test_change_profile);
    qtest_add_func("rdma-ro/property/dead", test_dead);
    qtest_add_func("rdma-ro/property/mac", test_mac);
}
