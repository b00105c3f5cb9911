// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registering the RDMA device, and keeping its port in step with the netdev. */
#include <linux/dma-mapping.h>
#include <linux/etherdevice.h>
#include <linux/hash.h>
#include <linux/module.h>
#include <net/addrconf.h>

#include "verbs.h"

static const struct ib_device_ops rdma_ro_device_ops = {
	.owner = THIS_MODULE,
	/* Any other id could be given to an upstream driver. The provider matches the PCI id. */
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.uverbs_abi_ver = RDMA_RO_UVERBS_ABI_VERSION,

	.add_gid = rdma_ro_add_gid,
	.alloc_hw_port_stats = rdma_ro_alloc_hw_port_stats,
	.alloc_mr = rdma_ro_alloc_mr,
	.alloc_mw = rdma_ro_alloc_mw,
	.alloc_pd = rdma_ro_alloc_pd,
	.alloc_ucontext = rdma_ro_alloc_ucontext,
	.attach_mcast = rdma_ro_attach_mcast,
	.create_ah = rdma_ro_create_ah,
	.create_cq = rdma_ro_create_cq,
	.create_qp = rdma_ro_create_qp,
	.create_srq = rdma_ro_create_srq,
	.create_user_ah = rdma_ro_create_ah,
	.dealloc_mw = rdma_ro_dealloc_mw,
	.dealloc_pd = rdma_ro_dealloc_pd,
	.dealloc_ucontext = rdma_ro_dealloc_ucontext,
	.del_gid = rdma_ro_del_gid,
	.dereg_mr = rdma_ro_dereg_mr,
	.destroy_ah = rdma_ro_destroy_ah,
	.destroy_cq = rdma_ro_destroy_cq,
	.destroy_qp = rdma_ro_destroy_qp,
	.destroy_srq = rdma_ro_destroy_srq,
	.detach_mcast = rdma_ro_detach_mcast,
	.disassociate_ucontext = rdma_ro_disassociate_ucontext,
	.get_dma_mr = rdma_ro_get_dma_mr,
	.get_hw_stats = rdma_ro_get_hw_stats,
	.get_link_layer = rdma_ro_get_link_layer,
	.get_port_immutable = rdma_ro_get_port_immutable,
	.map_mr_sg = rdma_ro_map_mr_sg,
	.mmap = rdma_ro_mmap,
	.mmap_free = rdma_ro_mmap_free,
	.modify_qp = rdma_ro_modify_qp,
	.modify_srq = rdma_ro_modify_srq,
	.poll_cq = rdma_ro_poll_cq,
	.post_recv = rdma_ro_post_recv,
	.post_send = rdma_ro_post_send,
	.post_srq_recv = rdma_ro_post_srq_recv,
#ifdef HAVE_PRE_DESTROY_CQ
	.pre_destroy_cq = rdma_ro_pre_destroy_cq,
#endif
	.query_ah = rdma_ro_query_ah,
	.query_device = rdma_ro_query_device,
	.query_pkey = rdma_ro_query_pkey,
	.query_port = rdma_ro_query_port,
	.query_qp = rdma_ro_query_qp,
	.query_srq = rdma_ro_query_srq,
	.reg_user_mr = rdma_ro_reg_user_mr,
	.req_notify_cq = rdma_ro_req_notify_cq,
	.rereg_user_mr = rdma_ro_rereg_user_mr,
	.resize_user_cq = rdma_ro_resize_cq,

	INIT_RDMA_OBJ_SIZE(ib_ah, rdma_ro_ah, ibah),
	INIT_RDMA_OBJ_SIZE(ib_cq, rdma_ro_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_mw, rdma_ro_mw, ibmw),
	INIT_RDMA_OBJ_SIZE(ib_pd, rdma_ro_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_qp, rdma_ro_qp, ibqp),
	INIT_RDMA_OBJ_SIZE(ib_srq, rdma_ro_srq, ibsrq),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, rdma_ro_context, ibcontext),
};

/*
 * If two adapters handed out the same numbers, a program that used its own rkey or QPN in place of
 * its peer's would work by accident. So each adapter starts at a hash of its MAC address. That puts
 * adapters with consecutive addresses far apart, and is the same in every run.
 */
static void rdma_ro_seed_numbers(struct rdma_ro_dev *dev)
{
	u32 hash = hash_64(ether_addr_to_u64(dev->adapter->netdev->perm_addr), 32);

	rdma_ro_pool_set_start(&dev->qp_numbers, hash);
	rdma_ro_pool_set_start(&dev->key_numbers, hash);
	atomic_set(&dev->key_tag, hash >> (32 - RDMA_RO_KEY_TAG_BITS));
}

