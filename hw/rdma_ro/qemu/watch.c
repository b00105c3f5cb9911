/*
 * rdma-ro: the pages of RAM whose loads TCG shows to the detector
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "exec/cputlb.h"
#include "exec/load-observer.h"
#include "hw/core/cpu.h"
#include "rdma_ro.h"

/* Pages past 1 TiB are not watched. */
#define MAX_PAGES (1UL << (40 - RDMA_RO_PAGE_SHIFT))

enum {
    /* A TLB may let its loads pass unseen. To watch it takes a flush. */
    PAGE_EXPOSED,
    PAGE_WATCHED,
    /* No vCPU has used it since it was last watched. */
    PAGE_UNTOUCHED,
};

/* A byte for each page. The host allocates only the parts that are written. */
static uint8_t *pages;

/* The vCPUs that have a TLB flush queued. The BQL protects this. */
static GHashTable *flushing;

void rdma_ro_init_watch(void)
{
    pages = g_malloc0(MAX_PAGES);
    flushing = g_hash_table_new(NULL, NULL);
}

bool rdma_ro_can_watch(ram_addr_t addr)
{
    return addr >> RDMA_RO_PAGE_SHIFT < MAX_PAGES;
}

static void rdma_ro_flush_tlb(CPUState *cpu, run_on_cpu_data data)
{
    g_hash_table_remove(flushing, cpu);
    tlb_flush(cpu);
}

/* To start a watch needs the BQL. */
void rdma_ro_watch(uint64_t page, bool on)
{
    if (qatomic_xchg(&pages[page], on ? PAGE_WATCHED : PAGE_UNTOUCHED) !=
        PAGE_EXPOSED) {
        return;
    }
    for (CPUState *cpu = first_cpu; cpu; cpu = CPU_NEXT(cpu)) {
        /* A vCPU that is being unplugged would never run the flush. */
        if (!cpu->unplug && g_hash_table_add(flushing, cpu)) {
            async_run_on_cpu(cpu, rdma_ro_flush_tlb, RUN_ON_CPU_NULL);
        }
    }
}

/*
 * Waits until each vCPU has left its translation block. None can run guest code
 * again before its flush, for which it needs the BQL that we hold.
 */
void rdma_ro_await_watches(void)
{
    if (g_hash_table_size(flushing)) {
        for (CPUState *cpu = first_cpu; cpu; cpu = CPU_NEXT(cpu)) {
            cpu_exit(cpu);
        }
        cpus_await_kicked();
    }
}

/* If not, the calling vCPU will load from the page unseen. Takes no lock. */
bool rdma_ro_is_watched(ram_addr_t addr)
{
    uint8_t *page = &pages[addr >> RDMA_RO_PAGE_SHIFT];

    return rdma_ro_can_watch(addr) && qatomic_read(page) != PAGE_EXPOSED &&
           qatomic_cmpxchg(page, PAGE_UNTOUCHED, PAGE_EXPOSED) == PAGE_WATCHED;
}
