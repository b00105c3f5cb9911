/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The settings that a user can choose, in one table. The structures and their defaults, QEMU's
 * properties and the range checks are all made from it. This header is both C and C++.
 */
#ifndef RDMA_RO_BASE_SETTINGS_H
#define RDMA_RO_BASE_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum RdmaRoProfile {
    RDMA_RO_PROFILE_STRICT,
    RDMA_RO_PROFILE_RELAXED,
    RDMA_RO_PROFILE_FORCE_RO,
} RdmaRoProfile;

typedef enum RdmaRoDirection {
    RDMA_RO_DIRECTION_OUT,
    RDMA_RO_DIRECTION_IN,
    RDMA_RO_DIRECTION_BOTH,
} RdmaRoDirection;

typedef enum RdmaRoPacketKind {
    RDMA_RO_PACKET_NONE,
    RDMA_RO_PACKET_SEND,
    RDMA_RO_PACKET_WRITE,
    RDMA_RO_PACKET_READ,
    RDMA_RO_PACKET_ATOMIC,
    RDMA_RO_PACKET_RESPONSE,
    RDMA_RO_PACKET_ACK,
    RDMA_RO_PACKET_NAK,
    RDMA_RO_PACKET_CNP,
} RdmaRoPacketKind;

/*
 * The table, in three parts. To add a setting, add a row here and one in docs/device.md or
 * docs/congestion.md. A row is
 *
 *     X(C type, field, property name, default, allowed values, live or fixed, help text)
 *
 * A live setting may change while the guest runs. A fixed one may not, and must be a uint32_t.
 * The allowed values are one of these, which settings.cpp defines:
 *
 *     on_off                    for bool
 *     range(min, max)           for uint32_t
 *     powers_of_two(min, max)   for uint32_t
 *     any_uint64                for uint64_t
 *     probability               for double: from 0 to 1
 *     one_of(names...)          for an enum: the name of each value, in the enum's order
 */
/* clang-format off */

/* The ordering of writes. docs/ordering.md explains these. */
#define RDMA_RO_ORDERING_SETTINGS(X) \
    X(RdmaRoProfile, profile, "profile", RDMA_RO_PROFILE_RELAXED, \
      one_of("strict", "relaxed", "force-ro"), live, \
      "strict, relaxed or force-ro") \
    X(uint64_t, seed, "seed", 1, any_uint64, live, \
      "Decides which messages are late, and how") \
    X(uint32_t, hold_us, "hold-us", 1000, range(1, 1000000), fixed, \
      "How long a write is held, in microseconds") \
    X(uint32_t, patience_ms, "patience-ms", 250, range(1, 10000), live, \
      "With the detector, how long a write waits to be asked for") \
    X(uint32_t, granule, "granule", 64, powers_of_two(4, 128), fixed, \
      "The bytes of a relaxed write that land in order") \
    X(bool, relaxed_atomics, "relaxed-atomics", false, on_off, live, \
      "Atomics carry Relaxed Ordering") \
    X(bool, broken_root_complex, "broken-root-complex", false, on_off, live, \
      "Strict writes overtake relaxed ones") \
    X(bool, flush_before_ack, "flush-before-ack", false, on_off, live, \
      "Data lands before it is acknowledged")

/* DCQCN. docs/congestion.md explains these. */
#define RDMA_RO_CONGESTION_SETTINGS(X) \
    X(bool, enabled, "cc", true, on_off, live, \
      "Congestion control, by DCQCN") \
    X(uint32_t, cnp_interval_us, "cc-cnp-us", 1000, range(0, 1000000), live, \
      "The least time between two CNPs for one queue pair") \
    X(uint32_t, period_us, "cc-period-us", 2000, range(1, 1000000), live, \
      "The time without a CNP after which a rate rises") \
    X(uint32_t, gain_divisor, "cc-gain", 256, range(1, 1000000), live, \
      "The reciprocal of DCQCN's g") \
    X(uint32_t, increase_mbps, "cc-increase-mbps", 2, range(1, 1000000), live, \
      "The step of additive increase") \
    X(uint32_t, min_mbps, "cc-min-mbps", 10, range(1, 1000000), live, \
      "No rate is cut below this") \
    X(uint32_t, max_mbps, "cc-max-mbps", 10000, range(1, 1000000), live, \
      "The first cut starts from this rate")

