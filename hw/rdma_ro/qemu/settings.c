/*
 * rdma-ro: the properties that may change while the guest runs
 *
 * There is one for each live setting in the table in base/settings.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "rdma_ro.h"

static const char *const qom_types[] = {
    [RDMA_RO_SETTING_BOOL] = "bool",     [RDMA_RO_SETTING_UINT32] = "uint32",
    [RDMA_RO_SETTING_UINT64] = "uint64", [RDMA_RO_SETTING_DOUBLE] = "number",
    [RDMA_RO_SETTING_ENUM] = "str",
};

static bool rdma_ro_visit_setting(Visitor *v, const char *name,
                                  const RdmaRoSettingInfo *info,
                                  RdmaRoSettings *settings, Error **errp)
{
    const QEnumLookup lookup = { .array = info->values.names,
                                 .size = info->values.max + 1 };
    void *field = rdma_ro_setting_field(info, settings);

    switch (info->values.type) {
    case RDMA_RO_SETTING_BOOL:
        return visit_type_bool(v, name, field, errp);
    case RDMA_RO_SETTING_UINT32:
        return visit_type_uint32(v, name, field, errp);
    case RDMA_RO_SETTING_UINT64:
        return visit_type_uint64(v, name, field, errp);
    case RDMA_RO_SETTING_DOUBLE:
        return visit_type_number(v, name, field, errp);
    case RDMA_RO_SETTING_ENUM:
        return visit_type_enum(v, name, field, &lookup, errp);
    }
    g_assert_not_reached();
}

static void rdma_ro_get_setting(Object *obj, Visitor *v, const char *name,
                                void *opaque, Error **errp)
{
    rdma_ro_visit_setting(v, name, opaque, &RDMA_RO(obj)->settings, errp);
}

static void rdma_ro_set_setting(Object *obj, Visitor *v, const char *name,
                                void *opaque, Error **errp)
{
    const RdmaRoSettingInfo *info = opaque;
    RdmaRoState *s = RDMA_RO(obj);
    RdmaRoSettings settings = s->settings;
    RdmaRoSettingError error;

    if (!rdma_ro_visit_setting(v, name, info, &settings, errp)) {
        return;
    }
    if (!rdma_ro_check_setting(info, &settings, &error)) {
        error_setg(errp, "%s", error.text);
        return;
    }
    s->settings = settings;

    if (rdma_ro_enter(s)) {
        rdma_ro_core_change_settings(s->core, &s->settings);
        /* A seed makes the same choices whenever it is set. */
        if (info->offset == offsetof(RdmaRoSettings, seed)) {
            rdma_ro_core_renumber_flows(s->core);
        }
        rdma_ro_leave(s);
    }
}

/* This is for "-device rdma-ro,help". instance_init sets all the defaults. */
static void rdma_ro_show_default(ObjectProperty *prop,
                                 const RdmaRoSettingInfo *info)
{
    void *field = rdma_ro_setting_field(info, &rdma_ro_default_settings);

    switch (info->values.type) {
    case RDMA_RO_SETTING_BOOL:
        object_property_set_default_bool(prop, *(bool *)field);
        break;
    case RDMA_RO_SETTING_UINT32:
        object_property_set_default_uint(prop, *(uint32_t *)field);
        break;
    case RDMA_RO_SETTING_UINT64:
        object_property_set_default_uint(prop, *(uint64_t *)field);
        break;
    case RDMA_RO_SETTING_DOUBLE:
        /* QOM has no defaults of this type. */
        break;
    case RDMA_RO_SETTING_ENUM:
        object_property_set_default_str(prop,
                                        info->values.names[*(int *)field]);
        break;
    }
}

/* The properties of fixed settings must exist already, to get their help. */
void rdma_ro_add_settings(ObjectClass *klass)
{
    const RdmaRoSettingInfo *info;

    for (info = rdma_ro_setting_table; info->name; info++) {
        if (info->live) {
            ObjectProperty *prop = object_class_property_add(
                klass, info->name, qom_types[info->values.type],
                rdma_ro_get_setting, rdma_ro_set_setting, NULL, (void *)info);

            rdma_ro_show_default(prop, info);
        }
        object_class_property_set_description(klass, info->name, info->help);
    }
}
