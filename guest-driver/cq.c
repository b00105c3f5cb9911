// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating, resizing and destroying completion queues. */
#include "verbs.h"

static int rdma_ro_cq_ring_create(struct rdma_ro_dma_ring *ring, struct ib_device *ibdev,
				  struct ib_udata *udata, u32 entries)
{
	if (!entries || entries > RDMA_RO_MAX_CQ_DEPTH)
		return -EINVAL;

	return rdma_ro_ring_create(ring, ibdev, udata, entries, sizeof(struct rdma_ro_cqe));
}

static int rdma_ro_create_hw_cq(struct rdma_ro_dev *dev, struct rdma_ro_cq *cq,
				struct ib_udata *udata)
{
	struct rdma_ro_cmd_cq command = {
		.ring = rdma_ro_ring_describe(&cq->ring),
		.doorbell_page = cpu_to_le32(rdma_ro_doorbell_page_of(udata)),
	};
	int err;

	err = rdma_ro_respond_number(udata, cq->number);
	if (err)
		return err;

	err = xa_insert(&dev->cqs, cq->number, cq, GFP_KERNEL);
	if (err)
		return err;

	return rdma_ro_execute(dev->adapter, RDMA_RO_CMD_CREATE_CQ, cq->number, &command,
			       sizeof(command));
}

static void rdma_ro_free_cq(struct rdma_ro_dev *dev, struct rdma_ro_cq *cq)
{
	rdma_ro_stop_events(dev, &dev->cqs, cq->number);
	rdma_ro_free_number(&dev->cq_numbers, cq->number);
	rdma_ro_ring_free(&cq->ring);
}

int rdma_ro_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		      struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = attrs ? &attrs->driver_udata : NULL;
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibcq->device);
	struct rdma_ro_cq *cq = to_rdma_ro_cq(ibcq);
	int err;

	/* Every completion has a timestamp. */
	if (attr->flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		return -EOPNOTSUPP;

	spin_lock_init(&cq->lock);
	INIT_LIST_HEAD(&cq->work_queues);
	err = rdma_ro_alloc_number(&dev->cq_numbers, udata, &cq->number, GFP_KERNEL);
	if (err)
		return err;

	err = rdma_ro_cq_ring_create(&cq->ring, ibcq->device, udata, attr->cqe);
	if (!err)
		err = rdma_ro_create_hw_cq(dev, cq, udata);
	if (err) {
		rdma_ro_free_cq(dev, cq);
		return err;
	}

	rdma_ro_list_free(&cq->ring.list);
	ibcq->cqe = cq->ring.depth;
	return 0;
}

static void rdma_ro_move_completions(struct rdma_ro_cq *cq, struct rdma_ro_dma_ring *ring)
{
	struct rdma_ro_cqe *cqe;

	for (u32 i = cq->consumer; (cqe = rdma_ro_peek_cqe(&cq->ring, i)); i++)
		memcpy(rdma_ro_ring_entry(ring, i), cqe, sizeof(*cqe));
}

/*
 * On success, *ring holds the old ring, for the caller to free. The device refuses a new ring that
 * is too small for the unread completions.
 */
static int rdma_ro_swap_cq_ring(struct rdma_ro_cq *cq, struct rdma_ro_dma_ring *ring,
				enum rdma_ro_wait wait)
{
	struct rdma_ro_ring command = rdma_ro_ring_describe(ring);
	int err;

	err = rdma_ro_run_command(to_rdma_ro_adapter(cq->ibcq.device), RDMA_RO_CMD_RESIZE_CQ,
				  cq->number, &command, sizeof(command), NULL, wait);
	if (err)
		return err;

	if (!ring->umem)
		rdma_ro_move_completions(cq, ring);
	rdma_ro_ring_replace(&cq->ring, ring);
	cq->ibcq.cqe = cq->ring.depth;
	return 0;
}

int rdma_ro_resize_cq(struct ib_cq *ibcq, RDMA_RO_CQ_SIZE entries, struct ib_udata *udata)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibcq->device);
	struct rdma_ro_cq *cq = to_rdma_ro_cq(ibcq);
	struct rdma_ro_dma_ring ring = {};
	int err;

	err = rdma_ro_cq_ring_create(&ring, ibcq->device, udata, entries);
	if (err)
		return err;

	if (udata) {
		mutex_lock(&dev->resize_mutex);
		err = rdma_ro_swap_cq_ring(cq, &ring, RDMA_RO_WAIT_SLEEP);
		mutex_unlock(&dev->resize_mutex);
	} else {
		/* A poller must not look at the old ring once the device writes to the new one. */
		spin_lock_irq(&cq->lock);
		err = rdma_ro_swap_cq_ring(cq, &ring, RDMA_RO_WAIT_SPIN);
		spin_unlock_irq(&cq->lock);
	}
	rdma_ro_ring_free(&ring);
	return err;
}

/* ib_core is about to cancel the CQ's poll work, which a late event would queue again. */
int rdma_ro_pre_destroy_cq(struct ib_cq *ibcq)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibcq->device);

	rdma_ro_stop_events(dev, &dev->cqs, to_rdma_ro_cq(ibcq)->number);
	return 0;
}

int rdma_ro_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibcq->device);
	struct rdma_ro_cq *cq = to_rdma_ro_cq(ibcq);
	int err;

	/* An event may have queued the work again since ib_core cancelled it. */
	if (!RDMA_RO_CORE_STOPS_EVENTS &&
	    (ibcq->poll_ctx == IB_POLL_WORKQUEUE || ibcq->poll_ctx == IB_POLL_UNBOUND_WORKQUEUE)) {
		rdma_ro_pre_destroy_cq(ibcq);
		cancel_work_sync(&ibcq->work);
	}

	err = rdma_ro_destroy(dev->adapter, RDMA_RO_CMD_DESTROY_CQ, cq->number);
	if (!err)
		rdma_ro_free_cq(dev, cq);
	return err;
}
