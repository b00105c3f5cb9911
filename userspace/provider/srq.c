// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared receive queues. */
#include "calls.h"
#include "rdma_ro.h"

static void report_size(const struct rdma_ro_srq *srq, struct ibv_srq_attr *attr)
{
	attr->max_wr = srq->wq.ring.depth;
	attr->max_sge = srq->wq.max_sge;
}

static int register_srq(struct ibv_pd *ibpd, struct rdma_ro_srq *srq,
			struct ibv_srq_init_attr *init_attr)
{
	struct urdma_ro_create_srq cmd = { .drv_payload.ring =
						   rdma_ro_ring_describe(&srq->wq.ring) };
	struct urdma_ro_create_srq_resp resp = {};
	int err;

	err = ibv_cmd_create_srq(ibpd, &srq->ibsrq, init_attr, &cmd.ibv_cmd, sizeof(cmd),
				 &resp.ibv_resp, sizeof(resp));
	if (err)
		return err;

	srq->wq.db = rdma_ro_get_db(ibpd->context, RDMA_RO_DB_SRQ, resp.drv_payload.number);
	report_size(srq, &init_attr->attr);
	return 0;
}

struct ibv_srq *rdma_ro_create_srq(struct ibv_pd *ibpd, struct ibv_srq_init_attr *init_attr)
{
	struct rdma_ro_srq *srq = calloc(1, sizeof(*srq));
	int err;

	if (!srq)
		return NULL;

	err = rdma_ro_wq_alloc(&srq->wq, to_rpd(ibpd), RDMA_RO_RING_SRQ, init_attr->attr.max_wr,
			       init_attr->attr.max_sge, 0);
	if (!err)
		err = register_srq(ibpd, srq, init_attr);
	if (err) {
		rdma_ro_ring_free(&srq->wq.ring);
		return rdma_ro_fail_create(srq, err);
	}
	return &srq->ibsrq;
}

/* On success, *ring holds the old ring, for the caller to free. */
static int switch_ring(struct rdma_ro_srq *srq, struct rdma_ro_ringbuf *ring,
		       struct ibv_srq_attr *attr, int mask)
{
	struct urdma_ro_resize_srq cmd = { .drv_payload.ring = rdma_ro_ring_describe(ring) };
	uint32_t tail = atomic_load(&srq->wq.tail);
	struct rdma_ro_ringbuf old = srq->wq.ring;
	int err;

	if (srq->wq.head - tail > attr->max_wr)
		return EINVAL;

	/* Copy first: the device may fetch from the new ring before the call returns. */
	rdma_ro_ring_copy(ring, &old, tail, srq->wq.head);
	err = ibv_cmd_modify_srq(&srq->ibsrq, attr, mask, &cmd.ibv_cmd, sizeof(cmd));
	if (err)
		return err;

	srq->wq.ring = *ring;
	*ring = old;
	report_size(srq, attr);
	return 0;
}

static int resize_srq(struct rdma_ro_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	struct rdma_ro_wq *wq = &srq->wq;
	struct rdma_ro_ringbuf ring;
	int err;

	if (attr->max_wr > RDMA_RO_MAX_QUEUE_DEPTH)
		return EINVAL;

	rdma_ro_lock(&wq->lock);
	err = rdma_ro_ring_alloc(&ring, wq->ring.pd, RDMA_RO_RING_SRQ, attr->max_wr,
				 wq->ring.stride);
	if (!err)
		err = switch_ring(srq, &ring, attr, mask);
	rdma_ro_unlock(&wq->lock);

	rdma_ro_ring_free(&ring);
	return err;
}

int rdma_ro_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr, int mask)
{
	struct ibv_modify_srq cmd = {};

	if (mask & IBV_SRQ_MAX_WR)
		return resize_srq(to_rsrq(ibsrq), attr, mask);

	return ibv_cmd_modify_srq(ibsrq, attr, mask, &cmd, sizeof(cmd));
}

int rdma_ro_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr)
{
	struct ibv_query_srq cmd = {};
	int err = ibv_cmd_query_srq(ibsrq, attr, &cmd, sizeof(cmd));

	if (!err)
		report_size(to_rsrq(ibsrq), attr);
	return err;
}

int rdma_ro_destroy_srq(struct ibv_srq *ibsrq)
{
	struct rdma_ro_srq *srq = to_rsrq(ibsrq);
	int err = ibv_cmd_destroy_srq(ibsrq);

	if (err)
		return err;

	rdma_ro_ring_free(&srq->wq.ring);
	free(srq);
	return 0;
}
