/*
 * rdma-ro: the properties that may change while the guest runs
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "rdma_ro.h"

#define FIELD_OF(field) offsetof(RdmaRoSettings, field)
#define MILLION 1000000

typedef struct Setting {
    const char *name;
    size_t offset;
    const char *description;
    uint32_t least, most;
    QEnumLookup names;
} Setting;

static const RdmaRoSettings defaults = {
    .profile = RDMA_RO_PROFILE_RELAXED,
    .seed = 1,
    .congestion = RDMA_RO_DEFAULT_CONGESTION,
    .link = { .queue_kib = 1024, .drop_nth = 1, .stall_from = 1 },
};

static const Setting numbers[] = {
    { "cc-cnp-us", FIELD_OF(congestion.cnp_interval_us),
      "The least time between two CNPs for one queue pair", 0, MILLION },
    { "cc-period-us", FIELD_OF(congestion.period_us),
      "The time without a CNP after which a rate rises", 1, MILLION },
    { "cc-gain", FIELD_OF(congestion.gain_divisor),
      "The reciprocal of DCQCN's g", 1, MILLION },
    { "cc-increase-mbps", FIELD_OF(congestion.increase_mbps),
      "The step of additive increase", 1, MILLION },
    { "cc-min-mbps", FIELD_OF(congestion.min_mbps), "No rate is cut below this",
      1, MILLION },
    { "cc-max-mbps", FIELD_OF(congestion.max_mbps),
      "The first cut starts from this rate", 1, MILLION },
    { "link-delay-us", FIELD_OF(link.delay_us), "Delays every packet", 0,
      10 * MILLION },
    { "link-mbps", FIELD_OF(link.mbps),
      "The rate of a bottleneck, or 0 for none", 0, 100000 },
    { "link-queue-kib", FIELD_OF(link.queue_kib),
      "The size of the bottleneck's queue", 8, 32768 },
    { "link-drop-nth", FIELD_OF(link.drop_nth),
      "Which packet of the kind link-drop is lost", 1, UINT32_MAX },
    { "link-stall-ms", FIELD_OF(link.stall_ms),
      "Stalls responses once, for this long", 0, MILLION },
    { "link-stall-from", FIELD_OF(link.stall_from),
      "Which response begins the stall", 1, UINT32_MAX },
};

static const Setting chances[] = {
    { "link-loss", FIELD_OF(link.loss), "The chance that a packet is lost" },
    { "link-duplicate", FIELD_OF(link.duplication),
      "The chance that a packet arrives twice" },
    { "link-reorder", FIELD_OF(link.reordering),
      "The chance that a packet takes a detour" },
    { "link-corrupt", FIELD_OF(link.corruption),
      "The chance that one bit of a packet flips" },
    { "link-ecn", FIELD_OF(link.ecn),
      "The chance that a packet is marked as congested" },
};

static const Setting switches[] = {
    { "relaxed-atomics", FIELD_OF(relaxed_atomics),
      "Atomics carry Relaxed Ordering" },
    { "broken-root-complex", FIELD_OF(broken_root_complex),
      "Strict writes overtake relaxed ones" },
    { "flush-before-ack", FIELD_OF(flush_before_ack),
      "Data lands before it is acknowledged" },
    { "cc", FIELD_OF(congestion.enabled), "Congestion control, by DCQCN" },
};

static const Setting seed = { "seed", FIELD_OF(seed),
                              "Decides which messages are late, and how" };

static const char *const profiles[] = {
    [RDMA_RO_PROFILE_STRICT] = "strict",
    [RDMA_RO_PROFILE_RELAXED] = "relaxed",
    [RDMA_RO_PROFILE_FORCE_RO] = "force-ro",
};

static const char *const directions[] = {
    [RDMA_RO_DIRECTION_OUT] = "out",
    [RDMA_RO_DIRECTION_IN] = "in",
    [RDMA_RO_DIRECTION_BOTH] = "both",
};

static const char *const packet_kinds[] = {
    [RDMA_RO_PACKET_NONE] = "none",     [RDMA_RO_PACKET_SEND] = "send",
    [RDMA_RO_PACKET_WRITE] = "write",   [RDMA_RO_PACKET_READ] = "read",
    [RDMA_RO_PACKET_ATOMIC] = "atomic", [RDMA_RO_PACKET_RESPONSE] = "response",
    [RDMA_RO_PACKET_ACK] = "ack",       [RDMA_RO_PACKET_NAK] = "nak",
    [RDMA_RO_PACKET_CNP] = "cnp",
};

static const Setting choices[] = {
    { "profile", FIELD_OF(profile), "strict, relaxed or force-ro",
      .names = { .array = profiles, .size = ARRAY_SIZE(profiles) } },
    { "link-direction", FIELD_OF(link.direction),
      "The packets that the link model acts on: out, in or both",
      .names = { .array = directions, .size = ARRAY_SIZE(directions) } },
    { "link-drop", FIELD_OF(link.drop),
      "Loses one send, write, read, atomic, response, ack, nak or cnp",
      .names = { .array = packet_kinds, .size = ARRAY_SIZE(packet_kinds) } },
};

static void *field_in(const RdmaRoSettings *settings, const Setting *setting)
{
    return (char *)settings + setting->offset;
}

static void apply(Object *obj, bool new_seed)
{
    RdmaRoState *s = RDMA_RO(obj);

    if (rdma_ro_enter(s)) {
        rdma_ro_core_change_settings(s->core, &s->settings);
        if (new_seed) {
            rdma_ro_core_renumber_flows(s->core);
        }
        rdma_ro_leave(s);
    }
}

/* Each of these is both a getter and a setter. */
static void visit_number(Object *obj, Visitor *v, const char *name,
                         void *opaque, Error **errp)
{
    const Setting *setting = opaque;
    uint32_t *field = field_in(&RDMA_RO(obj)->settings, setting);
    uint32_t value = *field;

    if (!visit_type_uint32(v, name, &value, errp) || !visit_is_input(v)) {
        return;
    }
    if (value < setting->least || value > setting->most) {
        error_setg(errp, "'%s' must be from %u to %u", name, setting->least,
                   setting->most);
        return;
    }
    *field = value;
    apply(obj, false);
}

