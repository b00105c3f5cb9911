/*
 * rdma-ro: an RDMA adapter that reorders its writes to memory
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_RDMA_RO_H
#define HW_RDMA_RO_H

#include "hw/pci/pci_device.h"
#include "hw/rdma_ro/abi/registers.h"
#include "hw/rdma_ro/c_api/core.h"
#include "net/net.h"

#define TYPE_RDMA_RO "rdma-ro"
OBJECT_DECLARE_SIMPLE_TYPE(RdmaRoState, RDMA_RO)

struct RdmaRoState {
    PCIDevice parent_obj;

    NICConf conf;
    RdmaRoSettings settings;
    OnOffAuto detect;
    bool dead;
    bool link_down; /* only while migrating */

    RdmaRoCore *core;
    bool in_core;
    bool reset_wanted;
    bool frames_deferred;
    bool bh_pending;
    bool corked;
    bool guest_polls;
    unsigned frames_queued;
    uint32_t raised_vectors;

    bool detecting;
    NICState *nic;
    AddressSpace *dma;
    QEMUTimer *timer;
    QEMUBH *bh;
    VMChangeStateEntry *vm_state;

    MemoryRegion registers;
    MemoryRegion doorbells;
    MemoryRegion msix_bar;
    MemoryRegion msix_hidden;
};

/* run.c */
void rdma_ro_start_core(RdmaRoState *s);
void rdma_ro_stop_core(RdmaRoState *s);
uint64_t rdma_ro_now(void);
bool rdma_ro_enter(RdmaRoState *s);
void rdma_ro_leave(RdmaRoState *s);
void rdma_ro_leave_quietly(RdmaRoState *s);
void rdma_ro_run_soon(RdmaRoState *s);
void rdma_ro_ring(RdmaRoState *s, uint64_t offset, uint64_t value);
void rdma_ro_flush(RdmaRoState *s, RdmaRoFlushCause cause);

/* bars.c */
bool rdma_ro_init_bars(RdmaRoState *s, Error **errp);
void rdma_ro_uninit_bars(RdmaRoState *s);

/* cpu.c; each takes an RdmaRoLoad */
typedef struct RdmaRoLoad {
    CPUState *cpu;
    uintptr_t host_pc;
} RdmaRoLoad;

RdmaRoSite rdma_ro_load_site(void *load);
void rdma_ro_load_registers(void *load, uint64_t registers[16]);
size_t rdma_ro_load_stack(void *load, uint8_t *buf, size_t len);

/* detect.c */
bool rdma_ro_can_detect(void);
void rdma_ro_start_detector(RdmaRoState *s);
void rdma_ro_stop_detector(RdmaRoState *s);

/* device.c */
void rdma_ro_follow_config(RdmaRoState *s);

/* dma.c */
void rdma_ro_load_whole(uint8_t *to, const uint8_t *from, size_t len);
bool rdma_ro_dma_read(void *opaque, uint64_t addr, uint8_t *buf, size_t len);
bool rdma_ro_dma_write(void *opaque, uint64_t addr, const uint8_t *buf,
                       size_t len);

/* migration.c */
extern const VMStateDescription rdma_ro_vmstate;

/* net.c */
void rdma_ro_init_net(RdmaRoState *s);
void rdma_ro_net_uncork(RdmaRoState *s);
void rdma_ro_net_pump(RdmaRoState *s);
bool rdma_ro_net_send(void *opaque, const uint8_t *frame, size_t len);

/* observer.c */
extern const RdmaRoObserverOps rdma_ro_observer;

/* properties.c */
void rdma_ro_add_properties(ObjectClass *klass);
bool rdma_ro_check_properties(RdmaRoState *s, Error **errp);

/* settings.c */
void rdma_ro_add_settings(ObjectClass *klass);

#endif
