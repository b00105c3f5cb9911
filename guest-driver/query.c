// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the device and its port can do, and their counters. */
#include <linux/dma-mapping.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>

#include "abi/counters.h"
#include "verbs.h"

#define RDMA_RO_CLOCK_KHZ (NSEC_PER_SEC / 1000)
/* 4.096 us << 15 is 134 ms: an emulated device can wait that long for its host's CPU. */
#define RDMA_RO_ACK_DELAY 15

#define RDMA_RO_NAME(counter) { .name = #counter },

static const struct rdma_stat_desc rdma_ro_counters[] = { RDMA_RO_COUNTERS(RDMA_RO_NAME) };

static void rdma_ro_report_limits(struct rdma_ro_dev *dev, struct ib_device_attr *attr)
{
	size_t mappable_pages = dma_max_mapping_size(&dev->adapter->pdev->dev) / PAGE_SIZE;

	attr->max_pd = rdma_ro_pool_user_size(&dev->pd_numbers);
	attr->max_ah = rdma_ro_pool_user_size(&dev->ah_numbers);
	attr->max_pkeys = 1;

	attr->max_mr = rdma_ro_pool_user_size(&dev->key_numbers);
	attr->max_mw = attr->max_mr;
	attr->max_mr_size = RDMA_RO_MAX_REGION;
	/* Storage ULPs size their I/O by this, and under swiotlb one I/O must fit one mapping. */
	attr->max_fast_reg_page_list_len = min_t(size_t, RDMA_RO_MAX_FAST_PAGES, mappable_pages);
	attr->page_size_cap = RDMA_RO_PAGE_SIZE;

	attr->max_cq = rdma_ro_pool_user_size(&dev->cq_numbers);
	attr->max_cqe = RDMA_RO_MAX_CQ_DEPTH;

	attr->max_qp = rdma_ro_pool_user_size(&dev->qp_numbers);
	attr->max_qp_wr = RDMA_RO_MAX_QUEUE_DEPTH;
	attr->max_send_sge = RDMA_RO_MAX_SGES;
	attr->max_recv_sge = RDMA_RO_MAX_SGES;
	attr->max_sge_rd = RDMA_RO_MAX_SGES;
	attr->max_qp_rd_atom = RDMA_RO_MAX_READS;
	attr->max_qp_init_rd_atom = RDMA_RO_MAX_READS;
	attr->max_res_rd_atom = RDMA_RO_MAX_READS * attr->max_qp;

	attr->max_srq = rdma_ro_pool_user_size(&dev->srq_numbers);
	attr->max_srq_wr = RDMA_RO_MAX_QUEUE_DEPTH;
	attr->max_srq_sge = RDMA_RO_MAX_SGES;

	attr->max_mcast_grp = RDMA_RO_MAX_GROUPS;
	attr->max_mcast_qp_attach = RDMA_RO_MAX_GROUP_MEMBERS;
	attr->max_total_mcast_qp_attach = RDMA_RO_MAX_GROUPS * RDMA_RO_MAX_GROUP_MEMBERS;
}

static int rdma_ro_respond_flags(struct rdma_ro_dev *dev, struct ib_udata *udata)
{
	struct rdma_ro_query_device_resp response = {};
	struct rdma_ro_reply reply;
	int err;

	err = rdma_ro_query(dev->adapter, RDMA_RO_CMD_QUERY_DEVICE, 0, &reply);
	if (err)
		return err;

	response.flags = le32_to_cpu(reply.device_flags);
	return ib_copy_to_udata(udata, &response, min(sizeof(response), udata->outlen));
}

int rdma_ro_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			 struct ib_udata *udata)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibdev);
	struct pci_dev *pdev = dev->adapter->pdev;

	attr->fw_ver = RDMA_RO_ABI_VERSION;
	attr->sys_image_guid = ibdev->node_guid;
	attr->vendor_id = pdev->vendor;
	attr->vendor_part_id = pdev->device;
	attr->hw_ver = pdev->revision;
	attr->device_cap_flags =
		IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN |
		IB_DEVICE_SRQ_RESIZE | IB_DEVICE_MEM_MGT_EXTENSIONS | IB_DEVICE_MEM_WINDOW |
		IB_DEVICE_MEM_WINDOW_TYPE_2B | IB_DEVICE_FLUSH_GLOBAL | IB_DEVICE_ATOMIC_WRITE;
	attr->atomic_cap = IB_ATOMIC_HCA;
	attr->local_ca_ack_delay = RDMA_RO_ACK_DELAY;
	attr->timestamp_mask = U64_MAX;
	attr->hca_core_clock = RDMA_RO_CLOCK_KHZ;
	rdma_ro_report_limits(dev, attr);

	return udata && udata->outlen ? rdma_ro_respond_flags(dev, udata) : 0;
}

enum ib_port_state rdma_ro_port_state(struct rdma_ro_dev *dev)
{
	struct net_device *netdev = dev->adapter->netdev;

	return netif_running(netdev) && netif_carrier_ok(netdev) ? IB_PORT_ACTIVE : IB_PORT_DOWN;
}

enum ib_mtu rdma_ro_active_mtu(struct rdma_ro_dev *dev)
{
	return iboe_get_mtu(READ_ONCE(dev->adapter->netdev->mtu)) ?: IB_MTU_256;
}

int rdma_ro_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibdev);

	attr->state = rdma_ro_port_state(dev);
	if (attr->state == IB_PORT_ACTIVE)
		attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	else if (netif_running(dev->adapter->netdev))
		attr->phys_state = IB_PORT_PHYS_STATE_POLLING;
	else
		attr->phys_state = IB_PORT_PHYS_STATE_DISABLED;

	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = rdma_ro_active_mtu(dev);
	attr->max_msg_sz = RDMA_RO_MAX_MESSAGE;
	attr->gid_tbl_len = RDMA_RO_GID_TABLE_SIZE;
	attr->ip_gids = true;
	attr->pkey_tbl_len = 1;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->max_vl_num = 1;
	/* The netdev's nominal 100 Gb/s. */
	attr->active_speed = IB_SPEED_EDR;
	attr->active_width = IB_WIDTH_4X;
	return 0;
}

int rdma_ro_get_port_immutable(struct ib_device *ibdev, u32 port,
			       struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->gid_tbl_len = RDMA_RO_GID_TABLE_SIZE;
	immutable->pkey_tbl_len = 1;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

enum rdma_link_layer rdma_ro_get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

int rdma_ro_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	if (index)
		return -EINVAL;

	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

struct rdma_hw_stats *rdma_ro_alloc_hw_port_stats(struct ib_device *ibdev, u32 port)
{
	return rdma_alloc_hw_stats_struct(rdma_ro_counters, ARRAY_SIZE(rdma_ro_counters),
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

/* ib_core holds the lock of the port's one set of statistics, which covers the buffer too. */
int rdma_ro_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibdev);
	struct rdma_ro_cmd_counters target = {
		.address = cpu_to_le64(dev->counters_dma),
		.count = cpu_to_le64(ARRAY_SIZE(rdma_ro_counters)),
	};
	int err;

	err = rdma_ro_execute(dev->adapter, RDMA_RO_CMD_QUERY_COUNTERS, 0, &target, sizeof(target));
	if (err)
		return err;

	for (int i = 0; i < stats->num_counters; i++)
		stats->value[i] = le64_to_cpu(dev->counters[i]);
	return stats->num_counters;
}
