// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The life of the PCI function: probe, reset, shutdown and removal. */
#include <linux/dma-mapping.h>
#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>

#include "adapter.h"
#include "command.h"

/* With larger pages, a process could map its neighbours' doorbells. */
static_assert(PAGE_SIZE == RDMA_RO_PAGE_SIZE);

static int rdma_ro_map_bars(struct rdma_ro_adapter *adapter)
{
	struct pci_dev *pdev = adapter->pdev;
	u32 version;

	adapter->registers = pcim_iomap_region(pdev, RDMA_RO_BAR_REGISTERS, KBUILD_MODNAME);
	if (IS_ERR(adapter->registers))
		return PTR_ERR(adapter->registers);

	version = readl(adapter->registers + RDMA_RO_REG_ABI_VERSION);
	if (version != RDMA_RO_ABI_VERSION) {
		pci_err(pdev, "the device has interface version %u, and this driver needs %u\n",
			version, RDMA_RO_ABI_VERSION);
		return -ENODEV;
	}

	if (pci_resource_len(pdev, RDMA_RO_BAR_DOORBELLS) < RDMA_RO_DOORBELL_PAGES * PAGE_SIZE)
		return -ENODEV;

	adapter->doorbells = pcim_iomap_region(pdev, RDMA_RO_BAR_DOORBELLS, KBUILD_MODNAME);
	if (IS_ERR(adapter->doorbells))
		return PTR_ERR(adapter->doorbells);

	adapter->doorbells += RDMA_RO_DRIVER_DOORBELL_PAGE * RDMA_RO_PAGE_SIZE;
	return 0;
}

static int rdma_ro_set_dma_limits(struct device *device)
{
	int err;

	err = dma_set_mask_and_coherent(device, DMA_BIT_MASK(64));
	if (err)
		return err;

	/* A bounce buffer must keep its offset in the page, or a region would have gaps. */
	dma_set_min_align_mask(device, RDMA_RO_PAGE_SIZE - 1);
	dma_set_max_seg_size(device,
			     min_t(size_t, dma_max_mapping_size(device), SZ_2G) & PAGE_MASK);
	return 0;
}

static int rdma_ro_pci_init(struct rdma_ro_adapter *adapter)
{
	struct pci_dev *pdev = adapter->pdev;
	int err;

	err = pcim_enable_device(pdev);
	if (err)
		return err;

	err = rdma_ro_map_bars(adapter);
	if (err)
		return err;

	err = rdma_ro_set_dma_limits(&pdev->dev);
	if (err)
		return err;

	err = pci_alloc_irq_vectors(pdev, RDMA_RO_VECTORS, RDMA_RO_VECTORS, PCI_IRQ_MSIX);
	return min(err, 0);
}

static int rdma_ro_start(struct rdma_ro_adapter *adapter)
{
	int err;

	rdma_ro_enable(adapter);
	err = rdma_ro_events_start(adapter);
	if (err)
		rdma_ro_halt(adapter);
	return err;
}

static int rdma_ro_register(struct rdma_ro_adapter *adapter)
{
	int err;

	err = register_netdev(adapter->netdev);
	if (err)
		return err;

	err = rdma_ro_register_device(adapter);
	if (err)
		unregister_netdev(adapter->netdev);
	return err;
}

static int rdma_ro_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct rdma_ro_adapter *adapter;
	struct net_device *netdev;
	int err;

	netdev = devm_alloc_etherdev(&pdev->dev, sizeof(*adapter));
	if (!netdev)
		return -ENOMEM;

	adapter = netdev_priv(netdev);
	adapter->pdev = pdev;
	adapter->netdev = netdev;
	pci_set_drvdata(pdev, adapter);

	err = rdma_ro_pci_init(adapter);
	if (!err)
		err = rdma_ro_commands_init(adapter);
	if (!err)
		err = rdma_ro_events_init(adapter);
	if (!err)
		err = rdma_ro_netdev_init(adapter);
	if (!err)
		err = rdma_ro_start(adapter);
	if (err)
		return dev_err_probe(&pdev->dev, err, "cannot start the adapter\n");

	err = rdma_ro_register(adapter);
	if (err)
		rdma_ro_halt(adapter);
	return err;
}

