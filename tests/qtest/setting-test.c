/*
 * rdma-ro qtests: each row of the table of settings, through QMP
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/rdma_ro/base/settings.h"
#include "qapi/error.h"
#include "qobject/qdict.h"
#include "qobject/qjson.h"
#include "machine.h"
#include "tests.h"

/* Values are JSON text, which serves for every type. */
static char *get_value(QTestState *qts, const char *name)
{
    g_autoptr(QDict) response =
        qtest_qmp(qts,
                  "{ 'execute': 'qom-get',"
                  "  'arguments': { 'path': 'adapter0', 'property': %s } }",
                  name);

    g_assert_true(qdict_haskey(response, "return"));
    return g_string_free(qobject_to_json(qdict_get(response, "return")), false);
}

/* Returns NULL, or the text of the error. */
static char *set_value(QTestState *qts, const char *name, const char *value)
{
    g_autoptr(QDict) response = qtest_qmp(
        qts,
        "{ 'execute': 'qom-set',"
        "  'arguments': { 'path': 'adapter0', 'property': %s, 'value': %p } }",
        name, qobject_from_json(value, &error_abort));
    QDict *error = qdict_get_qdict(response, "error");

    return error ? g_strdup(qdict_get_str(error, "desc")) : NULL;
}

static void assert_accepted(QTestState *qts, const char *name,
                            const char *value)
{
    g_autofree char *error = set_value(qts, name, value);
    g_autofree char *after = get_value(qts, name);

    g_assert_cmpstr(error, ==, NULL);
    g_assert_cmpstr(after, ==, value);
}

static void assert_refused(QTestState *qts, const char *name, const char *value,
                           const char *pattern)
{
    g_autofree char *before = get_value(qts, name);
    g_autofree char *error = set_value(qts, name, value);
    g_autofree char *after = get_value(qts, name);

    g_assert_nonnull(error);
    g_test_message("%s", error);
    g_assert_true(g_pattern_match_simple(pattern, error));
    g_assert_cmpstr(after, ==, before);
}

static void check_number(QTestState *qts, const RdmaRoSettingInfo *info,
                         double number)
{
    const RdmaRoSettingValues *values = &info->values;
    g_autofree char *value = g_strdup_printf("%.17g", number);
    g_autofree char *message = g_strdup_printf(
        "'%s' must be from %u to %u", info->name, values->min, values->max);

    if (number >= values->min && number <= values->max) {
        assert_accepted(qts, info->name, value);
    } else if (values->type == RDMA_RO_SETTING_UINT32 &&
               (number < 0 || number > UINT32_MAX)) {
        assert_refused(qts, info->name, value, "*expects uint32_t");
    } else {
        assert_refused(qts, info->name, value, message);
    }
}

static void check_ends(QTestState *qts, const RdmaRoSettingInfo *info,
                       double step)
{
    check_number(qts, info, info->values.min);
    check_number(qts, info, info->values.min - step);
    check_number(qts, info, info->values.max);
    check_number(qts, info, info->values.max + step);
}

static void check_names(QTestState *qts, const RdmaRoSettingInfo *info)
{
    for (uint32_t i = 0; i <= info->values.max; i++) {
        g_autofree char *value =
            g_strdup_printf("\"%s\"", info->values.names[i]);

        assert_accepted(qts, info->name, value);
    }
    assert_refused(qts, info->name, "\"other\"", "*does not accept value*");
}

static void test_live(const void *data)
{
    const RdmaRoSettingInfo *info = data;
    g_auto(Machine) m = {};

    machine_start(&m, 1, "", NULL);
    switch (info->values.type) {
    case RDMA_RO_SETTING_BOOL:
        assert_accepted(m.qts, info->name, "true");
        assert_accepted(m.qts, info->name, "false");
        break;
    case RDMA_RO_SETTING_UINT32:
        check_ends(m.qts, info, 1);
        break;
    case RDMA_RO_SETTING_UINT64:
        assert_accepted(m.qts, info->name, "0");
        assert_accepted(m.qts, info->name, "18446744073709551615");
        break;
    case RDMA_RO_SETTING_DOUBLE:
        check_ends(m.qts, info, 0.000001);
        break;
    case RDMA_RO_SETTING_ENUM:
        check_names(m.qts, info);
        break;
    }
}

/* property-test.c tries the ends of these ranges on the command line. */
static void test_fixed(const void *data)
{
    const RdmaRoSettingInfo *info = data;
    g_autofree char *value = g_strdup_printf("%u", info->values.min);
    g_auto(Machine) m = {};

    machine_start(&m, 1, "", NULL);
    assert_refused(m.qts, info->name, value, "*after it was realized");
}

void add_setting_tests(void)
{
    const RdmaRoSettingInfo *info;

    for (info = rdma_ro_setting_table; info->name; info++) {
        g_autofree char *path =
            g_strconcat("rdma-ro/setting/", info->name, NULL);

        qtest_add_data_func(path, info, info->live ? test_live : test_fixed);
    }
}
