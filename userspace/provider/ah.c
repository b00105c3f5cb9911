// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Address handles. The device keeps the address, and a datagram names it by number. */
#include "calls.h"
#include "rdma_ro.h"

struct ibv_ah *rdma_ro_create_ah(struct ibv_pd *ibpd, struct ibv_ah_attr *attr)
{
	struct rdma_ro_ah *ah = calloc(1, sizeof(*ah));
	struct urdma_ro_create_ah_resp resp = {};
	int err;

	if (!ah)
		return NULL;

	err = ibv_cmd_create_ah(ibpd, &ah->ibah, attr, &resp.ibv_resp, sizeof(resp));
	if (err)
		return rdma_ro_fail_create(ah, err);

	ah->number = resp.drv_payload.number;
	return &ah->ibah;
}

int rdma_ro_destroy_ah(struct ibv_ah *ibah)
{
	int err = ibv_cmd_destroy_ah(ibah);

	if (!err)
		free(to_rah(ibah));
	return err;
}
