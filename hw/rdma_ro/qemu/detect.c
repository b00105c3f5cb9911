/*
 * rdma-ro: showing the guest's loads to the stale-read detector
 *
 * The detector asks us to "watch" pages of RAM that the device writes to. TCG
 * then sends each guest load from such a page to rdma_ro_observe_load(), on the
 * vCPU's thread and without the BQL.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "exec/cputlb.h"
#include "exec/load-observer.h"
#include "exec/memory.h"
#include "hw/core/cpu.h"
#include "qemu/lockable.h"
#include "rdma_ro.h"
#include "system/cpu-timers.h"
#include "system/tcg.h"

/*
 * Pages past 1 TiB are not watched. The array has a byte for each page, but the
 * host allocates only the parts of it that are written.
 */
#define MAX_PAGES (1UL << (40 - RDMA_RO_PAGE_SHIFT))

/* Shared by all devices. The lock protects this and each device's detector. */
static struct {
    QemuMutex lock;
    GSList *devices;
    /* The lock's holder has begun to watch a page, and kicked the vCPUs. */
    bool kicked;
    /* How many detectors watch each page. TLB fills read it unlocked. */
    uint8_t *watchers;
} watch;

/* The vCPUs that have a TLB flush queued. The BQL protects this. */
static GHashTable *flushing;

static void rdma_ro_lock(void *opaque)
{
    qemu_mutex_lock(&watch.lock);
}

/*
 * A vCPU can load from a newly watched page unobserved until it has flushed its
 * TLB. So wait until each one has left its translation block. None can run
 * guest code again before its flush, for which it needs the BQL that we hold.
 * This is so however long the host deschedules a vCPU's thread.
 */
static void rdma_ro_unlock(void *opaque)
{
    bool kicked = watch.kicked;

    watch.kicked = false;
    qemu_mutex_unlock(&watch.lock);
    if (kicked) {
        cpus_await_kicked();
    }
}

/* From a DMA address to a ram_addr_t, by which TCG reports loads. */
static bool rdma_ro_translate(void *opaque, uint64_t bus_addr, uint64_t *addr)
{
    RdmaRoState *s = opaque;
    MemoryRegion *mr;
    hwaddr offset, len = 1;

    RCU_READ_LOCK_GUARD();
    mr = address_space_translate(s->dma, bus_addr, &offset, &len, true,
                                 MEMTXATTRS_UNSPECIFIED);
    if (!memory_region_is_ram(mr)) {
        return false;
    }
    *addr = memory_region_get_ram_addr(mr) + offset;
    return *addr >> RDMA_RO_PAGE_SHIFT < MAX_PAGES;
}

static void rdma_ro_flush_tlb(CPUState *cpu, run_on_cpu_data data)
{
    g_hash_table_remove(flushing, cpu);
    tlb_flush(cpu);
}

static void rdma_ro_watch(void *opaque, uint64_t page, bool on)
{
    uint8_t watchers = watch.watchers[page] + (on ? 1 : -1);
    CPUState *cpu;

    qatomic_set(&watch.watchers[page], watchers);
    if (on && watchers == 1) {
        watch.kicked = true;
        for (cpu = first_cpu; cpu; cpu = CPU_NEXT(cpu)) {
            /* A vCPU that is being unplugged would never run the flush. */
            if (!cpu->unplug && g_hash_table_add(flushing, cpu)) {
                async_run_on_cpu(cpu, rdma_ro_flush_tlb, RUN_ON_CPU_NULL);
            }
        }
    }
}

static bool rdma_ro_is_watched(ram_addr_t addr)
{
    uint64_t page = addr >> RDMA_RO_PAGE_SHIFT;

    return page < MAX_PAGES && qatomic_read(&watch.watchers[page]);
}

static bool rdma_ro_observe_load(CPUState *cpu, vaddr va, ram_addr_t addr,
                                 const uint8_t *ram, uint8_t *value,
                                 size_t size, uintptr_t host_pc)
{
    RdmaRoLoad load = { cpu, host_pc };
    const uint8_t *page = ram - addr % RDMA_RO_PAGE_SIZE;

    rdma_ro_lock(NULL);
    rdma_ro_load_untorn(value, ram, size);
    for (GSList *item = watch.devices; item; item = item->next) {
        RdmaRoState *s = item->data;

        rdma_ro_core_loaded(s->core, &load, addr, va, value, size, page);
    }
    rdma_ro_unlock(NULL);
    return rdma_ro_is_watched(addr);
}

static const LoadObserver rdma_ro_load_observer = {
    .watches = rdma_ro_is_watched,
    .load = rdma_ro_observe_load,
};

static const RdmaRoDetectorOps rdma_ro_detector_ops = {
    .lock = rdma_ro_lock,
    .unlock = rdma_ro_unlock,
    .now = rdma_ro_now,
    .translate = rdma_ro_translate,
    .watch = rdma_ro_watch,
    .site = rdma_ro_cpu_site,
    .registers = rdma_ro_cpu_registers,
    .stack = rdma_ro_cpu_stack,
};

/* With icount, the clock cannot be read in the middle of a load. */
bool rdma_ro_can_detect(void)
{
    return tcg_enabled() && !icount_enabled();
}

void rdma_ro_start_detector(RdmaRoState *s)
{
    s->detecting = s->detect != ON_OFF_AUTO_OFF && rdma_ro_can_detect();
    if (!s->detecting) {
        return;
    }
    if (!watch.watchers) {
        qemu_mutex_init(&watch.lock);
        watch.watchers = g_malloc0(MAX_PAGES);
        flushing = g_hash_table_new(NULL, NULL);
        qatomic_store_release(&load_observer, &rdma_ro_load_observer);
    }
    rdma_ro_core_start_detector(s->core, &rdma_ro_detector_ops, s);

    QEMU_LOCK_GUARD(&watch.lock);
    watch.devices = g_slist_prepend(watch.devices, s);
}

void rdma_ro_stop_detector(RdmaRoState *s)
{
    if (s->detecting) {
        QEMU_LOCK_GUARD(&watch.lock);
        watch.devices = g_slist_remove(watch.devices, s);
        rdma_ro_core_stop_detector(s->core);
        s->detecting = false;
    }
}
