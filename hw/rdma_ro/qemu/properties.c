/*
 * rdma-ro: properties
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/qdev-properties-system.h"
#include "hw/qdev-properties.h"
#include "hw/core/qdev-prop-internal.h"
#include "hw/rdma_ro/abi/counters.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "rdma_ro.h"

#define MAX_HOLD_US 1000000

static const QEnumLookup profile_names = {
    .array =
        (const char *const[]){
            [RDMA_RO_PROFILE_STRICT] = "strict",
            [RDMA_RO_PROFILE_RELAXED] = "relaxed",
            [RDMA_RO_PROFILE_FORCE_RO] = "force-ro",
        },
    .size = RDMA_RO_PROFILE_FORCE_RO + 1,
};

static const PropertyInfo profile_info = {
    .type = "RdmaRoProfile",
    .description = "strict, relaxed or force-ro",
    .enum_table = &profile_names,
    .get = qdev_propinfo_get_enum,
    .set = qdev_propinfo_set_enum,
    .set_default_value = qdev_propinfo_set_default_value_enum,
};

static const Property rdma_ro_properties[] = {
    DEFINE_NIC_PROPERTIES(RdmaRoState, conf),
    DEFINE_PROP_SIGNED("profile", RdmaRoState, settings.profile,
                       RDMA_RO_PROFILE_RELAXED, profile_info, RdmaRoProfile),
    DEFINE_PROP_UINT64("seed", RdmaRoState, settings.seed, 1),
    DEFINE_PROP_UINT32("hold-us", RdmaRoState, settings.hold_us, 1000),
    DEFINE_PROP_UINT32("granule", RdmaRoState, settings.granule, 64),
};

#define COUNTER_NAME(name) #name,
static const char *const counter_names[] = { RDMA_RO_COUNTERS(COUNTER_NAME) };

static void rdma_ro_get_counters(Object *obj, Visitor *v, const char *name,
                                 void *opaque, Error **errp)
{
    RdmaRoState *s = RDMA_RO(obj);
    bool ok = true;

    if (!visit_start_struct(v, name, NULL, 0, errp)) {
        return;
    }
    for (size_t i = 0; ok && i < ARRAY_SIZE(counter_names); i++) {
        uint64_t value = s->core ? rdma_ro_core_counter(s->core, i) : 0;

        ok = visit_type_uint64(v, counter_names[i], &value, errp);
    }
    visit_end_struct(v, NULL);
}

void rdma_ro_add_properties(ObjectClass *klass)
{
    device_class_set_props(DEVICE_CLASS(klass), rdma_ro_properties);
    object_class_property_set_description(
        klass, "seed", "Decides which messages are late, and how");
    object_class_property_set_description(
        klass, "hold-us", "How long a write is held, in microseconds");
    object_class_property_set_description(
        klass, "granule", "The bytes of a relaxed write that land in order");
    object_class_property_add(klass, "counters", "RdmaRoCounters",
                              rdma_ro_get_counters, NULL, NULL, NULL);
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
