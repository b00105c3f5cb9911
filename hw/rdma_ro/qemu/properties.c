/*
 * rdma-ro: the properties that are fixed at start-up, and those that report
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/qdev-properties-system.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "qemu/cutils.h"
#include "qobject/qdict.h"
#include "qobject/qjson.h"
#include "qobject/qlist.h"
#include "qobject/qnull.h"
#include "rdma_ro.h"

static bool rdma_ro_get_dead(Object *obj, Error **errp)
{
    return RDMA_RO(obj)->dead;
}

static void rdma_ro_set_dead(Object *obj, bool dead, Error **errp)
{
    RdmaRoState *s = RDMA_RO(obj);

    if (dead == s->dead) {
        return;
    }
    if (!dead) {
        error_setg(errp, "'dead' is cleared only by a reset");
    } else if (rdma_ro_enter(s)) {
        s->dead = true;
        rdma_ro_core_die(s->core);
        rdma_ro_leave(s);
    } else {
        error_setg(errp, "'dead' can be set only while the guest runs");
    }
}

static void rdma_ro_get_counters(Object *obj, Visitor *v, const char *name,
                                 void *opaque, Error **errp)
{
    RdmaRoState *s = RDMA_RO(obj);
    bool ok = true;

    if (!visit_start_struct(v, name, NULL, 0, errp)) {
        return;
    }
    for (size_t i = 0; ok && rdma_ro_counter_names[i]; i++) {
        uint64_t value = s->core ? rdma_ro_core_counter(s->core, i) : 0;

        ok = visit_type_uint64(v, rdma_ro_counter_names[i], &value, errp);
    }
    visit_end_struct(v, NULL);
}

/* The core gives lines of JSON: a summary, and then one for each verdict. */
static QObject *rdma_ro_parse_findings(RdmaRoState *s)
{
    g_autofree char *text = rdma_ro_core_findings(s->core);
    char *rest = text;
    QObject *report = qobject_from_json(qemu_strsep(&rest, "\n"), &error_abort);
    QList *findings = qlist_new();
    QList *doubts = qlist_new();

    while (rest) {
        QObject *verdict =
            qobject_from_json(qemu_strsep(&rest, "\n"), &error_abort);
        bool is_doubt = qdict_haskey(qobject_to(QDict, verdict), "doubt");

        qlist_append_obj(is_doubt ? doubts : findings, verdict);
    }
    qdict_put(qobject_to(QDict, report), "findings", findings);
    qdict_put(qobject_to(QDict, report), "doubts", doubts);
    return report;
}

static void rdma_ro_get_findings(Object *obj, Visitor *v, const char *name,
                                 void *opaque, Error **errp)
{
    RdmaRoState *s = RDMA_RO(obj);
    QObject *value =
        s->detecting ? rdma_ro_parse_findings(s) : QOBJECT(qnull());

    visit_type_any(v, name, &value, errp);
    qobject_unref(value);
}

static void rdma_ro_append_rate(void *list, uint32_t qpn, uint64_t time,
                                uint32_t mbps)
{
    QDict *sample = qdict_new();

    qdict_put_int(sample, "qpn", qpn);
    qdict_put_int(sample, "time", time);
    qdict_put_int(sample, "mbps", mbps);
    qlist_append((QList *)list, sample);
}

static void rdma_ro_get_rates(Object *obj, Visitor *v, const char *name,
                              void *opaque, Error **errp)
{
    RdmaRoState *s = RDMA_RO(obj);
    QList *list = qlist_new();
    QObject *value = QOBJECT(list);

    if (s->core) {
        rdma_ro_core_visit_rates(s->core, rdma_ro_append_rate, list);
    }
    visit_type_any(v, name, &value, errp);
    qobject_unref(list);
}

/* A report is cleared by setting it to null. */
static bool rdma_ro_visit_null(Visitor *v, const char *name, Error **errp)
{
    QNull *null = NULL;
    bool ok = visit_type_null(v, name, &null, errp);

    qobject_unref(null);
    return ok;
}

