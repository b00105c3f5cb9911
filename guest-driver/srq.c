// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared receive queues. */
#include "verbs.h"

static int rdma_ro_srq_ring_create(struct rdma_ro_srq *srq, struct rdma_ro_dma_ring *ring,
				   struct ib_udata *udata, u32 entries)
{
	if (!entries || entries > RDMA_RO_MAX_QUEUE_DEPTH || srq->queue.max_sge > RDMA_RO_MAX_SGES)
		return -EINVAL;

	return rdma_ro_ring_create(ring, srq->ibsrq.device, udata, entries,
				   rdma_ro_receive_wqe_size(srq->queue.max_sge));
}

static int rdma_ro_create_hw_srq(struct rdma_ro_dev *dev, struct rdma_ro_srq *srq,
				 struct ib_udata *udata)
{
	struct rdma_ro_cmd_srq command = {
		.ring = rdma_ro_ring_describe(&srq->queue.ring),
		.pd = cpu_to_le32(to_rdma_ro_pd(srq->ibsrq.pd)->number),
		.doorbell_page = cpu_to_le32(rdma_ro_doorbell_page_of(udata)),
	};
	int err;

	err = rdma_ro_respond_number(udata, srq->number);
	if (err)
		return err;

	err = xa_insert(&dev->srqs, srq->number, srq, GFP_KERNEL);
	if (err)
		return err;

	return rdma_ro_execute(dev->adapter, RDMA_RO_CMD_CREATE_SRQ, srq->number, &command,
			       sizeof(command));
}

static void rdma_ro_free_srq(struct rdma_ro_dev *dev, struct rdma_ro_srq *srq)
{
	rdma_ro_stop_events(dev, &dev->srqs, srq->number);
	rdma_ro_free_number(&dev->srq_numbers, srq->number);
	rdma_ro_ring_free(&srq->queue.ring);
}

int rdma_ro_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibsrq->device);
	struct rdma_ro_srq *srq = to_rdma_ro_srq(ibsrq);
	int err;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;

	spin_lock_init(&srq->queue.lock);
	srq->queue.max_sge = init->attr.max_sge;
	err = rdma_ro_alloc_number(&dev->srq_numbers, udata, &srq->number, GFP_KERNEL);
	if (err)
		return err;

	err = rdma_ro_srq_ring_create(srq, &srq->queue.ring, udata, init->attr.max_wr);
	if (!err)
		err = rdma_ro_create_hw_srq(dev, srq, udata);
	if (err) {
		rdma_ro_free_srq(dev, srq);
		return err;
	}

	rdma_ro_list_free(&srq->queue.ring.list);
	init->attr.max_wr = srq->queue.ring.depth;
	return 0;
}

/*
 * On success, *ring holds the old ring, for the caller to free. The provider copies a user queue's
 * requests itself, and to the driver that queue looks empty.
 */
static int rdma_ro_swap_srq_ring(struct rdma_ro_srq *srq, struct rdma_ro_dma_ring *ring,
				 enum rdma_ro_wait wait)
{
	struct rdma_ro_ring command = rdma_ro_ring_describe(ring);
	struct rdma_ro_work_queue *queue = &srq->queue;
	int err;

	if (queue->head - queue->tail > ring->depth)
		return -EINVAL;

	for (u32 i = queue->tail; i != queue->head; i++)
		memcpy(rdma_ro_ring_entry(ring, i), rdma_ro_ring_entry(&queue->ring, i),
		       ring->stride);

	err = rdma_ro_run_command(to_rdma_ro_adapter(srq->ibsrq.device), RDMA_RO_CMD_RESIZE_SRQ,
				  srq->number, &command, sizeof(command), NULL, wait);
	if (!err)
		rdma_ro_ring_replace(&queue->ring, ring);
	return err;
}

static int rdma_ro_resize_srq(struct rdma_ro_srq *srq, u32 entries, struct ib_udata *udata)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(srq->ibsrq.device);
	struct rdma_ro_dma_ring ring = {};
	int err;

	err = rdma_ro_srq_ring_create(srq, &ring, udata, entries);
	if (err)
		return err;

	if (udata) {
		mutex_lock(&dev->resize_mutex);
		err = rdma_ro_swap_srq_ring(srq, &ring, RDMA_RO_WAIT_SLEEP);
		mutex_unlock(&dev->resize_mutex);
	} else {
		/* A request that was posted to the old ring after the copy would be lost. */
		spin_lock_irq(&srq->queue.lock);
		err = rdma_ro_swap_srq_ring(srq, &ring, RDMA_RO_WAIT_SPIN);
		spin_unlock_irq(&srq->queue.lock);
	}
	rdma_ro_ring_free(&ring);
	return err;
}

int rdma_ro_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		       struct ib_udata *udata)
{
	struct rdma_ro_srq *srq = to_rdma_ro_srq(ibsrq);
	u32 depth = mask & IB_SRQ_MAX_WR ? attr->max_wr : READ_ONCE(srq->queue.ring.depth);
	__le32 limit = cpu_to_le32(attr->srq_limit);
	int err = 0;

	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return -EOPNOTSUPP;

	/* Checked first, because a resize cannot be undone. */
	if (mask & IB_SRQ_LIMIT && attr->srq_limit > depth)
		return -EINVAL;

	if (mask & IB_SRQ_MAX_WR)
		err = rdma_ro_resize_srq(srq, attr->max_wr, udata);
	if (!err && mask & IB_SRQ_LIMIT)
		err = rdma_ro_execute(to_rdma_ro_adapter(ibsrq->device), RDMA_RO_CMD_ARM_SRQ,
				      srq->number, &limit, sizeof(limit));
	return err;
}

int rdma_ro_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct rdma_ro_srq *srq = to_rdma_ro_srq(ibsrq);
	struct rdma_ro_reply reply;
	int err;

	err = rdma_ro_query(to_rdma_ro_adapter(ibsrq->device), RDMA_RO_CMD_QUERY_SRQ, srq->number,
			    &reply);
	if (err)
		return err;

	attr->max_wr = READ_ONCE(srq->queue.ring.depth);
	attr->max_sge = srq->queue.max_sge;
	attr->srq_limit = le32_to_cpu(reply.srq_limit);
	return 0;
}

int rdma_ro_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibsrq->device);
	struct rdma_ro_srq *srq = to_rdma_ro_srq(ibsrq);
	int err;

	err = rdma_ro_destroy(dev->adapter, RDMA_RO_CMD_DESTROY_SRQ, srq->number);
	if (!err)
		rdma_ro_free_srq(dev, srq);
	return err;
}
