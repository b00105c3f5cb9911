// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Addresses: the port's own (GIDs), and handles for those of its peers. */
#include <linux/if_vlan.h>
#include <rdma/ib_cache.h>

#include "verbs.h"

int rdma_ro_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct rdma_ro_cmd_gid command = {};
	u16 vlan_id;
	int err;

	err = rdma_read_gid_l2_fields(attr, &vlan_id, command.mac);
	if (err)
		return err;

	memcpy(command.gid, attr->gid.raw, sizeof(command.gid));
	command.vlan_id = cpu_to_le16(vlan_id < VLAN_N_VID ? vlan_id : RDMA_RO_NO_VLAN);
	return rdma_ro_execute(to_rdma_ro_adapter(attr->device), RDMA_RO_CMD_SET_GID, attr->index,
			       &command, sizeof(command));
}

int rdma_ro_del_gid(const struct ib_gid_attr *attr, void **context)
{
	return rdma_ro_destroy(to_rdma_ro_adapter(attr->device), RDMA_RO_CMD_CLEAR_GID,
			       attr->index);
}

/* ib_core has checked that there is a GRH, and has resolved the destination's MAC address. */
struct rdma_ro_address rdma_ro_encode_address(const struct rdma_ah_attr *attr, u16 udp_source_port)
{
	const struct ib_global_route *route = rdma_ah_read_grh(attr);
	struct rdma_ro_address address = {
		.udp_source_port = cpu_to_le16(udp_source_port),
		.flow_label = cpu_to_le32(route->flow_label & IB_GRH_FLOWLABEL_MASK),
		.source_gid_index = route->sgid_attr->index,
		.hop_limit = route->hop_limit,
		.traffic_class = route->traffic_class,
		.service_level = rdma_ah_get_sl(attr) & (VLAN_PRIO_MASK >> VLAN_PRIO_SHIFT),
	};

	memcpy(address.gid, route->dgid.raw, sizeof(address.gid));
	memcpy(address.mac, attr->roce.dmac, sizeof(address.mac));
	return address;
}

int rdma_ro_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	bool sleepable = init->flags & RDMA_CREATE_AH_SLEEPABLE;
	u16 udp_source_port = rdma_flow_label_to_udp_sport(init->ah_attr->grh.flow_label);
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibah->device);
	struct rdma_ro_ah *ah = to_rdma_ro_ah(ibah);
	struct rdma_ro_cmd_ah command = {
		.address = rdma_ro_encode_address(init->ah_attr, udp_source_port),
		.pd = cpu_to_le32(to_rdma_ro_pd(ibah->pd)->number),
	};
	int err;

	ah->attr = *init->ah_attr;
	ah->attr.grh.sgid_attr = NULL; /* the copy holds no reference */
	err = rdma_ro_alloc_number(&dev->ah_numbers, udata, &ah->number,
				   sleepable ? GFP_KERNEL : GFP_ATOMIC);
	if (err)
		return err;

	err = rdma_ro_respond_number(udata, ah->number);
	if (!err)
		err = rdma_ro_run_command(dev->adapter, RDMA_RO_CMD_CREATE_AH, ah->number, &command,
					  sizeof(command), NULL,
					  sleepable ? RDMA_RO_WAIT_SLEEP : RDMA_RO_WAIT_SPIN);
	if (err)
		rdma_ro_free_number(&dev->ah_numbers, ah->number);
	return err;
}

int rdma_ro_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = to_rdma_ro_ah(ibah)->attr;
	return 0;
}

int rdma_ro_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	bool sleepable = flags & RDMA_DESTROY_AH_SLEEPABLE;
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibah->device);
	struct rdma_ro_ah *ah = to_rdma_ro_ah(ibah);
	int err;

	err = rdma_ro_run_command(dev->adapter, RDMA_RO_CMD_DESTROY_AH, ah->number, NULL, 0, NULL,
				  sleepable ? RDMA_RO_WAIT_SLEEP : RDMA_RO_WAIT_SPIN);
	/* A halted device has no address handles left. */
	if (err && err != -EIO)
		return err;

	rdma_ro_free_number(&dev->ah_numbers, ah->number);
	return 0;
}
