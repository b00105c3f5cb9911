// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating and destroying queue pairs, and their multicast groups. */
#include "verbs.h"

/* Returns 0 for a type that the device lacks. */
static u8 rdma_ro_qp_type(enum ib_qp_type type)
{
	switch (type) {
	case IB_QPT_RC:
		return RDMA_RO_QP_RC;
	case IB_QPT_UC:
		return RDMA_RO_QP_UC;
	case IB_QPT_UD:
	case IB_QPT_GSI:
		return RDMA_RO_QP_UD;
	default:
		return 0;
	}
}

static int rdma_ro_check_qp(const struct ib_qp_init_attr *init)
{
	const struct ib_qp_cap *cap = &init->cap;

	if (!rdma_ro_qp_type(init->qp_type) || init->create_flags || init->rwq_ind_tbl)
		return -EOPNOTSUPP;
	if (!init->send_cq || !init->recv_cq)
		return -EINVAL;
	if (cap->max_send_wr > RDMA_RO_MAX_QUEUE_DEPTH || cap->max_send_sge > RDMA_RO_MAX_SGES ||
	    cap->max_inline_data > RDMA_RO_MAX_INLINE)
		return -EINVAL;
	if (!init->srq &&
	    (cap->max_recv_wr > RDMA_RO_MAX_QUEUE_DEPTH || cap->max_recv_sge > RDMA_RO_MAX_SGES))
		return -EINVAL;
	return 0;
}

static u32 rdma_ro_send_wqe_size(const struct ib_qp_cap *cap)
{
	return sizeof(struct rdma_ro_send_wqe) +
	       max_t(u32, cap->max_send_sge * sizeof(struct rdma_ro_sge), cap->max_inline_data);
}

static int rdma_ro_alloc_qp_rings(struct rdma_ro_qp *qp, const struct ib_qp_cap *cap)
{
	struct device *device = qp->ibqp.device->dma_device;
	int err;

	err = rdma_ro_ring_alloc(&qp->sq.ring, device, cap->max_send_wr,
				 rdma_ro_send_wqe_size(cap));
	if (err || qp->ibqp.srq)
		return err;

	return rdma_ro_ring_alloc(&qp->rq.ring, device, cap->max_recv_wr,
				  rdma_ro_receive_wqe_size(cap->max_recv_sge));
}

static int rdma_ro_pin_qp_rings(struct rdma_ro_qp *qp, const struct ib_qp_cap *cap,
				struct ib_udata *udata)
{
	struct ib_device *ibdev = qp->ibqp.device;
	struct rdma_ro_create_qp_req request;
	int err;

	err = rdma_ro_read_request(udata, &request, sizeof(request));
	if (err)
		return err;

	err = rdma_ro_ring_pin(&qp->sq.ring, ibdev, &request.send, cap->max_send_wr,
			       rdma_ro_send_wqe_size(cap));
	if (err || qp->ibqp.srq)
		return err;

	return rdma_ro_ring_pin(&qp->rq.ring, ibdev, &request.receive, cap->max_recv_wr,
				rdma_ro_receive_wqe_size(cap->max_recv_sge));
}

static u32 rdma_ro_sges_that_fit(u32 bytes)
{
	return min_t(u32, bytes / sizeof(struct rdma_ro_sge), RDMA_RO_MAX_SGES);
}

/* The rings are rounded up, so they may hold more than was asked for. */
static void rdma_ro_set_qp_caps(struct rdma_ro_qp *qp)
{
	u32 send_room = qp->sq.ring.stride - sizeof(struct rdma_ro_send_wqe);

	qp->sq.max_sge = rdma_ro_sges_that_fit(send_room);
	if (!qp->ibqp.srq)
		qp->rq.max_sge = rdma_ro_sges_that_fit(qp->rq.ring.stride -
						       sizeof(struct rdma_ro_receive_wqe));

	qp->cap.max_send_wr = qp->sq.ring.depth;
	qp->cap.max_send_sge = qp->sq.max_sge;
	qp->cap.max_inline_data = send_room;
	qp->cap.max_recv_wr = qp->rq.ring.depth;
	qp->cap.max_recv_sge = qp->rq.max_sge;
}

static int rdma_ro_create_hw_qp(struct rdma_ro_dev *dev, struct rdma_ro_qp *qp,
				struct ib_udata *udata)
{
	struct ib_qp *ibqp = &qp->ibqp;
	struct rdma_ro_cmd_qp command = {
		.send = rdma_ro_ring_describe(&qp->sq.ring),
		.receive = rdma_ro_ring_describe(&qp->rq.ring),
		.pd = cpu_to_le32(to_rdma_ro_pd(ibqp->pd)->number),
		.send_cq = cpu_to_le32(to_rdma_ro_cq(ibqp->send_cq)->number),
		.receive_cq = cpu_to_le32(to_rdma_ro_cq(ibqp->recv_cq)->number),
		.doorbell_page = cpu_to_le32(rdma_ro_doorbell_page_of(udata)),
		.type = rdma_ro_qp_type(ibqp->qp_type),
		.flags = udata ? 0 : RDMA_RO_QP_PRIVILEGED,
	};
	int err;

	if (ibqp->srq) {
		command.srq = cpu_to_le32(to_rdma_ro_srq(ibqp->srq)->number);
		command.flags |= RDMA_RO_QP_USES_SRQ;
	}

	err = xa_insert(&dev->qps, ibqp->qp_num, qp, GFP_KERNEL);
	if (err)
		return err;

	err = rdma_ro_execute(dev->adapter, RDMA_RO_CMD_CREATE_QP, ibqp->qp_num, &command,
			      sizeof(command));
	if (err)
		rdma_ro_stop_events(dev, &dev->qps, ibqp->qp_num);
	return err;
}

