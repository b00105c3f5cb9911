/*
 * rdma-ro qtests: which writes may pass which (rules 1 to 4)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "pair.h"
#include "tests.h"

#define FLAG_SIZE 8

typedef enum Expectation {
    REORDERED,
    LATE_BUT_IN_ORDER,
    AT_ONCE,
} Expectation;

typedef struct Case {
    const char *name;
    const char *properties;
    Expectation expectation;
    bool strict_data;
    bool strict_flag;
    bool clear_enable;
} Case;

typedef struct Observations {
    bool held;
    bool reordered;
} Observations;

/* Looks at the target at every tick, until the whole message is there. */
static void watch(Pair *p, Observations *seen)
{
    View view = pair_view(p);

    for (int ticks = 0; view.landed < MESSAGE_SIZE; ticks++) {
        g_assert_cmpint(ticks, <, MAX_TICKS);
        seen->held = true;
        seen->reordered |= view.landed > view.head;
        pair_tick(p);
        view = pair_view(p);
    }
}

static Pair *start_case(const Case *c)
{
    Pair *p = pair_new(c->properties);

    if (c->clear_enable) {
        adapter_update_devctl(&p->receiver, PCI_EXP_DEVCTL_RELAX_EN, 0);
    }
    return p;
}

static uint32_t key_for(Pair *p, bool strict)
{
    return strict ? p->strict_key : p->relaxed_key;
}

static bool has_seen_enough(const Case *c, Observations seen)
{
    return c->expectation == AT_ONCE ||
           (c->expectation == REORDERED ? seen.reordered : seen.held);
}

/* Litmus row 1. */
static void test_one_write(const void *data)
{
    const Case *c = data;
    g_autoptr(Pair) p = start_case(c);
    bool reorders = c->expectation == REORDERED;
    Observations seen = {};

    for (int n = 0; another_round(n, has_seen_enough(c, seen)); n++) {
        pair_clear(p);
        pair_write(p, key_for(p, c->strict_data), 0, MESSAGE_SIZE);
        watch(p, &seen);
    }
    g_assert_cmpint(seen.reordered, ==, reorders);
    g_assert_cmpint(seen.held, ==, c->expectation != AT_ONCE);

    /*
     * The counters also reveal a reordering that lasted for less than a tick.
     */
    g_assert_cmpint(adapter_counter(&p->receiver, "overtakes") > 0, ==,
                    reorders);
    g_assert_cmpint(adapter_counter(&p->receiver, "relaxed_tlps") > 0, ==,
                    reorders);
}

static const Case one_write_cases[] = {
    { "relaxed-key", "", REORDERED },
    { "strict-key", "", LATE_BUT_IN_ORDER, .strict_data = true },
    { "enable-clear", "", LATE_BUT_IN_ORDER, .clear_enable = true },
    { "strict-profile", "profile=strict", AT_ONCE },
    { "force-ro", "profile=force-ro", REORDERED, .strict_data = true },
    { "force-ro-enable-clear", "profile=force-ro", LATE_BUT_IN_ORDER,
      .clear_enable = true },
};

/* Litmus row 4: only the attribute of the later write counts. */
static void test_data_then_flag(const void *data)
{
    const Case *c = data;
    g_autoptr(Pair) p = start_case(c);
    const size_t data_size = MESSAGE_SIZE - FLAG_SIZE;
    bool raced = false, passed = false;

    for (int n = 0;
         another_round(n, c->expectation == REORDERED ? passed : raced); n++) {
        pair_clear(p);
        pair_write(p, key_for(p, c->strict_data), 0, data_size);
        raced |= pair_view(p).landed < data_size;
        pair_write(p, key_for(p, c->strict_flag), data_size, FLAG_SIZE);
        TICK_UNTIL(p, pair_view(p).tail >= FLAG_SIZE);
        passed |= pair_view(p).landed < MESSAGE_SIZE;
    }
    g_assert_cmpint(passed, ==, c->expectation == REORDERED);
}

static const Case data_then_flag_cases[] = {
    { "relaxed-flag", "", REORDERED, .strict_data = true },
    { "strict-flag", "", LATE_BUT_IN_ORDER, .strict_flag = true },
};

/*
 * Enable Relaxed Ordering applies when a write is issued, not when its key is
 * created.
 */
static void test_enable_set_again(void)
{
    g_autoptr(Pair) p = pair_new("");
    Observations seen = {};

    adapter_update_devctl(&p->receiver, PCI_EXP_DEVCTL_RELAX_EN, 0);
    p->relaxed_key = create_region(&p->receiver, p->target, MESSAGE_SIZE, true);
    adapter_update_devctl(&p->receiver, 0, PCI_EXP_DEVCTL_RELAX_EN);
    for (int n = 0; another_round(n, seen.reordered); n++) {
        pair_hold(p);
        watch(p, &seen);
    }
    assert_counter(&p->receiver, "relaxed_tlps", >, 0);
}

void add_reorder_tests(void)
{
    ADD_CASES("rdma-ro/reorder/one-write", one_write_cases, test_one_write);
    ADD_CASES("rdma-ro/reorder/data-then-flag", data_then_flag_cases,
              test_data_then_flag);
    qtest_add_func("rdma-ro/reorder/enable-set-again", test_enable_set_again);
}
