/*
 * rdma-ro: sending and receiving frames through a -netdev backend
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "rdma_ro.h"

/* Called for each of our frames that had to wait in the net layer's queue. */
static void rdma_ro_net_sent(NetClientState *nc, ssize_t len)
{
    RdmaRoState *s = qemu_get_nic_opaque(nc);

    /* Frames leave in order, so the link has room once the last is gone. */
    if (--s->frames_queued == 0 && s->core) {
        rdma_ro_core_link_drained(s->core);
        if (!s->guest_polls) {
            rdma_ro_schedule_run(s);
        }
    }
}

/* Has the backend do its pending I/O now, rather than in the main loop. */
void rdma_ro_net_pump(RdmaRoState *s)
{
    NetClientState *peer;

    if (!s->core || s->in_core || s->nic->peer_deleted) {
        return;
    }
    peer = qemu_get_queue(s->nic)->peer;
    if (peer && peer->info->pump) {
        peer->info->pump(peer);
    }
}

/*
 * Returns false if the link is full, and the core then stops sending. The frame
 * is accepted either way: the net layer never drops one that has a callback.
 */
bool rdma_ro_net_send(void *opaque, const uint8_t *frame, size_t len)
{
    RdmaRoState *s = opaque;

    rdma_ro_cork(s, true);
    if (!qemu_send_packet_async(qemu_get_queue(s->nic), frame, len,
                                rdma_ro_net_sent)) {
        s->frames_queued++;
    }
    return s->frames_queued == 0;
}

/*
 * There is no can_receive callback. If we refused frames while our own cannot
 * be sent, two such devices on one link would wait for each other for ever.
 */
static ssize_t rdma_ro_net_receive(NetClientState *nc, const uint8_t *frame,
                                   size_t len)
{
    RdmaRoState *s = qemu_get_nic_opaque(nc);

    if (!rdma_ro_enter(s)) {
        s->frames_deferred = true;
        return 0;
    }
    rdma_ro_core_receive_frame(s->core, frame, len, rdma_ro_call_time(s));
    rdma_ro_leave_defer_irqs(s);
    return MAX(len, 1); /* 0 would mean "try again" */
}

static void rdma_ro_net_link_changed(NetClientState *nc)
{
    RdmaRoState *s = qemu_get_nic_opaque(nc);

    if (rdma_ro_enter(s)) {
        rdma_ro_core_set_link_up(s->core, !nc->link_down, rdma_ro_call_time(s));
        rdma_ro_leave_defer_irqs(s);
    }
}

static NetClientInfo rdma_ro_net_info = {
    .type = NET_CLIENT_DRIVER_NIC,
    .size = sizeof(NICState),
    .receive = rdma_ro_net_receive,
    .link_status_changed = rdma_ro_net_link_changed,
};

void rdma_ro_init_net(RdmaRoState *s)
{
    DeviceState *dev = DEVICE(s);

    qemu_macaddr_default_if_unset(&s->conf.macaddr);
    s->nic = qemu_new_nic(&rdma_ro_net_info, &s->conf, TYPE_RDMA_RO, dev->id,
                          &dev->mem_reentrancy_guard, s);
    qemu_format_nic_info_str(qemu_get_queue(s->nic), s->conf.macaddr.a);
}

void rdma_ro_uninit_net(RdmaRoState *s)
{
    /* Our frames in the backend's queue have pointers to the NIC. */
    qemu_purge_queued_packets(qemu_get_queue(s->nic));
    qemu_del_nic(s->nic);
}