static void visit_chance(Object *obj, Visitor *v, const char *name,
                         void *opaque, Error **errp)
{
    double *field = field_in(&RDMA_RO(obj)->settings, opaque);
    double value = *field;

    if (!visit_type_number(v, name, &value, errp) || !visit_is_input(v)) {
        return;
    }
    if (value < 0 || value > 1) {
        error_setg(errp, "'%s' must be from 0 to 1", name);
        return;
    }
    *field = value;
    apply(obj, false);
}

static void visit_choice(Object *obj, Visitor *v, const char *name,
                         void *opaque, Error **errp)
{
    const Setting *setting = opaque;
    int *field = field_in(&RDMA_RO(obj)->settings, setting);

    if (visit_type_enum(v, name, field, &setting->names, errp) &&
        visit_is_input(v)) {
        apply(obj, false);
    }
}

static void visit_switch(Object *obj, Visitor *v, const char *name,
                         void *opaque, Error **errp)
{
    bool *field = field_in(&RDMA_RO(obj)->settings, opaque);

    if (visit_type_bool(v, name, field, errp) && visit_is_input(v)) {
        apply(obj, false);
    }
}

static void visit_seed(Object *obj, Visitor *v, const char *name, void *opaque,
                       Error **errp)
{
    uint64_t *field = field_in(&RDMA_RO(obj)->settings, opaque);

    if (visit_type_uint64(v, name, field, errp) && visit_is_input(v)) {
        apply(obj, true);
    }
}

static ObjectProperty *add(ObjectClass *klass, const Setting *setting,
                           const char *type, ObjectPropertyAccessor *visit)
{
    ObjectProperty *property = object_class_property_add(
        klass, setting->name, type, visit, visit, NULL, (void *)setting);

    object_class_property_set_description(klass, setting->name,
                                          setting->description);
    return property;
}

void rdma_ro_add_settings(ObjectClass *klass)
{
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
        const uint32_t *usual = field_in(&defaults, &numbers[i]);

        object_property_set_default_uint(
            add(klass, &numbers[i], "uint32", visit_number), *usual);
    }
    for (size_t i = 0; i < ARRAY_SIZE(chances); i++) {
        add(klass, &chances[i], "number", visit_chance);
    }
    for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
        const int *usual = field_in(&defaults, &choices[i]);

        object_property_set_default_str(
            add(klass, &choices[i], "str", visit_choice),
            choices[i].names.array[*usual]);
    }
    for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
        const bool *usual = field_in(&defaults, &switches[i]);

        object_property_set_default_bool(
            add(klass, &switches[i], "bool", visit_switch), *usual);
    }
    object_property_set_default_uint(add(klass, &seed, "uint64", visit_seed),
                                     defaults.seed);
}
