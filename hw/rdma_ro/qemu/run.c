/*
 * rdma-ro: calling the core, and waking it when it asks
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/msix.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "rdma_ro.h"
#include "system/runstate.h"

/*
 * While the guest polls, work that is due waits this long for its next poll,
 * before the main loop does it instead.
 */
#define POLL_GRACE_NS (100 * SCALE_US)

uint64_t rdma_ro_now(void)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

/*
 * The time to pass to the core. Steal time is sampled after it, so that the
 * core never sees a stall in the one and not yet in the other.
 */
uint64_t rdma_ro_call_time(RdmaRoState *s)
{
    uint64_t now = rdma_ro_now();

    if (s->detecting) {
        rdma_ro_core_set_steal_time(s->core, rdma_ro_steal_time());
    }
    return now;
}

/*
 * Begins a call into the core, to be ended by rdma_ro_leave().
 *
 * Returns false if there is no core, or if a call is already in progress. The
 * core is not re-entrant, and a frame that it sends can come straight back to
 * us, for example as the reply of a backend.
 */
bool rdma_ro_enter(RdmaRoState *s)
{
    if (s->in_core || !s->core) {
        return false;
    }
    s->in_core = true;
    return true;
}

void rdma_ro_schedule_run(RdmaRoState *s)
{
    /* Scheduling it again would be harmless, but costs a system call. */
    if (!s->bh_pending) {
        s->bh_pending = true;
        qemu_bh_schedule(s->bh);
    }
}

/*
 * We cork the backend at the first frame that a call into the core sends, and
 * uncork it when the call ends, so that one system call sends them all.
 */
void rdma_ro_cork(RdmaRoState *s, bool cork)
{
    NetClientState *peer = qemu_get_queue(s->nic)->peer;

    if (s->corked != cork && !s->nic->peer_deleted && peer &&
        peer->info->cork) {
        s->corked = cork;
        peer->info->cork(peer, cork);
    }
}

/* Ends a call into the core, and arranges for the core's next run. */
static void rdma_ro_end_call(RdmaRoState *s)
{
    uint64_t deadline;

    if (s->reset_pending) {
        s->reset_pending = false;
        rdma_ro_core_reset(s->core);
        s->raised_vectors = 0;
    }
    rdma_ro_cork(s, false);
    s->in_core = false;

    deadline = rdma_ro_core_next_deadline(s->core);
    if (deadline == 0 && s->guest_polls) {
        deadline = rdma_ro_now() + POLL_GRACE_NS;
    }
    if (deadline == 0 || s->frames_deferred) {
        rdma_ro_schedule_run(s);
    } else if (deadline != RDMA_RO_NEVER) {
        timer_mod_anticipate_ns(s->timer, MIN(deadline, INT64_MAX));
    }
}

/*
 * Like rdma_ro_leave(), for callbacks from the net layer. Sending an interrupt
 * can unplug the device, which would free the NIC under our caller. So
 * interrupts are left to the BH, or to the poll that is being handled.
 */
void rdma_ro_leave_defer_irqs(RdmaRoState *s)
{
    rdma_ro_end_call(s);
    if (s->raised_vectors && !s->guest_polls) {
        rdma_ro_schedule_run(s);
    }
}

/*
 * Ends a call into the core, and sends the interrupts that it raised.
 *
 * They are sent last because an MSI-X message is a write to an address that the
 * guest chooses. It could ring one of our doorbells, or unplug the device and
 * so clear s->core. The writes that precede an interrupt have landed already.
 */
void rdma_ro_leave(RdmaRoState *s)
{
    rdma_ro_end_call(s);
    while (s->core && s->raised_vectors) {
        unsigned vector = ctz32(s->raised_vectors);

        s->raised_vectors &= ~BIT(vector);
        msix_notify(PCI_DEVICE(s), vector);
    }
}

/* Lands all held writes. @cause says which counter this adds to. */
void rdma_ro_flush(RdmaRoState *s, RdmaRoFlushCause cause)
{
    if (rdma_ro_enter(s)) {
        rdma_ro_core_flush(s->core, cause);
        rdma_ro_leave(s);
    }
}

/* Called by the core. rdma_ro_leave() sends the message. */
void rdma_ro_interrupt(void *opaque, unsigned vector)
{
    RdmaRoState *s = opaque;

    s->raised_vectors |= BIT(vector);
}

/* The callback of both the timer and the BH. */
static void rdma_ro_run(void *opaque)
{
    RdmaRoState *s = opaque;

    s->bh_pending = false;
    if (!runstate_is_running()) {
        return;
    }
    if (s->frames_deferred) {
        s->frames_deferred = false;
        qemu_flush_queued_packets(qemu_get_queue(s->nic));
    }
    if (rdma_ro_enter(s)) {
        rdma_ro_core_run(s->core, rdma_ro_call_time(s));
        rdma_ro_leave(s);
    }
}

static void rdma_ro_vm_state_changed(void *opaque, bool running, RunState state)
{
    RdmaRoState *s = opaque;

    if (running) {
        rdma_ro_schedule_run(s);
    } else {
        rdma_ro_flush(s, RDMA_RO_FLUSH_STOP);
    }
}

void rdma_ro_init_wakeups(RdmaRoState *s)
{
    s->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, rdma_ro_run, s);
    s->bh =
        qemu_bh_new_guarded(rdma_ro_run, s, &DEVICE(s)->mem_reentrancy_guard);
    /*
     * The net layer's handler may still deliver frames when the VM stops.
     * Priority -1 runs ours after it, so that no write is left held.
     */
    s->vm_state =
        qemu_add_vm_change_state_handler_prio(rdma_ro_vm_state_changed, s, -1);
}

void rdma_ro_uninit_wakeups(RdmaRoState *s)
{
    qemu_del_vm_change_state_handler(s->vm_state);
    qemu_bh_delete(s->bh);
    timer_free(s->timer);
}