/*
 * ULPs drain their queue pairs as the device is unregistered, and would wait for ever on one that
 * is dead or unplugged. So such a device is halted first, and the driver flushes their work.
 */
static void rdma_ro_remove_rdma_device(struct rdma_ro_adapter *adapter)
{
	if (pci_device_is_present(adapter->pdev))
		rdma_ro_query(adapter, RDMA_RO_CMD_QUERY_DEVICE, 0, NULL); /* halts if unanswered */
	else
		rdma_ro_halt(adapter);

	flush_work(&adapter->status_work);
	rdma_ro_unregister_device(adapter);
}

static void rdma_ro_remove(struct pci_dev *pdev)
{
	struct rdma_ro_adapter *adapter = pci_get_drvdata(pdev);

	rdma_ro_remove_rdma_device(adapter);
	unregister_netdev(adapter->netdev);
	rdma_ro_halt(adapter);
}

/* The RDMA device stays registered: its ULPs could wait for peers that have shut down already. */
static void rdma_ro_shutdown(struct pci_dev *pdev)
{
	struct rdma_ro_adapter *adapter = pci_get_drvdata(pdev);

	rdma_ro_netdev_detach(adapter);
	rdma_ro_halt(adapter);
	pci_clear_master(pdev);
}

/* A reset destroys every RDMA object, so the RDMA device is unregistered and registered anew. */
static void rdma_ro_reset_prepare(struct pci_dev *pdev)
{
	struct rdma_ro_adapter *adapter = pci_get_drvdata(pdev);

	rdma_ro_remove_rdma_device(adapter);
	rdma_ro_netdev_detach(adapter);
	rdma_ro_halt(adapter);
}

static void rdma_ro_reset_done(struct pci_dev *pdev)
{
	struct rdma_ro_adapter *adapter = pci_get_drvdata(pdev);
	int err;

	err = rdma_ro_start(adapter);
	if (!err)
		err = rdma_ro_netdev_attach(adapter);
	if (!err)
		err = rdma_ro_register_device(adapter);
	if (err)
		pci_err(pdev, "cannot restart after a reset: %pe\n", ERR_PTR(err));
}

/* Resuming would reset the device, and frozen processes could not release their objects first. */
static int rdma_ro_refuse_suspend(struct device *device)
{
	return -EOPNOTSUPP;
}

static DEFINE_SIMPLE_DEV_PM_OPS(rdma_ro_pm_ops, rdma_ro_refuse_suspend, NULL);

static const struct pci_error_handlers rdma_ro_error_handlers = {
	.reset_prepare = rdma_ro_reset_prepare,
	.reset_done = rdma_ro_reset_done,
};

static const struct pci_device_id rdma_ro_ids[] = {
	{ PCI_DEVICE(RDMA_RO_PCI_VENDOR, RDMA_RO_PCI_DEVICE) },
	{},
};
MODULE_DEVICE_TABLE(pci, rdma_ro_ids);

static struct pci_driver rdma_ro_driver = {
	.name = KBUILD_MODNAME,
	.id_table = rdma_ro_ids,
	.probe = rdma_ro_probe,
	.remove = rdma_ro_remove,
	.shutdown = rdma_ro_shutdown,
	.driver.pm = pm_sleep_ptr(&rdma_ro_pm_ops),
	.err_handler = &rdma_ro_error_handlers,
};
module_pci_driver(rdma_ro_driver);

MODULE_DESCRIPTION("Driver for rdma-ro, an emulated RoCE adapter that reorders its writes");
MODULE_LICENSE("Dual BSD/GPL");
