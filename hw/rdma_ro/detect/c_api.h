/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The detector, for C. Addresses are offsets into the guest's RAM. */
#ifndef RDMA_RO_DETECT_C_API_H
#define RDMA_RO_DETECT_C_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct RdmaRoSite {
    uint64_t address_space;
    uint64_t pc;
    uint64_t caller;
} RdmaRoSite;

typedef struct RdmaRoDetectorOps {
    /* Loads arrive on other threads than the core's own calls. A watch begins at the unlock. */
    void (*lock)(void* opaque);
    void (*unlock)(void* opaque);
    uint64_t (*now)(void);
    bool (*translate)(void* opaque, uint64_t bus_address, uint64_t* address);
    void (*watch)(void* opaque, uint64_t page, bool on);

    RdmaRoSite (*site)(void* cpu);
    void (*registers)(void* cpu, uint64_t registers[16]);
    /* Returns how much of the stack there was. */
    size_t (*stack)(void* cpu, uint8_t* into, size_t size);
} RdmaRoDetectorOps;

#endif
