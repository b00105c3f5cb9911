/*
 * rdma-ro: the device type, and its realize, reset and exit
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/pcie.h"
#include "qemu/module.h"
#include "rdma_ro.h"

static const RdmaRoHostOps rdma_ro_host = {
    .read = rdma_ro_dma_read,
    .write = rdma_ro_dma_write,
    .interrupt = rdma_ro_interrupt,
    .send = rdma_ro_net_send,
};

static void rdma_ro_reset_hold(Object *obj, ResetType type)
{
    RdmaRoState *s = RDMA_RO(obj);

    /*
     * pci_get_address_space() would stop working when the guest clears Bus
     * Master Enable or powers the slot off. A held write has already left the
     * device, so it must land even then (rule 9).
     */
    s->dma = pci_device_iommu_address_space(PCI_DEVICE(s));
    rdma_ro_reset_config(s);

    s->dead = false;
    rdma_ro_core_revive(s->core);
    s->reset_pending = true;
    /* Frames that arrived while the guest was suspended are still queued. */
    s->frames_deferred = true;
    /* If a call into the core is in progress, its end does the reset. */
    if (rdma_ro_enter(s)) {
        rdma_ro_leave(s);
    }
}

static void rdma_ro_realize(PCIDevice *pci, Error **errp)
{
    RdmaRoState *s = RDMA_RO(pci);

    if (!rdma_ro_check_properties(s, errp) ||
        !rdma_ro_init_capabilities(pci, errp) || !rdma_ro_init_bars(s, errp)) {
        return;
    }
    rdma_ro_init_net(s);
    s->core = rdma_ro_core_new(&rdma_ro_host, &rdma_ro_observer, s,
                               &s->settings, s->conf.macaddr.a);
    rdma_ro_start_detector(s);
    rdma_ro_init_wakeups(s);
}

static void rdma_ro_exit(PCIDevice *pci)
{
    RdmaRoState *s = RDMA_RO(pci);

    rdma_ro_flush(s, RDMA_RO_FLUSH_STOP);
    rdma_ro_stop_detector(s);
    g_clear_pointer(&s->core, rdma_ro_core_free);
    rdma_ro_uninit_wakeups(s);
    rdma_ro_uninit_net(s);
    rdma_ro_uninit_bars(s);
    pcie_cap_exit(pci);
}

static void rdma_ro_instance_init(Object *obj)
{
    RDMA_RO(obj)->settings = rdma_ro_default_settings;
}

static void rdma_ro_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(klass);

    pc->realize = rdma_ro_realize;
    pc->exit = rdma_ro_exit;
    pc->config_read = rdma_ro_config_read;
    pc->config_write = rdma_ro_config_write;
    pc->vendor_id = RDMA_RO_PCI_VENDOR;
    pc->device_id = RDMA_RO_PCI_DEVICE;
    pc->revision = 1;
    pc->class_id = PCI_CLASS_NETWORK_ETHERNET;
    RESETTABLE_CLASS(klass)->phases.hold = rdma_ro_reset_hold;
    dc->desc = "RoCEv2 adapter that reorders its writes to memory";
    dc->vmsd = &rdma_ro_vmstate;
    set_bit(DEVICE_CATEGORY_NETWORK, dc->categories);
    rdma_ro_add_properties(klass);
}

static const TypeInfo rdma_ro_types[] = {
    {
        .name = TYPE_RDMA_RO,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(RdmaRoState),
        .instance_init = rdma_ro_instance_init,
        .class_init = rdma_ro_class_init,
        .interfaces = (InterfaceInfo[]){ { INTERFACE_PCIE_DEVICE }, {} },
    },
};

DEFINE_TYPES(rdma_ro_types)
