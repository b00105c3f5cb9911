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

/*
 * The files form layers. Each calls only into files that are listed before it,
 * and device.c, which has the QOM type, comes last.
 */

/* cpu.c; each takes an RdmaRoLoad */
typedef struct RdmaRoLoad {
    CPUState *cpu;
    uintptr_t host_pc;
} RdmaRoLoad;

RdmaRoSite rdma_ro_load_site(void *load);
void rdma_ro_load_registers(void *load, uint64_t registers[16]);
size_t rdma_ro_load_stack(void *load, uint8_t *buf, size_t len);

/* dma.c */
void rdma_ro_load_whole(uint8_t *to, const uint8_t *from, size_t len);
bool rdma_ro_dma_read(void *opaque, uint64_t addr, uint8_t *buf, size_t len);
bool rdma_ro_dma_write(void *opaque, uint64_t addr, const uint8_t *buf,
                       size_t len);

/* observer.c */
extern const RdmaRoObserverOps rdma_ro_observer;

/* run.c */
void rdma_ro_init_wakeups(RdmaRoState *s);
void rdma_ro_uninit_wakeups(RdmaRoState *s);
uint64_t rdma_ro_now(void);
bool rdma_ro_enter(RdmaRoState *s);
void rdma_ro_leave(RdmaRoState *s);
void rdma_ro_leave_quietly(RdmaRoState *s);
void rdma_ro_run_soon(RdmaRoState *s);
void rdma_ro_cork(RdmaRoState *s, bool cork);
void rdma_ro_interrupt(void *opaque, unsigned vector);
void rdma_ro_flush(RdmaRoState *s, RdmaRoFlushCause cause);

/* config.c */
bool rdma_ro_init_capabilities(PCIDevice *pci, Error **errp);
void rdma_ro_reset_config(RdmaRoState *s);
void rdma_ro_follow_config(RdmaRoState *s);
uint32_t rdma_ro_config_read(PCIDevice *pci, uint32_t addr, int len);
void rdma_ro_config_write(PCIDevice *pci, uint32_t addr, uint32_t value,
                          int len);

/* detect.c */
bool rdma_ro_can_detect(void);
void rdma_ro_start_detector(RdmaRoState *s);
void rdma_ro_stop_detector(RdmaRoState *s);

/* net.c */
void rdma_ro_init_net(RdmaRoState *s);
void rdma_ro_uninit_net(RdmaRoState *s);
void rdma_ro_net_pump(RdmaRoState *s);
bool rdma_ro_net_send(void *opaque, const uint8_t *frame, size_t len);

/* settings.c */
void rdma_ro_add_settings(ObjectClass *klass);

/* bars.c */
bool rdma_ro_init_bars(RdmaRoState *s, Error **errp);
void rdma_ro_uninit_bars(RdmaRoState *s);

/* migration.c */
extern const VMStateDescription rdma_ro_vmstate;

/* properties.c */
void rdma_ro_add_properties(ObjectClass *klass);
bool rdma_ro_check_properties(RdmaRoState *s, Error **errp);

#endif
