/*
 * rdma-ro: the time for which the host has kept the vCPUs from running
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/core/cpu.h"
#include "qemu/timer.h"
#include "rdma_ro.h"
#include "system/cpus.h"

/* A sample costs a system call for each vCPU. */
#define SAMPLE_PERIOD_NS SCALE_MS

/* The CPU time that a vCPU's thread has used since the last call for it. */
static int64_t rdma_ro_take_cpu_time(CPUState *cpu)
{
    static GArray *totals; /* by cpu_index */
    struct timespec time;
    clockid_t clock;
    int64_t *total, before;

    if (pthread_getcpuclockid(cpu->thread->thread, &clock) ||
        clock_gettime(clock, &time)) {
        return INT64_MAX;
    }
    if (!totals) {
        totals = g_array_new(false, true, sizeof(int64_t));
    }
    g_array_set_size(totals, MAX(totals->len, cpu->cpu_index + 1));
    total = &g_array_index(totals, int64_t, cpu->cpu_index);
    before = *total;
    *total = time.tv_sec * NANOSECONDS_PER_SECOND + time.tv_nsec;
    /* The index may have passed to a new vCPU, and so to a new thread. */
    return MAX(*total - before, 0);
}

/*
 * Between two samples, the guest has run only as long as the slowest vCPU that
 * has work. If that one was halted for a part of the time, this counts too
 * much, which only prolongs a wait. Needs the BQL.
 */
uint64_t rdma_ro_steal_time(void)
{
    static int64_t sampled_at, steal_time;
    int64_t now = get_clock();
    int64_t elapsed = now - sampled_at, ran = elapsed;

    if (elapsed < SAMPLE_PERIOD_NS) {
        return steal_time;
    }
    for (CPUState *cpu = first_cpu; cpu; cpu = CPU_NEXT(cpu)) {
        int64_t used = cpu->created ? rdma_ro_take_cpu_time(cpu) : INT64_MAX;

        if (!cpu_thread_is_idle(cpu)) {
            ran = MIN(ran, used);
        }
    }
    sampled_at = now;
    steal_time += elapsed - ran;
    return steal_time;
}
