/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The user's choices. This is C, so that QEMU's properties can point into it. */
#ifndef RDMA_RO_CORE_SETTINGS_H
#define RDMA_RO_CORE_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum RdmaRoProfile {
    RDMA_RO_PROFILE_STRICT,
    RDMA_RO_PROFILE_RELAXED,
    RDMA_RO_PROFILE_FORCE_RO,
} RdmaRoProfile;

typedef struct RdmaRoSettings {
    RdmaRoProfile profile;
    uint64_t seed;
    uint32_t hold_us;
    uint32_t granule; /* a power of two, from 4 to 128 */

    /* What only some hardware does. */
    bool relaxed_atomics;     /* an atomic through a relaxed key passes earlier writes */
    bool broken_root_complex; /* strict writes pass relaxed ones, against rule 1 */
    bool flush_before_ack;
} RdmaRoSettings;

#endif
