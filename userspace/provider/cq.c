// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating, resizing and destroying completion queues. */
#include "calls.h"
#include "rdma_ro.h"

static int alloc_ring(struct rdma_ro_ringbuf *ring, struct rdma_ro_pd *pd, uint32_t cqe)
{
	if (!cqe || cqe > RDMA_RO_MAX_CQ_DEPTH)
		return EINVAL;

	return rdma_ro_ring_alloc(ring, pd, RDMA_RO_RING_CQ, cqe, sizeof(struct rdma_ro_cqe));
}

static int prepare_cq(struct rdma_ro_cq *cq, const struct ibv_cq_init_attr_ex *attr)
{
	uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
	struct rdma_ro_pd *pd = NULL;

	if (!check_comp_mask(flags, IBV_CREATE_CQ_ATTR_SINGLE_THREADED) ||
	    !check_comp_mask(attr->wc_flags,
			     IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP))
		return EOPNOTSUPP;

	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) {
		if (!attr->parent_domain)
			return EINVAL;
		pd = to_rpd(attr->parent_domain);
		if (pd->parent.td)
			flags |= IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
	}

	rdma_ro_lock_init(&cq->lock, !(flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED));
	rdma_ro_set_poll_ops(&cq->vcq.cq_ex);
	return alloc_ring(&cq->ring, pd, attr->cqe);
}

static int register_cq(struct ibv_context *ibctx, struct rdma_ro_cq *cq,
		       const struct ibv_cq_init_attr_ex *attr)
{
	struct urdma_ro_create_cq cmd = { .drv_payload.ring = rdma_ro_ring_describe(&cq->ring) };
	struct urdma_ro_create_cq_resp resp = {};
	int err;

	err = ibv_cmd_create_cq_ex(ibctx, attr, &cq->vcq, &cmd.ibv_cmd, sizeof(cmd), &resp.ibv_resp,
				   sizeof(resp), 0);
	if (err)
		return err;

	cq->number = resp.drv_payload.number;
	cq->vcq.cq.cqe = (int)cq->ring.depth;
	return 0;
}

struct ibv_cq_ex *rdma_ro_create_cq_ex(struct ibv_context *ibctx, struct ibv_cq_init_attr_ex *attr)
{
	struct rdma_ro_cq *cq = calloc(1, sizeof(*cq));
	int err;

	if (!cq)
		return NULL;

	err = prepare_cq(cq, attr);
	if (!err)
		err = register_cq(ibctx, cq, attr);
	if (err) {
		rdma_ro_ring_free(&cq->ring);
		return rdma_ro_fail_create(cq, err);
	}
	return &cq->vcq.cq_ex;
}

struct ibv_cq *rdma_ro_create_cq(struct ibv_context *ibctx, int cqe,
				 struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = cqe,
		.channel = channel,
		.comp_vector = comp_vector,
	};

	return ibv_cq_ex_to_cq(rdma_ro_create_cq_ex(ibctx, &attr));
}

/* On success, *ring holds the old ring, for the caller to free. */
static int switch_ring(struct rdma_ro_cq *cq, struct rdma_ro_ringbuf *ring, int cqe)
{
	struct urdma_ro_resize_cq cmd = { .drv_payload.ring = rdma_ro_ring_describe(ring) };
	struct ib_uverbs_resize_cq_resp resp = {};
	struct rdma_ro_ringbuf old = cq->ring;
	int err;

	if (rdma_ro_cq_producer(cq) - cq->consumer > (uint32_t)cqe)
		return EINVAL;

	err = ibv_cmd_resize_cq(&cq->vcq.cq, cqe, &cmd.ibv_cmd, sizeof(cmd), &resp, sizeof(resp));
	if (err)
		return err;

	/* Copy only now that the device has left the old ring. It continues after these CQEs. */
	rdma_ro_ring_copy(ring, &old, cq->consumer, rdma_ro_cq_producer(cq));
	cq->ring = *ring;
	cq->vcq.cq.cqe = (int)ring->depth;
	*ring = old;
	return 0;
}

int rdma_ro_resize_cq(struct ibv_cq *ibcq, int cqe)
{
	struct rdma_ro_cq *cq = to_rcq(ibcq);
	struct rdma_ro_ringbuf ring = {};
	int err;

	rdma_ro_lock(&cq->lock);
	err = alloc_ring(&ring, cq->ring.pd, cqe);
	if (!err)
		err = switch_ring(cq, &ring, cqe);
	rdma_ro_unlock(&cq->lock);

	rdma_ro_ring_free(&ring);
	return err;
}

int rdma_ro_destroy_cq(struct ibv_cq *ibcq)
{
	struct rdma_ro_cq *cq = to_rcq(ibcq);
	int err = ibv_cmd_destroy_cq(ibcq);

	if (err)
		return err;

	rdma_ro_ring_free(&cq->ring);
	free(cq);
	return 0;
}
