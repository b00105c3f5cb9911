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

#define MAX_HOLD_US 1000000

static const Property rdma_ro_properties[] = {
    DEFINE_NIC_PROPERTIES(RdmaRoState, conf),
    DEFINE_PROP_UINT32("hold-us", RdmaRoState, settings.hold_us, 1000),
    DEFINE_PROP_UINT32("granule", RdmaRoState, settings.granule, 64),
    DEFINE_PROP_ON_OFF_AUTO("detect", RdmaRoState, detect, ON_OFF_AUTO_AUTO),
};

static const struct {
    const char *name;
    const char *text;
} descriptions[] = {
    { "hold-us", "How long a write is held, in microseconds" },
    { "granule", "The bytes of a relaxed write that land in order" },
    { "detect", "Watch for stale reads; auto does so under TCG" },
    { "dead", "Set while running, loses held writes; a reset clears it" },
};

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

/* The core gives lines of JSON: a summary, and then one for each finding. */
static QObject *rdma_ro_parse_findings(RdmaRoState *s)
{
    g_autofree char *text = rdma_ro_core_findings(s->core);
    char *rest = text;
    QObject *report = qobject_from_json(qemu_strsep(&rest, "\n"), &error_abort);
    QList *findings = qlist_new();

    while (rest) {
        qlist_append_obj(findings, qobject_from_json(qemu_strsep(&rest, "\n"),
                                                     &error_abort));
    }
    qdict_put(qobject_to(QDict, report), "findings", findings);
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

void rdma_ro_add_properties(ObjectClass *klass)
{
    device_class_set_props(DEVICE_CLASS(klass), rdma_ro_properties);
    rdma_ro_add_settings(klass);
    object_class_property_add_bool(klass, "dead", rdma_ro_get_dead,
                                   rdma_ro_set_dead);
    object_class_property_add(klass, "counters", "RdmaRoCounters",
                              rdma_ro_get_counters, NULL, NULL, NULL);
    object_class_property_add(klass, "findings", "RdmaRoFindings",
                              rdma_ro_get_findings, rdma_ro_clear_findings,
                              NULL, NULL);
    object_class_property_add(klass, "rates", "RdmaRoRates", rdma_ro_get_rates,
                              rdma_ro_clear_rates, NULL, NULL);
    for (size_t i = 0; i < ARRAY_SIZE(descriptions); i++) {
        object_class_property_set_description(klass, descriptions[i].name,
                                              descriptions[i].text);
    }
}

bool rdma_ro_check_properties(RdmaRoState *s, Error **errp)
{
    const RdmaRoSettings *settings = &s->settings;

    if (settings->hold_us < 1 || settings->hold_us > MAX_HOLD_US) {
        error_setg(errp, "'hold-us' must be from 1 to %d", MAX_HOLD_US);
        return false;
    }
    if (!is_power_of_2(settings->granule) || settings->granule < 4 ||
        settings->granule > 128) {
        error_setg(errp, "'granule' must be 4, 8, 16, 32, 64 or 128");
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