static void rdma_ro_clear_findings(Object *obj, Visitor *v, const char *name,
                                   void *opaque, Error **errp)
{
    if (rdma_ro_visit_null(v, name, errp) && RDMA_RO(obj)->detecting) {
        rdma_ro_core_forget_findings(RDMA_RO(obj)->core);
    }
}

static void rdma_ro_clear_rates(Object *obj, Visitor *v, const char *name,
                                void *opaque, Error **errp)
{
    if (rdma_ro_visit_null(v, name, errp) && RDMA_RO(obj)->core) {
        rdma_ro_core_forget_rates(RDMA_RO(obj)->core);
    }
}

/* What DEFINE_PROP_UINT32() would give, for a row of the table of settings. */
static Property rdma_ro_fixed_setting(const RdmaRoSettingInfo *info)
{
    uint32_t *initial = rdma_ro_setting_field(info, &rdma_ro_default_settings);

    assert(info->values.type == RDMA_RO_SETTING_UINT32);
    return (Property){
        .name = info->name,
        .info = &qdev_prop_uint32,
        .offset = offsetof(RdmaRoState, settings) + info->offset,
        .set_default = true,
        .defval.u = *initial,
    };
}

/* qdev refuses to change these once the device is realized. */
static void rdma_ro_add_fixed_properties(DeviceClass *dc)
{
    const Property nic[] = { DEFINE_NIC_PROPERTIES(RdmaRoState, conf) };
    const Property detect = DEFINE_PROP_ON_OFF_AUTO("detect", RdmaRoState,
                                                    detect, ON_OFF_AUTO_AUTO);
    g_autoptr(GArray) props = g_array_new(false, false, sizeof(Property));
    const RdmaRoSettingInfo *info;
    const Property *array;
    gsize count;

    g_array_append_vals(props, nic, ARRAY_SIZE(nic));
    for (info = rdma_ro_setting_table; info->name; info++) {
        if (!info->live) {
            Property prop = rdma_ro_fixed_setting(info);

            g_array_append_val(props, prop);
        }
    }
    g_array_append_vals(props, &detect, 1);

    /* The class keeps the array. */
    array = g_array_steal(props, &count);
    device_class_set_props_n(dc, array, count);
}

void rdma_ro_add_properties(ObjectClass *klass)
{
    rdma_ro_add_fixed_properties(DEVICE_CLASS(klass));
    object_class_property_set_description(
        klass, "detect", "Watch for stale reads; auto does so under TCG");
    rdma_ro_add_settings(klass);
    object_class_property_add_bool(klass, "dead", rdma_ro_get_dead,
                                   rdma_ro_set_dead);
    object_class_property_set_description(
        klass, "dead",
        "Set while running, loses held writes; a reset clears it");
    object_class_property_add(klass, "counters", "RdmaRoCounters",
                              rdma_ro_get_counters, NULL, NULL, NULL);
    object_class_property_add(klass, "findings", "RdmaRoFindings",
                              rdma_ro_get_findings, rdma_ro_clear_findings,
                              NULL, NULL);
    object_class_property_add(klass, "rates", "RdmaRoRates", rdma_ro_get_rates,
                              rdma_ro_clear_rates, NULL, NULL);
}

bool rdma_ro_check_properties(RdmaRoState *s, Error **errp)
{
    RdmaRoSettingError error;

    if (!rdma_ro_check_settings(&s->settings, &error)) {
        error_setg(errp, "%s", error.text);
        return false;
    }
    if (s->detect == ON_OFF_AUTO_ON && !rdma_ro_can_detect()) {
        error_setg(errp, "'detect' needs TCG, without icount");
        return false;
    }
    if (s->conf.macaddr.a[0] & 1) {
        error_setg(errp, "'mac' must not be a multicast address");
        return false;
    }
    if (s->conf.peers.queues > 1) {
        error_setg(errp, "'netdev' must have a single queue");
        return false;
    }
    return true;
}