static void rdma_ro_link_queue(struct rdma_ro_work_queue *queue, struct ib_cq *ibcq)
{
	struct rdma_ro_cq *cq = to_rdma_ro_cq(ibcq);
	unsigned long irq_flags;

	spin_lock_irqsave(&cq->lock, irq_flags);
	list_add_tail(&queue->cq_entry, &cq->work_queues);
	spin_unlock_irqrestore(&cq->lock, irq_flags);
}

static void rdma_ro_unlink_queue(struct rdma_ro_work_queue *queue, struct ib_cq *ibcq)
{
	struct rdma_ro_cq *cq = to_rdma_ro_cq(ibcq);
	unsigned long irq_flags;

	spin_lock_irqsave(&cq->lock, irq_flags);
	list_del(&queue->cq_entry);
	spin_unlock_irqrestore(&cq->lock, irq_flags);
}

static int rdma_ro_init_qp(struct rdma_ro_dev *dev, struct rdma_ro_qp *qp,
			   enum ib_sig_type signaling)
{
	mutex_init(&qp->mutex);
	spin_lock_init(&qp->sq.lock);
	spin_lock_init(&qp->rq.lock);
	qp->sq.qp = qp;
	qp->rq.qp = qp;
	qp->signaling = signaling;

	if (qp->ibqp.qp_type != IB_QPT_GSI)
		return rdma_ro_alloc_number(&dev->qp_numbers, qp->ibqp.pd->uobject,
					    &qp->ibqp.qp_num, GFP_KERNEL);

	qp->ibqp.qp_num = RDMA_RO_GSI_QPN;
	return 0;
}

static void rdma_ro_free_qp(struct rdma_ro_dev *dev, struct rdma_ro_qp *qp)
{
	if (qp->ibqp.qp_type != IB_QPT_GSI)
		rdma_ro_free_number(&dev->qp_numbers, qp->ibqp.qp_num);
	rdma_ro_ring_free(&qp->sq.ring);
	rdma_ro_ring_free(&qp->rq.ring);
	mutex_destroy(&qp->mutex);
}

int rdma_ro_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibqp->device);
	struct rdma_ro_qp *qp = to_rdma_ro_qp(ibqp);
	int err;

	err = rdma_ro_check_qp(init);
	if (!err)
		err = rdma_ro_init_qp(dev, qp, init->sq_sig_type);
	if (err)
		return err;

	err = udata ? rdma_ro_pin_qp_rings(qp, &init->cap, udata) :
		      rdma_ro_alloc_qp_rings(qp, &init->cap);
	if (!err)
		err = rdma_ro_create_hw_qp(dev, qp, udata);
	if (err) {
		rdma_ro_free_qp(dev, qp);
		return err;
	}

	rdma_ro_list_free(&qp->sq.ring.list);
	rdma_ro_list_free(&qp->rq.ring.list);
	rdma_ro_link_queue(&qp->sq, ibqp->send_cq);
	rdma_ro_link_queue(&qp->rq, ibqp->recv_cq);
	if (rdma_ro_is_datagram(ibqp)) {
		mutex_lock(&dev->mtu_mutex);
		list_add_tail(&qp->datagram_entry, &dev->datagram_qps);
		mutex_unlock(&dev->mtu_mutex);
	}
	rdma_ro_set_qp_caps(qp);
	qp->cap.max_rdma_ctxs = init->cap.max_rdma_ctxs;
	init->cap = qp->cap;
	return 0;
}

static int rdma_ro_destroy_hw_qp(struct rdma_ro_dev *dev, struct rdma_ro_qp *qp)
{
	int err;

	if (!rdma_ro_is_datagram(&qp->ibqp))
		return rdma_ro_destroy(dev->adapter, RDMA_RO_CMD_DESTROY_QP, qp->ibqp.qp_num);

	/* Under the mutex, so that a change of the MTU sends no command for a QP that is gone. */
	mutex_lock(&dev->mtu_mutex);
	err = rdma_ro_destroy(dev->adapter, RDMA_RO_CMD_DESTROY_QP, qp->ibqp.qp_num);
	if (!err)
		list_del(&qp->datagram_entry);
	mutex_unlock(&dev->mtu_mutex);
	return err;
}

int rdma_ro_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibqp->device);
	struct rdma_ro_qp *qp = to_rdma_ro_qp(ibqp);
	int err;

	err = rdma_ro_destroy_hw_qp(dev, qp);
	if (err)
		return err;

	rdma_ro_discard_work(qp);
	rdma_ro_unlink_queue(&qp->sq, ibqp->send_cq);
	rdma_ro_unlink_queue(&qp->rq, ibqp->recv_cq);
	rdma_ro_stop_events(dev, &dev->qps, ibqp->qp_num);
	rdma_ro_free_qp(dev, qp);
	return 0;
}

int rdma_ro_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	return rdma_ro_execute(to_rdma_ro_adapter(ibqp->device), RDMA_RO_CMD_ATTACH_GROUP,
			       ibqp->qp_num, gid->raw, sizeof(gid->raw));
}

/*
 * Always succeeds, because ib_core never destroys a queue pair whose detach has failed. The command
 * can fail in two harmless ways. The device may be halted. Or the queue pair may have left already:
 * ib_core counts one GID with two LIDs as two attachments, but the device ignores LIDs.
 */
int rdma_ro_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	rdma_ro_execute(to_rdma_ro_adapter(ibqp->device), RDMA_RO_CMD_DETACH_GROUP, ibqp->qp_num,
			gid->raw, sizeof(gid->raw));
	return 0;
}
