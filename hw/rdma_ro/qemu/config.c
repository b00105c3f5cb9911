/*
 * rdma-ro: PCI configuration space
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/pcie.h"
#include "qapi/error.h"
#include "rdma_ro.h"
#include "trace.h"

#define PM_CAP_OFFSET 0x40
#define EXPRESS_CAP_OFFSET 0x50

/* Max_Payload_Size Supported is 128 << 5, or 4096 bytes. */
#define MAX_PAYLOAD_CODE 5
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

/*
 * Tells the core of Bus Master Enable, Enable Relaxed Ordering and
 * Max_Payload_Size, as configuration space now has them.
 */
void rdma_ro_sync_config(RdmaRoState *s)
{
    uint16_t command = pci_get_word(PCI_DEVICE(s)->config + PCI_COMMAND);

    rdma_ro_update_bus_control(s, command & PCI_COMMAND_MASTER);
}

uint32_t rdma_ro_config_read(PCIDevice *pci, uint32_t addr, int len)
{
    rdma_ro_flush(RDMA_RO(pci), RDMA_RO_FLUSH_CONFIG_ACCESS);
    return pci_default_read_config(pci, addr, len);
}

void rdma_ro_config_write(PCIDevice *pci, uint32_t addr, uint32_t value,
                          int len)
{
    RdmaRoState *s = RDMA_RO(pci);

    /*
     * The write may unmask a pending interrupt, which must not overtake the
     * writes that are held.
     */
    rdma_ro_flush(s, RDMA_RO_FLUSH_CONFIG_ACCESS);
    pci_default_write_config(pci, addr, value, len);
    pcie_cap_flr_write_config(pci, addr, value, len);
    if (rdma_ro_enter(s)) {
        rdma_ro_sync_config(s);
        rdma_ro_leave(s);
    }
}

void rdma_ro_reset_config(RdmaRoState *s)
{
    PCIDevice *pci = PCI_DEVICE(s);
    uint16_t devctl = pci_get_word(rdma_ro_devctl(pci));
    bool function_level = devctl & PCI_EXP_DEVCTL_BCR_FLR;

    trace_rdma_ro_reset(function_level);

    /* Max_Payload_Size survives a function level reset (PCIe 6.6.2). */
    devctl &= function_level ? PCI_EXP_DEVCTL_PAYLOAD : 0;
    pci_set_word(rdma_ro_devctl(pci), devctl | DEVCTL_DEFAULT);
    rdma_ro_update_bus_control(s, false);
}

bool rdma_ro_init_capabilities(PCIDevice *pci, Error **errp)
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
