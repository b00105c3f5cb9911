// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Protection domains, thread domains, and the parent domains that combine them. */
#include "rdma_ro.h"

static struct rdma_ro_td *to_rtd(struct ibv_td *ibtd)
{
	return container_of(ibtd, struct rdma_ro_td, ibtd);
}

struct ibv_pd *rdma_ro_alloc_pd(struct ibv_context *ibctx)
{
	struct rdma_ro_pd *pd = calloc(1, sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp resp = {};
	struct ibv_alloc_pd cmd = {};
	int err;

	if (!pd)
		return NULL;

	err = ibv_cmd_alloc_pd(ibctx, &pd->ibpd, &cmd, sizeof(cmd), &resp, sizeof(resp));
	return err ? rdma_ro_fail_create(pd, err) : &pd->ibpd;
}

/* Reads only the fields that the mask names: an older program's structure ends before them. */
static int copy_parent_attr(struct ibv_parent_domain_init_attr *to,
			    struct ibv_parent_domain_init_attr *from)
{
	if (ibv_check_alloc_parent_domain(from) ||
	    !check_comp_mask(from->comp_mask, IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
						      IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT))
		return EINVAL;

	to->pd = from->pd;
	to->td = from->td;
	if (from->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		to->pd_context = from->pd_context;
	if (from->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS) {
		to->alloc = from->alloc;
		to->free = from->free;
	}
	return to->alloc && !to->free ? EINVAL : 0;
}

struct ibv_pd *rdma_ro_alloc_parent_domain(struct ibv_context *ibctx,
					   struct ibv_parent_domain_init_attr *attr)
{
	struct rdma_ro_pd *pd = calloc(1, sizeof(*pd));
	int err;

	if (!pd)
		return NULL;

	err = copy_parent_attr(&pd->parent, attr);
	if (err)
		return rdma_ro_fail_create(pd, err);

	ibv_initialize_parent_domain(&pd->ibpd, attr->pd);
	atomic_fetch_add(&to_rpd(attr->pd)->users, 1);
	if (attr->td)
		atomic_fetch_add(&to_rtd(attr->td)->users, 1);
	return &pd->ibpd;
}

static void release_parent_domain(struct ibv_parent_domain_init_attr *parent)
{
	atomic_fetch_sub(&to_rpd(parent->pd)->users, 1);
	if (parent->td)
		atomic_fetch_sub(&to_rtd(parent->td)->users, 1);
}

int rdma_ro_dealloc_pd(struct ibv_pd *ibpd)
{
	struct rdma_ro_pd *pd = to_rpd(ibpd);
	int err = 0;

	if (atomic_load(&pd->users))
		return EBUSY;

	if (pd->parent.pd)
		release_parent_domain(&pd->parent);
	else
		err = ibv_cmd_dealloc_pd(ibpd);

	if (!err)
		free(pd);
	return err;
}

/* A thread domain owns nothing on the device. It only lets its queues skip their locks. */
struct ibv_td *rdma_ro_alloc_td(struct ibv_context *ibctx, struct ibv_td_init_attr *attr)
{
	struct rdma_ro_td *td = calloc(1, sizeof(*td));

	if (!td)
		return NULL;

	if (attr->comp_mask)
		return rdma_ro_fail_create(td, EINVAL);

	td->ibtd.context = ibctx;
	return &td->ibtd;
}

int rdma_ro_dealloc_td(struct ibv_td *ibtd)
{
	struct rdma_ro_td *td = to_rtd(ibtd);

	if (atomic_load(&td->users))
		return EBUSY;

	free(td);
	return 0;
}
