/*
 * rdma-ro: showing the guest's loads to the stale-read detector
 *
 * TCG sends each guest load from a watched page to rdma_ro_observe_load(), on
 * the vCPU's thread. The detector may answer with a "demand": the guest waits
 * for something, and the devices should land it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "exec/load-observer.h"
#include "exec/memory.h"
#include "hw/core/cpu.h"
#include "qemu/main-loop.h"
#include "rdma_ro.h"
#include "system/cpu-timers.h"
#include "system/cpus.h"
#include "system/runstate.h"
#include "system/tcg.h"

/* One for the guest. Its lock is taken after the BQL. */
static RdmaRoDetector *detector;
static QemuMutex detector_lock;
/* Those that use it. The BQL protects this. */
static GSList *devices;

static void rdma_ro_lock(void)
{
    qemu_mutex_lock(&detector_lock);
}

static void rdma_ro_unlock(void)
{
    qemu_mutex_unlock(&detector_lock);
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
    return rdma_ro_can_watch(*addr);
}

/* Returns whether the guest has got what it asked for. */
static bool rdma_ro_serve(RdmaRoState *s, const RdmaRoDemand *demand)
{
    bool landed = false;

    if (rdma_ro_enter(s)) {
        landed = rdma_ro_core_serve(s->core, demand, rdma_ro_call_time(s));
        rdma_ro_leave(s);
    }
    return landed;
}

static void rdma_ro_serve_doorbell(RdmaRoState *s, RdmaRoDemandKind kind)
{
    if (s->detecting && current_cpu) {
        RdmaRoLoad load = { .cpu = current_cpu };
        RdmaRoDemand demand = { kind, rdma_ro_cpu_thread(&load) };

        rdma_ro_serve(s, &demand);
    }
}

/* The current vCPU has found a queue empty, and has time for the backend. */
void rdma_ro_poll(RdmaRoState *s)
{
    rdma_ro_serve_doorbell(s, RDMA_RO_DEMAND_WAIT);
    rdma_ro_net_pump(s);
}

void rdma_ro_note_post(RdmaRoState *s)
{
    s->poster = current_cpu;
    rdma_ro_serve_doorbell(s, RDMA_RO_DEMAND_POST);
}

/* A vCPU that goes on waiting does the device's work, as it does in a poll. */
static void rdma_ro_serve_load(RdmaRoState *s, const RdmaRoDemand *demand)
{
    bool waits;

    s->guest_polls = true;
    waits = !rdma_ro_serve(s, demand) && demand->kind != RDMA_RO_DEMAND_LOOK;
    if (waits) {
        rdma_ro_net_pump(s);
    }
    if (waits && rdma_ro_enter(s)) {
        rdma_ro_core_run(s->core, rdma_ro_call_time(s));
        rdma_ro_leave(s);
    }
    s->guest_polls = false;
}

/* By index, and with a reference, since an interrupt can unplug a device. */
static void rdma_ro_for_each(void (*fn)(RdmaRoState *, const RdmaRoDemand *),
                             const RdmaRoDemand *demand)
{
    RdmaRoState *s;

    for (unsigned i = 0; (s = g_slist_nth_data(devices, i)); i++) {
        if (!demand->adapter || demand->adapter == s) {
            object_ref(s);
            fn(s, demand);
            object_unref(s);
        }
    }
}

/*
 * An atomic instruction that crosses a page boundary loads in two parts. A
 * write that landed between them would be lost when the instruction stores.
 */
static bool rdma_ro_may_land(CPUState *cpu, vaddr va, size_t size)
{
    static vaddr last_end; /* only one vCPU runs at a time here */
    bool is_second_part;

    if (!cpu_in_exclusive_context(cpu)) {
        return true;
    }
    is_second_part = va % RDMA_RO_PAGE_SIZE == 0 && va == last_end;
    last_end = va + size;
    return !is_second_part;
}

static bool rdma_ro_observe_load(CPUState *cpu, vaddr va, ram_addr_t addr,
                                 const uint8_t *ram, uint8_t *value,
                                 size_t size, uintptr_t host_pc)
{
    RdmaRoLoad load = { cpu, host_pc, va };
    const RdmaRoLoaded loaded = { &load, addr, va,
                                  value, size, ram - addr % RDMA_RO_PAGE_SIZE };
    bool may_land = rdma_ro_may_land(cpu, va, size);
    RdmaRoDemand demand;

    rdma_ro_lock();
    rdma_ro_load_untorn(value, ram, size);
    demand = rdma_ro_detector_loaded(detector, &loaded);
    rdma_ro_unlock();

    if (demand.kind != RDMA_RO_DEMAND_NONE) {
        BQL_LOCK_GUARD();
        if (may_land) {
            rdma_ro_for_each(rdma_ro_serve_load, &demand);
        }
        rdma_ro_lock();
        rdma_ro_load_untorn(value, ram, size);
        rdma_ro_detector_judge(detector, &loaded);
        rdma_ro_unlock();
    }
    return rdma_ro_is_watched(addr);
}

static void rdma_ro_serve_halt(RdmaRoState *s, const RdmaRoDemand *demand)
{
    if (s->poster == current_cpu) {
        s->poster = NULL;
        rdma_ro_serve(s, demand);
    }
}

static void rdma_ro_cpu_halted(Notifier *notifier, void *cpu)
{
    const RdmaRoDemand demand = { .kind = RDMA_RO_DEMAND_HALT };

    if (runstate_is_running()) {
        rdma_ro_for_each(rdma_ro_serve_halt, &demand);
    }
}

static void rdma_ro_frame_received(Notifier *notifier, void *nc)
{
    for (GSList *item = devices; item; item = item->next) {
        RdmaRoState *s = item->data;

        if (nc != qemu_get_queue(s->nic)) {
            rdma_ro_core_note_word(s->core);
        }
    }
}

static void rdma_ro_create_detector(void)
{
    static const RdmaRoDetectorOps ops = {
        .lock = rdma_ro_lock,
        .unlock = rdma_ro_unlock,
        .now = rdma_ro_now,
        .watch = rdma_ro_watch,
        .await_watches = rdma_ro_await_watches,
        .translate = rdma_ro_translate,
        .site = rdma_ro_cpu_site,
        .thread = rdma_ro_cpu_thread,
        .has_faulted = rdma_ro_cpu_has_faulted,
        .registers = rdma_ro_cpu_registers,
        .user_registers = rdma_ro_cpu_user_registers,
        .read = rdma_ro_cpu_read,
    };
    static const LoadObserver observer = {
        .watches = rdma_ro_is_watched,
        .load = rdma_ro_observe_load,
    };
    static Notifier halted = { .notify = rdma_ro_cpu_halted };
    static Notifier received = { .notify = rdma_ro_frame_received };

    qemu_mutex_init(&detector_lock);
    rdma_ro_init_watch();
    detector = rdma_ro_detector_new(&ops);
    cpus_add_idle_notifier(&halted);
    qemu_add_receive_notifier(&received);
    qatomic_store_release(&load_observer, &observer);
}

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
    if (!detector) {
        rdma_ro_create_detector();
    }
    rdma_ro_core_attach(s->core, detector, s);
    devices = g_slist_prepend(devices, s);
}

void rdma_ro_stop_detector(RdmaRoState *s)
{
    devices = g_slist_remove(devices, s);
    s->detecting = false;
}
