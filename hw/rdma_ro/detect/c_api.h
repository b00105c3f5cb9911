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
    /*
     * Loads are reported on vCPU threads, at the same time as the core's own calls, so the detector
     * needs a lock. When unlock returns, every page that was newly watched must report its loads.
     */
    void (*lock)(void* opaque);
    void (*unlock)(void* opaque);
    uint64_t (*now)(void);
    /* Returns false if the bus address does not lead to RAM. */
    bool (*translate)(void* opaque, uint64_t bus_address, uint64_t* address);
    /* Starts or stops the reporting of loads from this page number. */
    void (*watch)(void* opaque, uint64_t page, bool on);

    /* These three describe the load that is being reported. */
    RdmaRoSite (*site)(void* cpu);
    void (*registers)(void* cpu, uint64_t registers[16]);
    /* Copies up to `size` bytes from the stack pointer upwards, and returns how many it copied. */
    size_t (*stack)(void* cpu, uint8_t* into, size_t size);
} RdmaRoDetectorOps;

#endif