/* These need no cleanup: they hold no memory when empty, and ib_core destroys every object. */
static void rdma_ro_tables_init(struct rdma_ro_dev *dev)
{
	rdma_ro_pool_init(&dev->doorbell_pages, RDMA_RO_DRIVER_DOORBELL_PAGE + 1,
			  RDMA_RO_DOORBELL_PAGES);
	rdma_ro_pool_init(&dev->pd_numbers, 0, RDMA_RO_MAX_PDS);
	rdma_ro_pool_init(&dev->key_numbers, 1, RDMA_RO_KEY_TABLE_SIZE);
	rdma_ro_pool_init(&dev->ah_numbers, 0, RDMA_RO_AH_TABLE_SIZE);
	rdma_ro_pool_init(&dev->cq_numbers, 0, RDMA_RO_CQ_TABLE_SIZE);
	rdma_ro_pool_init(&dev->qp_numbers, RDMA_RO_GSI_QPN + 1, RDMA_RO_QP_TABLE_SIZE);
	rdma_ro_pool_init(&dev->srq_numbers, 0, RDMA_RO_SRQ_TABLE_SIZE);
	xa_init(&dev->cqs);
	xa_init(&dev->qps);
	xa_init(&dev->srqs);
}

static void rdma_ro_report_port_state(struct rdma_ro_dev *dev)
{
	enum ib_port_state state = rdma_ro_port_state(dev);
	struct ib_event event = {
		.device = &dev->ibdev,
		.element.port_num = RDMA_RO_PORT,
		.event = state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
	};

	if (state != dev->reported_port_state)
		ib_dispatch_event(&event);
	dev->reported_port_state = state;
}

static int rdma_ro_netdev_event(struct notifier_block *notifier, unsigned long event, void *info)
{
	struct rdma_ro_dev *dev = container_of(notifier, struct rdma_ro_dev, netdev_notifier);

	if (netdev_notifier_info_to_dev(info) != dev->adapter->netdev)
		return NOTIFY_DONE;

	if (event == NETDEV_CHANGEMTU)
		rdma_ro_update_datagram_mtu(dev);
	if (!RDMA_RO_CORE_REPORTS_PORT)
		rdma_ro_report_port_state(dev);
	return NOTIFY_OK;
}

static void rdma_ro_set_event_target(struct rdma_ro_adapter *adapter, struct rdma_ro_dev *dev)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&adapter->event_lock, irq_flags);
	adapter->dev = dev;
	spin_unlock_irqrestore(&adapter->event_lock, irq_flags);
}

static struct rdma_ro_dev *rdma_ro_alloc_device(struct rdma_ro_adapter *adapter)
{
	struct rdma_ro_dev *dev = ib_alloc_device(rdma_ro_dev, ibdev);
	struct device *parent = &adapter->pdev->dev;

	if (!dev)
		return NULL;

	dev->counters = dma_alloc_coherent(parent, PAGE_SIZE, &dev->counters_dma, GFP_KERNEL);
	if (!dev->counters) {
		ib_dealloc_device(&dev->ibdev);
		return NULL;
	}

	dev->adapter = adapter;
	dev->netdev_notifier.notifier_call = rdma_ro_netdev_event;
	mutex_init(&dev->resize_mutex);
	mutex_init(&dev->mtu_mutex);
	INIT_LIST_HEAD(&dev->datagram_qps);
	rdma_ro_tables_init(dev);
	rdma_ro_seed_numbers(dev);

	dev->ibdev.dev.parent = parent;
	dev->ibdev.node_type = RDMA_NODE_IB_CA;
	dev->ibdev.phys_port_cnt = 1;
	dev->ibdev.num_comp_vectors = 1;
	strscpy(dev->ibdev.node_desc, "rdma-ro");
	addrconf_addr_eui48((u8 *)&dev->ibdev.node_guid, adapter->netdev->perm_addr);
	ib_set_device_ops(&dev->ibdev, &rdma_ro_device_ops);
	rdma_ro_set_event_target(adapter, dev);
	return dev;
}

static void rdma_ro_free_device(struct rdma_ro_dev *dev)
{
	rdma_ro_set_event_target(dev->adapter, NULL);
	mutex_destroy(&dev->mtu_mutex);
	mutex_destroy(&dev->resize_mutex);
	dma_free_coherent(&dev->adapter->pdev->dev, PAGE_SIZE, dev->counters, dev->counters_dma);
	ib_dealloc_device(&dev->ibdev);
}

int rdma_ro_register_device(struct rdma_ro_adapter *adapter)
{
	struct rdma_ro_dev *dev = rdma_ro_alloc_device(adapter);
	int err;

	if (!dev)
		return -ENOMEM;

	err = ib_device_set_netdev(&dev->ibdev, adapter->netdev, RDMA_RO_PORT);
	if (err)
		goto free;

	err = ib_register_device(&dev->ibdev, "rdma_ro%d", &adapter->pdev->dev);
	if (err)
		goto free;

	/* This replays the netdev's state, so no change since the registration is missed. */
	err = register_netdevice_notifier(&dev->netdev_notifier);
	if (err)
		goto unregister;
	return 0;

unregister:
	ib_unregister_device(&dev->ibdev);
free:
	rdma_ro_free_device(dev);
	return err;
}

void rdma_ro_unregister_device(struct rdma_ro_adapter *adapter)
{
	struct rdma_ro_dev *dev = adapter->dev;

	/* There is none if restarting after a reset failed. */
	if (!dev)
		return;

	unregister_netdevice_notifier(&dev->netdev_notifier);
	ib_unregister_device(&dev->ibdev);
	rdma_ro_free_device(dev);
}