/* The link model, also in docs/congestion.md. With the defaults the link is perfect. */
#define RDMA_RO_LINK_SETTINGS(X) \
    X(double, loss, "link-loss", 0, probability, live, \
      "The chance that a packet is lost") \
    X(double, duplication, "link-duplicate", 0, probability, live, \
      "The chance that a packet arrives twice") \
    X(double, reordering, "link-reorder", 0, probability, live, \
      "The chance that a packet takes a detour") \
    X(double, corruption, "link-corrupt", 0, probability, live, \
      "The chance that one bit of a packet flips") \
    X(double, ecn, "link-ecn", 0, probability, live, \
      "The chance that a packet is marked as congested") \
    X(uint32_t, delay_us, "link-delay-us", 0, range(0, 10000000), live, \
      "Delays every packet") \
    X(uint32_t, mbps, "link-mbps", 0, range(0, 100000), live, \
      "The rate of a bottleneck, or 0 for none") \
    X(uint32_t, queue_kib, "link-queue-kib", 1024, range(8, 32768), live, \
      "The size of the bottleneck's queue") \
    X(RdmaRoPacketKind, drop, "link-drop", RDMA_RO_PACKET_NONE, \
      one_of("none", "send", "write", "read", "atomic", "response", "ack", "nak", "cnp"), live, \
      "Loses one send, write, read, atomic, response, ack, nak or cnp") \
    X(uint32_t, drop_nth, "link-drop-nth", 1, range(1, UINT32_MAX), live, \
      "Which packet of the kind link-drop is lost") \
    X(uint32_t, stall_ms, "link-stall-ms", 0, range(0, 1000000), live, \
      "Stalls responses once, for this long") \
    X(uint32_t, stall_from, "link-stall-from", 1, range(1, UINT32_MAX), live, \
      "Which response begins the stall") \
    X(RdmaRoDirection, direction, "link-direction", RDMA_RO_DIRECTION_OUT, \
      one_of("out", "in", "both"), live, \
      "The packets that the link model acts on: out, in or both")

/* clang-format on */

/* In C++, a field that an initialiser does not name has its default: {.loss = 0.1} is valid. */
#ifdef __cplusplus
#define RDMA_RO_SETTING_FIELD(type, field, name, initial, ...) type field = (initial);
#else
#define RDMA_RO_SETTING_FIELD(type, field, ...) type field;
#endif

typedef struct RdmaRoCongestionSettings {
    RDMA_RO_CONGESTION_SETTINGS(RDMA_RO_SETTING_FIELD)
} RdmaRoCongestionSettings;

typedef struct RdmaRoLinkSettings {
    RDMA_RO_LINK_SETTINGS(RDMA_RO_SETTING_FIELD)
} RdmaRoLinkSettings;

typedef struct RdmaRoSettings {
    RDMA_RO_ORDERING_SETTINGS(RDMA_RO_SETTING_FIELD)
    RdmaRoCongestionSettings congestion;
    RdmaRoLinkSettings link;
} RdmaRoSettings;

#undef RDMA_RO_SETTING_FIELD

extern const RdmaRoSettings rdma_ro_default_settings;

typedef enum RdmaRoSettingType {
    RDMA_RO_SETTING_BOOL,
    RDMA_RO_SETTING_UINT32,
    RDMA_RO_SETTING_UINT64,
    RDMA_RO_SETTING_DOUBLE,
    RDMA_RO_SETTING_ENUM, /* stored as an int */
} RdmaRoSettingType;

/* The values that a setting allows. */
typedef struct RdmaRoSettingValues {
    RdmaRoSettingType type;
    uint32_t min; /* both are inclusive, and unused for a bool or a uint64_t */
    uint32_t max;
    bool powers_of_two;
    const char* names[16]; /* of an enum's values, from 0 to max */
} RdmaRoSettingValues;

/* A row of the table, for code that loops over the settings. */
typedef struct RdmaRoSettingInfo {
    const char* name;
    const char* help;
    size_t offset; /* of the field in RdmaRoSettings */
    bool live;     /* it may change while the guest runs */
    RdmaRoSettingValues values;
} RdmaRoSettingInfo;

/* All the rows, and then one whose name is NULL. */
extern const RdmaRoSettingInfo rdma_ro_setting_table[];

/* The field of `settings` that `info` describes. Like strchr(), it drops the const. */
static inline void* rdma_ro_setting_field(const RdmaRoSettingInfo* info,
                                          const RdmaRoSettings* settings) {
    return (char*)settings + info->offset;
}

/* A message for the user, such as "'hold-us' must be from 1 to 1000000". */
typedef struct RdmaRoSettingError {
    char text[256];
} RdmaRoSettingError;

/* Returns false, and fills `error`, if a setting has a value that the table does not allow. */
bool rdma_ro_check_setting(const RdmaRoSettingInfo* info, const RdmaRoSettings* settings,
                           RdmaRoSettingError* error);
/* The same for all of them. The error is about the first in the table. */
bool rdma_ro_check_settings(const RdmaRoSettings* settings, RdmaRoSettingError* error);

#ifdef __cplusplus
}
#endif

#endif
