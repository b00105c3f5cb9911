/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The user's choices. This is C, so that QEMU's properties can point into it. */
#ifndef RDMA_RO_BASE_SETTINGS_H
#define RDMA_RO_BASE_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum RdmaRoProfile {
    RDMA_RO_PROFILE_STRICT,
    RDMA_RO_PROFILE_RELAXED,
    RDMA_RO_PROFILE_FORCE_RO,
} RdmaRoProfile;

/* DCQCN. docs/congestion.md explains each. */
typedef struct RdmaRoCongestionSettings {
    bool enabled;
    uint32_t cnp_interval_us;
    uint32_t period_us;
    uint32_t gain_divisor;
    uint32_t increase_mbps;
    uint32_t min_mbps;
    uint32_t max_mbps;
} RdmaRoCongestionSettings;

#define RDMA_RO_DEFAULT_CONGESTION {true, 1000, 2000, 256, 2, 10, 10000}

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

/* The link model. With all zeros the link is perfect. */
typedef struct RdmaRoLinkSettings {
    double loss; /* these five are chances, for each packet */
    double duplication;
    double reordering;
    double corruption;
    double ecn;
    uint32_t delay_us;
    uint32_t mbps; /* of the bottleneck */
    uint32_t queue_kib;
    RdmaRoPacketKind drop;
    uint32_t drop_nth;
    uint32_t stall_ms;
    uint32_t stall_from;
    RdmaRoDirection direction;
} RdmaRoLinkSettings;

typedef struct RdmaRoSettings {
    RdmaRoProfile profile;
    uint64_t seed;
    uint32_t hold_us;
    uint32_t granule; /* a power of two, from 4 to 128 */

    /* What only some hardware does. */
    bool relaxed_atomics;     /* an atomic through a relaxed key passes earlier writes */
    bool broken_root_complex; /* strict writes pass relaxed ones, against rule 1 */
    bool flush_before_ack;

    RdmaRoCongestionSettings congestion;
    RdmaRoLinkSettings link;
} RdmaRoSettings;

#endif
