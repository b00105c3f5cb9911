/*
 * rdma-ro: an RDMA adapter that reorders its writes to memory
 *
 * The adapter itself is a C++ library, "the core", which does no I/O. The files
 * here connect it to QEMU's PCI bus, guest memory, timers and net layer.
 *
 * The core may "hold" a DMA write: keep it back for a while, as a PCIe fabric
 * can. The write "lands" when it is stored into guest memory, and to "flush" is
 * to land all held writes. Rule numbers are those of docs/ordering.md.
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

/* The BQL protects all of this. */
struct RdmaRoState {
    PCIDevice parent_obj;

    /* Properties */
    NICConf conf;
    RdmaRoSettings settings; /* the core keeps a copy */
    OnOffAuto detect;
    bool dead; /* an injected fault: nothing answers until the next reset */

    /* NULL unless realized. An MSI-X message can unplug us, and so clear it. */
    RdmaRoCore *core;
    /* True between rdma_ro_enter() and rdma_ro_leave(). */
    bool in_core;
    /* True while the core runs on the thread of a vCPU that only polls. */
    bool guest_polls;
    /* The core is to be reset by the next rdma_ro_leave(). */
    bool reset_pending;
    /* One bit for each MSI-X vector that is raised but not yet sent. */
    uint32_t raised_vectors;
    /* True if the stale-read detector runs; "detect" may have said auto. */
    bool detecting;
    /* The vCPU that rang a send doorbell last, until it halts. */
    CPUState *poster;

    /* These run the core: the timer at its next deadline, the BH at once. */
    QEMUTimer *timer;
    QEMUBH *bh;
    bool bh_pending;
    VMChangeStateEntry *vm_state;

    NICState *nic;
    /* The backend is collecting our frames, to send them in one batch. */
    bool corked;
    /* How many of our frames wait in the net layer for room in the backend. */
    unsigned frames_queued;
    /* Incoming frames may wait in the net layer, for the BH to fetch them. */
    bool frames_deferred;
    /* A copy of the NIC's flag, valid only while migrating. */
    bool link_down;

    /* Where DMA goes, whether or not Bus Master Enable is still set. */
    AddressSpace *dma;
    MemoryRegion registers;
    MemoryRegion doorbells;
    /* The BAR that the guest sees, which forwards to msix_hidden. */
    MemoryRegion msix_bar;
    /* Contains QEMU's own MSI-X table and PBA, and is never mapped. */
    MemoryRegion msix_hidden;
};

/*
 * The files form layers. Each calls only into files that are listed before it,
 * and device.c, which has the QOM type, comes last.
 */

/* cpu.c */

/* A guest load in progress. The functions here take one as @load. */
typedef struct RdmaRoLoad {
    CPUState *cpu;
    uintptr_t host_pc; /* the return address into the translated code */
    vaddr addr;
} RdmaRoLoad;

RdmaRoSite rdma_ro_cpu_site(void *load);
uint64_t rdma_ro_cpu_thread(void *load);
bool rdma_ro_cpu_has_faulted(void *load);
void rdma_ro_cpu_registers(void *load, RdmaRoRegisters *regs);
bool rdma_ro_cpu_user_registers(void *load, RdmaRoRegisters *regs);
size_t rdma_ro_cpu_read(void *load, uint64_t addr, void *buf, size_t len);

/* dma.c */
void rdma_ro_load_untorn(uint8_t *to, const uint8_t *from, size_t len);
bool rdma_ro_dma_read(void *opaque, uint64_t addr, uint8_t *buf, size_t len);
bool rdma_ro_dma_write(void *opaque, uint64_t addr, const uint8_t *buf,
                       size_t len);

/* observer.c */
extern const RdmaRoObserverOps rdma_ro_observer;

/* run.c */
void rdma_ro_init_wakeups(RdmaRoState *s);
void rdma_ro_uninit_wakeups(RdmaRoState *s);
uint64_t rdma_ro_now(void);
uint64_t rdma_ro_call_time(RdmaRoState *s);
bool rdma_ro_enter(RdmaRoState *s);
void rdma_ro_leave(RdmaRoState *s);
void rdma_ro_leave_defer_irqs(RdmaRoState *s);
void rdma_ro_schedule_run(RdmaRoState *s);
void rdma_ro_cork(RdmaRoState *s, bool cork);
void rdma_ro_interrupt(void *opaque, unsigned vector);
void rdma_ro_flush(RdmaRoState *s, RdmaRoFlushCause cause);

/* config.c */
bool rdma_ro_init_capabilities(PCIDevice *pci, Error **errp);
void rdma_ro_reset_config(RdmaRoState *s);
void rdma_ro_sync_config(RdmaRoState *s);
uint32_t rdma_ro_config_read(PCIDevice *pci, uint32_t addr, int len);
void rdma_ro_config_write(PCIDevice *pci, uint32_t addr, uint32_t value,
                          int len);

/* net.c */
void rdma_ro_init_net(RdmaRoState *s);
void rdma_ro_uninit_net(RdmaRoState *s);
void rdma_ro_net_pump(RdmaRoState *s);
bool rdma_ro_net_send(void *opaque, const uint8_t *frame, size_t len);

/* steal.c */
uint64_t rdma_ro_steal_time(void);

/* watch.c */
void rdma_ro_init_watch(void);
bool rdma_ro_can_watch(ram_addr_t addr);
void rdma_ro_watch(uint64_t page, bool on);
void rdma_ro_await_watches(void);
bool rdma_ro_is_watched(ram_addr_t addr);

/* detect.c */
bool rdma_ro_can_detect(void);
void rdma_ro_start_detector(RdmaRoState *s);
void rdma_ro_stop_detector(RdmaRoState *s);
void rdma_ro_poll(RdmaRoState *s);
void rdma_ro_note_post(RdmaRoState *s);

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
