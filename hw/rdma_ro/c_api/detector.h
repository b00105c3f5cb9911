/* SPDX-License-Identifier: GPL-2.0-or-later */
/* detect/detector.h, machine.h and load.h for C. Their comments apply. */
#ifndef RDMA_RO_C_API_DETECTOR_H
#define RDMA_RO_C_API_DETECTOR_H

#include <stdbool.h>
#include <stddef.h>

#include "../base/demand.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct RdmaRoDetector RdmaRoDetector;

typedef struct RdmaRoSite {
    uint64_t address_space;
    uint64_t pc;
    uint64_t caller;
    uint64_t context;
} RdmaRoSite;

typedef struct RdmaRoRegisters {
    uint64_t pc;
    uint64_t general[16]; /* in the order of their DWARF numbers */
} RdmaRoRegisters;

enum { RDMA_RO_STACK_POINTER = 7 };

typedef struct RdmaRoDetectorOps {
    void (*lock)(void);
    void (*unlock)(void);
    uint64_t (*now)(void);
    void (*watch)(uint64_t page, bool on);
    void (*await_watches)(void);
    /* Returns false if this adapter's bus address does not lead to RAM. */
    bool (*translate)(void* opaque, uint64_t bus_address, uint64_t* address);

    /* The others describe the load that is being reported. */
    RdmaRoSite (*site)(void* cpu);
    uint64_t (*thread)(void* cpu);
    bool (*has_faulted)(void* cpu);
    void (*registers)(void* cpu, RdmaRoRegisters* into);
    /* Returns false unless the kernel made the load for a process. */
    bool (*user_registers)(void* cpu, RdmaRoRegisters* into);
    /* Copies up to `size` bytes from a virtual address, and returns how many it copied. */
    size_t (*read)(void* cpu, uint64_t address, void* into, size_t size);
} RdmaRoDetectorOps;

typedef struct RdmaRoLoaded {
    void* cpu;
    uint64_t address;
    uint64_t virtual_address;
    const uint8_t* value;
    size_t size;
    const uint8_t* page;
} RdmaRoLoaded;

/* It lasts as long as the guest. */
RdmaRoDetector* rdma_ro_detector_new(const RdmaRoDetectorOps* ops);
/* These two need the lock held. They may be called on any thread. */
RdmaRoDemand rdma_ro_detector_loaded(RdmaRoDetector* detector, const RdmaRoLoaded* load);
void rdma_ro_detector_judge(RdmaRoDetector* detector, const RdmaRoLoaded* load);

#ifdef __cplusplus
}
#endif

#endif
