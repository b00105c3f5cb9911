/*
 * rdma-ro: the PCI Express function and its configuration space
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/pcie.h"
#include "qapi/error.h"
#include "qemu/module.h"
#include "rdma_ro.h"
#include "trace.h"

#define PM_CAP_OFFSET 0x40
#define EXPRESS_CAP_OFFSET 0x50

#define MAX_PAYLOAD_CODE 5 /* 4096 bytes */
#define DEVCTL_WRITABLE \
    (PCI_EXP_DEVCTL_RELAX_EN | PCI_EXP_DEVCTL_PAYLOAD | PCI_EXP_DEVCTL_READRQ)
#define DEVCTL_DEFAULT (PCI_EXP_DEVCTL_RELAX_EN | PCI_EXP_DEVCTL_READRQ_512B)

static uint8_t *rdma_ro_devctl(PCIDevice *pci)
{
    return pci->config + pci->exp.exp_cap + PCI_EXP_DEVCTL;
}

static void rdma_ro_update_bus_control(RdmaRoState *s, bool bus_master)
{
    uint16_t devctl = pci_get_word(rdma_ro_devctl(PCI_DEVICE(s)));
    unsigned code = (devctl & PCI_EXP_DEVCTL_PAYLOAD) >> 5;
    uint32_t max_payload = 128 << MIN(code, MAX_PAYLOAD_CODE);
    bool relaxed = devctl & PCI_EXP_DEVCTL_RELAX_EN;

    trace_rdma_ro_bus_control(bus_master, relaxed, max_payload);
    rdma_ro_core_set_bus_control(s->core, bus_master, relaxed, max_payload);
}

void rdma_ro_follow_config(RdmaRoState *s)
{
    uint16_t command = pci_get_word(PCI_DEVICE(s)->config + PCI_COMMAND);

    rdma_ro_update_bus_control(s, command & PCI_COMMAND_MASTER);
}

static uint32_t rdma_ro_config_read(PCIDevice *pci, uint32_t addr, int len)
{
    rdma_ro_flush(RDMA_RO(pci), RDMA_RO_FLUSH_CONFIG_ACCESS);
    return pci_default_read_config(pci, addr, len);
}

static void rdma_ro_config_write(PCIDevice *pci, uint32_t addr, uint32_t value,
                                 int len)
{
    RdmaRoState *s = RDMA_RO(pci);

    /* The write may unmask an interrupt, which must not pass earlier data. */
    rdma_ro_flush(s, RDMA_RO_FLUSH_CONFIG_ACCESS);
    pci_default_write_config(pci, addr, value, len);
    pcie_cap_flr_write_config(pci, addr, value, len);
    if (rdma_ro_enter(s)) {
        rdma_ro_follow_config(s);
        rdma_ro_leave(s);
    }
}

static void rdma_ro_reset_hold(Object *obj, ResetType type)
{
    RdmaRoState *s = RDMA_RO(obj);
    PCIDevice *pci = PCI_DEVICE(obj);
    uint16_t devctl = pci_get_word(rdma_ro_devctl(pci));
    bool function_level = devctl & PCI_EXP_DEVCTL_BCR_FLR;

    trace_rdma_ro_reset(function_level);
    /*
     * Not the bus master address space, which closes with Bus Master Enable or
     * the slot's power. A write that has been issued is past both.
     */
    s->dma = pci_device_iommu_address_space(pci);

    /* Max_Payload_Size survives a function level reset (PCIe 6.6.2). */
    devctl &= function_level ? PCI_EXP_DEVCTL_PAYLOAD : 0;
    pci_set_word(rdma_ro_devctl(pci), devctl | DEVCTL_DEFAULT);
    rdma_ro_update_bus_control(s, false);

    s->dead = false;
    rdma_ro_core_revive(s->core);
    s->reset_wanted = true;
    s->frames_deferred = true; /* nothing else fetches those from a suspend */
    if (rdma_ro_enter(s)) {
        rdma_ro_leave(s);
    }
}

static bool rdma_ro_init_capabilities(PCIDevice *pci, Error **errp)
{
    uint8_t *pm = pci->config + PM_CAP_OFFSET;

    if (pci_pm_init(pci, PM_CAP_OFFSET, errp) < 0) {
        return false;
    }
    pci_set_word(pm + PCI_PM_PMC, 3); /* version 1.2 */
    pci_set_word(pm + PCI_PM_CTRL, PCI_PM_CTRL_NO_SOFT_RESET);
    pci_set_word(pci->wmask + PM_CAP_OFFSET + PCI_PM_CTRL,
                 PCI_PM_CTRL_STATE_MASK);

    if (!pci_bus_is_express(pci_get_bus(pci)) ||
        pcie_endpoint_cap_init(pci, EXPRESS_CAP_OFFSET) < 0) {
        error_setg(errp, "'bus' must be a PCI Express bus");
        return false;
    }
    pcie_cap_deverr_init(pci);
    pcie_cap_flr_init(pci);
    pci_long_test_and_set_mask(pci->config + pci->exp.exp_cap + PCI_EXP_DEVCAP,
                               MAX_PAYLOAD_CODE);
    pci_word_test_and_set_mask(pci->wmask + pci->exp.exp_cap + PCI_EXP_DEVCTL,
                               DEVCTL_WRITABLE);
    return true;
}

static void rdma_ro_realize(PCIDevice *pci, Error **errp)
{
    RdmaRoState *s = RDMA_RO(pci);

    if (rdma_ro_check_properties(s, errp) &&
        rdma_ro_init_capabilities(pci, errp) && rdma_ro_init_bars(s, errp)) {
        rdma_ro_init_net(s);
        rdma_ro_start_core(s);
    }
}

static void rdma_ro_exit(PCIDevice *pci)
{
    RdmaRoState *s = RDMA_RO(pci);

    rdma_ro_stop_core(s);
    /* Our frames in the backend's queue point back at the NIC. */
    qemu_purge_queued_packets(qemu_get_queue(s->nic));
    qemu_del_nic(s->nic);
    rdma_ro_uninit_bars(s);
    pcie_cap_exit(pci);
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
        .class_init = rdma_ro_class_init,
        .interfaces = (InterfaceInfo[]){ { INTERFACE_PCIE_DEVICE }, {} },
    },
};

DEFINE_TYPES(rdma_ro_types)
