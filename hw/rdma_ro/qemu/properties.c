/*
 * rdma-ro: properties
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/qdev-properties-system.h"
#include "hw/qdev-properties.h"
#include "hw/core/qdev-prop-internal.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "qobject/qjson.h"
#include "qobject/qnull.h"
#include "rdma_ro.h"

#define MAX_HOLD_US 1000000

static const char *const profile_strings[] = {
    [RDMA_RO_PROFILE_STRICT] = "strict",
    [RDMA_RO_PROFILE_RELAXED] = "relaxed",
    [RDMA_RO_PROFILE_FORCE_RO] = "force-ro",
};

static const QEnumLookup profile_names = {
    .array = profile_strings,
    .size = ARRAY_SIZE(profile_strings),
};

/* These properties may change while the guest runs, through qom-set. */
void rdma_ro_apply_settings(Object *obj, bool new_seed)
{
    RdmaRoState *s = RDMA_RO(obj);

    if (rdma_ro_enter(s)) {
        rdma_ro_core_change_settings(s->core, &s->settings);
        if (new_seed) {
            rdma_ro_core_restart_streams(s->core);
        }
        rdma_ro_leave(s);
    }
}

static void set_profile(Object *obj, Visitor *v, const char *name, void *opaque,
                        Error **errp)
{
    ERRP_GUARD();

    qdev_propinfo_set_enum(obj, v, name, opaque, errp);
    if (!*errp) {
        rdma_ro_apply_settings(obj, false);
    }
}

static void get_seed(Object *obj, Visitor *v, const char *name, void *opaque,
                     Error **errp)
{
    visit_type_uint64(v, name, object_field_prop_ptr(obj, opaque), errp);
}

static void set_seed(Object *obj, Visitor *v, const char *name, void *opaque,
                     Error **errp)
{
    if (visit_type_uint64(v, name, object_field_prop_ptr(obj, opaque), errp)) {
        rdma_ro_apply_settings(obj, true);
    }
}

static void get_quirk(Object *obj, Visitor *v, const char *name, void *opaque,
                      Error **errp)
{
    visit_type_bool(v, name, object_field_prop_ptr(obj, opaque), errp);
}

static void set_quirk(Object *obj, Visitor *v, const char *name, void *opaque,
                      Error **errp)
{
    if (visit_type_bool(v, name, object_field_prop_ptr(obj, opaque), errp)) {
        rdma_ro_apply_settings(obj, false);
    }
}

static const PropertyInfo profile_info = {
    .type = "RdmaRoProfile",
    .enum_table = &profile_names,
    .realized_set_allowed = true,
    .get = qdev_propinfo_get_enum,
    .set = set_profile,
    .set_default_value = qdev_propinfo_set_default_value_enum,
};

static const PropertyInfo seed_info = {
    .type = "uint64",
    .realized_set_allowed = true,
    .get = get_seed,
    .set = set_seed,
    .set_default_value = qdev_propinfo_set_default_value_uint,
};

static const PropertyInfo quirk_info = {
    .type = "bool",
    .realized_set_allowed = true,
    .get = get_quirk,
    .set = set_quirk,
};

#define DEFINE_PROP_QUIRK(name, field) \
    DEFINE_PROP(name, RdmaRoState, settings.field, quirk_info, bool)

static const Property rdma_ro_properties[] = {
    DEFINE_NIC_PROPERTIES(RdmaRoState, conf),
    DEFINE_PROP_SIGNED("profile", RdmaRoState, settings.profile,
                       RDMA_RO_PROFILE_RELAXED, profile_info, RdmaRoProfile),
    DEFINE_PROP_UNSIGNED("seed", RdmaRoState, settings.seed, 1, seed_info,
                         uint64_t),
    DEFINE_PROP_UINT32("hold-us", RdmaRoState, settings.hold_us, 1000),
    DEFINE_PROP_UINT32("granule", RdmaRoState, settings.granule, 64),
    DEFINE_PROP_ON_OFF_AUTO("detect", RdmaRoState, detect, ON_OFF_AUTO_AUTO),
    DEFINE_PROP_QUIRK("relaxed-atomics", relaxed_atomics),
    DEFINE_PROP_QUIRK("broken-root-complex", broken_root_complex),
    DEFINE_PROP_QUIRK("flush-before-ack", flush_before_ack),
};

static const struct {
    const char *name;
    const char *text;
} descriptions[] = {
    { "profile", "strict, relaxed or force-ro" },
    { "seed", "Decides which messages are late, and how" },
    { "hold-us", "How long a write is held, in microseconds" },
    { "granule", "The bytes of a relaxed write that land in order" },
    { "detect", "Watch for stale reads; auto does so under TCG" },
    { "relaxed-atomics", "Atomics carry Relaxed Ordering" },
    { "broken-root-complex", "Strict writes overtake relaxed ones" },
    { "flush-before-ack", "Data lands before it is acknowledged" },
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

static void rdma_ro_get_findings(Object *obj, Visitor *v, const char *name,
                                 void *opaque, Error **errp)
{
    RdmaRoState *s = RDMA_RO(obj);
    g_autofree char *json =
        s->detecting ? rdma_ro_core_findings(s->core) : NULL;
    QObject *value =
        json ? qobject_from_json(json, &error_abort) : QOBJECT(qnull());

    visit_type_any(v, name, &value, errp);
    qobject_unref(value);
}

static void rdma_ro_clear_findings(Object *obj, Visitor *v, const char *name,
                                   void *opaque, Error **errp)
{
    RdmaRoState *s = RDMA_RO(obj);
    QNull *null = NULL;

    if (visit_type_null(v, name, &null, errp) && s->detecting) {
        rdma_ro_core_forget_findings(s->core);
    }
    qobject_unref(null);
}

void rdma_ro_add_properties(ObjectClass *klass)
{
    device_class_set_props(DEVICE_CLASS(klass), rdma_ro_properties);
    rdma_ro_add_net_properties(klass);
    object_class_property_add_bool(klass, "dead", rdma_ro_get_dead,
                                   rdma_ro_set_dead);
    object_class_property_add(klass, "counters", "RdmaRoCounters",
                              rdma_ro_get_counters, NULL, NULL, NULL);
    object_class_property_add(klass, "findings", "RdmaRoFindings",
                              rdma_ro_get_findings, rdma_ro_clear_findings,
                              NULL, NULL);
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
