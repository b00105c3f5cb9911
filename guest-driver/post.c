// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting the kernel's work requests. We check that one fits its WQE, and the device the rest. */
#include "verbs.h"

/* Returns 0 for an operation that the kernel cannot post. */
static u8 rdma_ro_opcode(enum ib_wr_opcode opcode)
{
	static const u8 opcodes[] = {
		[IB_WR_SEND] = RDMA_RO_OP_SEND,
		[IB_WR_SEND_WITH_IMM] = RDMA_RO_OP_SEND_IMMEDIATE,
		[IB_WR_SEND_WITH_INV] = RDMA_RO_OP_SEND_INVALIDATE,
		[IB_WR_RDMA_WRITE] = RDMA_RO_OP_WRITE,
		[IB_WR_RDMA_WRITE_WITH_IMM] = RDMA_RO_OP_WRITE_IMMEDIATE,
		[IB_WR_RDMA_READ] = RDMA_RO_OP_READ,
		[IB_WR_ATOMIC_CMP_AND_SWP] = RDMA_RO_OP_COMPARE_SWAP,
		[IB_WR_ATOMIC_FETCH_AND_ADD] = RDMA_RO_OP_FETCH_ADD,
		[IB_WR_LOCAL_INV] = RDMA_RO_OP_LOCAL_INVALIDATE,
		[IB_WR_REG_MR] = RDMA_RO_OP_FAST_REGISTER,
	};

	return opcode < ARRAY_SIZE(opcodes) ? opcodes[opcode] : 0;
}

static u8 rdma_ro_send_flags(const struct rdma_ro_qp *qp, int flags)
{
	bool signaled = flags & IB_SEND_SIGNALED || qp->signaling == IB_SIGNAL_ALL_WR;

	return (signaled ? RDMA_RO_SEND_SIGNALED : 0) |
	       (flags & IB_SEND_FENCE ? RDMA_RO_SEND_FENCE : 0) |
	       (flags & IB_SEND_SOLICITED ? RDMA_RO_SEND_SOLICITED : 0);
}

static int rdma_ro_set_sges(const struct rdma_ro_work_queue *queue, struct rdma_ro_sge *to,
			    const struct ib_sge *from, u32 count)
{
	if (count > queue->max_sge)
		return -EINVAL;

	for (u32 i = 0; i < count; i++) {
		to[i].address = cpu_to_le64(from[i].addr);
		to[i].length = cpu_to_le32(from[i].length);
		to[i].key = cpu_to_le32(from[i].lkey);
	}
	return 0;
}

/* With IB_SEND_INLINE, the address in an SGE is a kernel virtual address. */
static int rdma_ro_set_inline(const struct rdma_ro_qp *qp, struct rdma_ro_send_wqe *wqe,
			      const struct ib_send_wr *wr)
{
	u8 *data = (u8 *)(wqe + 1);
	u32 size = 0;

	for (int i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > qp->cap.max_inline_data - size)
			return -EINVAL;

		memcpy(data + size, (const void *)(uintptr_t)sge->addr, sge->length);
		size += sge->length;
	}

	wqe->flags |= RDMA_RO_SEND_INLINE;
	wqe->count = cpu_to_le16(size);
	return 0;
}

static int rdma_ro_set_sg_list(const struct rdma_ro_qp *qp, struct rdma_ro_send_wqe *wqe,
			       const struct ib_send_wr *wr)
{
	wqe->count = cpu_to_le16(wr->num_sge);
	return rdma_ro_set_sges(&qp->sq, (struct rdma_ro_sge *)(wqe + 1), wr->sg_list, wr->num_sge);
}

static int rdma_ro_set_payload(const struct rdma_ro_qp *qp, struct rdma_ro_send_wqe *wqe,
			       const struct ib_send_wr *wr)
{
	if (wr->opcode == IB_WR_SEND_WITH_IMM || wr->opcode == IB_WR_RDMA_WRITE_WITH_IMM)
		wqe->immediate = wr->ex.imm_data;
	else if (wr->opcode == IB_WR_SEND_WITH_INV)
		wqe->invalidate_key = cpu_to_le32(wr->ex.invalidate_rkey);

	return wr->send_flags & IB_SEND_INLINE ? rdma_ro_set_inline(qp, wqe, wr) :
						 rdma_ro_set_sg_list(qp, wqe, wr);
}

static void rdma_ro_set_datagram(struct rdma_ro_wqe_datagram *datagram, const struct ib_ud_wr *wr)
{
	datagram->ah = cpu_to_le32(to_rdma_ro_ah(wr->ah)->number);
	datagram->qpn = cpu_to_le32(wr->remote_qpn);
	datagram->qkey = cpu_to_le32(wr->remote_qkey);
}

static void rdma_ro_set_remote(struct rdma_ro_wqe_remote *remote, const struct ib_rdma_wr *wr)
{
	remote->address = cpu_to_le64(wr->remote_addr);
	remote->key = cpu_to_le32(wr->rkey);
}

static void rdma_ro_set_atomic(struct rdma_ro_wqe_remote *remote, const struct ib_atomic_wr *wr)
{
	remote->address = cpu_to_le64(wr->remote_addr);
	remote->key = cpu_to_le32(wr->rkey);
	if (wr->wr.opcode == IB_WR_ATOMIC_CMP_AND_SWP) {
		remote->operand = cpu_to_le64(wr->swap);
		remote->compare = cpu_to_le64(wr->compare_add);
	} else {
		remote->operand = cpu_to_le64(wr->compare_add);
	}
}

static void rdma_ro_set_reg_mr(struct rdma_ro_wqe_map *map, const struct ib_reg_wr *wr)
{
	struct rdma_ro_mr *mr = to_rdma_ro_mr(wr->mr);

	map->address = cpu_to_le64(wr->mr->iova);
	map->length = cpu_to_le64(wr->mr->length);
	map->key = cpu_to_le32(wr->key);
	map->access = cpu_to_le32(rdma_ro_encode_access(wr->access) | RDMA_RO_ACCESS_RELAXED);
	map->page_count = cpu_to_le32(mr->page_count);
	map->page_list = cpu_to_le64(mr->pages_dma);
}

static int rdma_ro_build_send_wqe(const struct rdma_ro_qp *qp, struct rdma_ro_send_wqe *wqe,
				  const struct ib_send_wr *wr)
{
	memset(wqe, 0, sizeof(*wqe));
	wqe->id = cpu_to_le64(wr->wr_id);
	wqe->opcode = rdma_ro_opcode(wr->opcode);
	wqe->flags = rdma_ro_send_flags(qp, wr->send_flags);

	switch (wqe->opcode) {
	case RDMA_RO_OP_SEND:
	case RDMA_RO_OP_SEND_IMMEDIATE:
	case RDMA_RO_OP_SEND_INVALIDATE:
		if (rdma_ro_is_datagram(&qp->ibqp))
			rdma_ro_set_datagram(&wqe->datagram, ud_wr(wr));
		return rdma_ro_set_payload(qp, wqe, wr);
	case RDMA_RO_OP_WRITE:
	case RDMA_RO_OP_WRITE_IMMEDIATE:
		rdma_ro_set_remote(&wqe->remote, rdma_wr(wr));
		return rdma_ro_set_payload(qp, wqe, wr);
	case RDMA_RO_OP_READ:
		rdma_ro_set_remote(&wqe->remote, rdma_wr(wr));
		return rdma_ro_set_sg_list(qp, wqe, wr);
	case RDMA_RO_OP_COMPARE_SWAP:
	case RDMA_RO_OP_FETCH_ADD:
		rdma_ro_set_atomic(&wqe->remote, atomic_wr(wr));
		return rdma_ro_set_sg_list(qp, wqe, wr);
	case RDMA_RO_OP_FAST_REGISTER:
		rdma_ro_set_reg_mr(&wqe->map, reg_wr(wr));
		return 0;
	case RDMA_RO_OP_LOCAL_INVALIDATE:
		wqe->invalidate_key = cpu_to_le32(wr->ex.invalidate_rkey);
		return 0;
	default:
		return -EINVAL;
	}
}

static int rdma_ro_build_receive_wqe(const struct rdma_ro_work_queue *queue,
				     struct rdma_ro_receive_wqe *wqe, const struct ib_recv_wr *wr)
{
	*wqe = (struct rdma_ro_receive_wqe){
		.id = cpu_to_le64(wr->wr_id),
		.count = cpu_to_le16(wr->num_sge),
	};
	return rdma_ro_set_sges(queue, (struct rdma_ro_sge *)(wqe + 1), wr->sg_list, wr->num_sge);
}

/* Returns NULL if the queue is full. */
static void *rdma_ro_next_wqe(const struct rdma_ro_work_queue *queue)
{
	if (queue->head - queue->tail >= queue->ring.depth)
		return NULL;

	return rdma_ro_ring_entry(&queue->ring, queue->head);
}

/* On a halted device, the status work raises a CQ event, and polling then flushes the requests. */
static void rdma_ro_wq_doorbell(struct ib_device *ibdev, enum rdma_ro_doorbell doorbell, u32 number,
				u32 head)
{
	struct rdma_ro_adapter *adapter = to_rdma_ro_adapter(ibdev);

	if (rdma_ro_halted(adapter))
		schedule_work(&adapter->status_work);
	else
		rdma_ro_doorbell(adapter, doorbell, number, head);
}

int rdma_ro_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		      const struct ib_send_wr **bad_wr)
{
	struct rdma_ro_qp *qp = to_rdma_ro_qp(ibqp);
	struct rdma_ro_work_queue *queue = &qp->sq;
	unsigned long irq_flags;
	int err = 0;

	if (READ_ONCE(qp->attr.qp_state) < IB_QPS_RTS) {
		*bad_wr = wr;
		return -EINVAL;
	}

	spin_lock_irqsave(&queue->lock, irq_flags);
	for (; wr; wr = wr->next, queue->head++) {
		struct rdma_ro_send_wqe *wqe = rdma_ro_next_wqe(queue);

		err = wqe ? rdma_ro_build_send_wqe(qp, wqe, wr) : -ENOMEM;
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	rdma_ro_wq_doorbell(ibqp->device, RDMA_RO_DB_SEND, ibqp->qp_num, queue->head);
	spin_unlock_irqrestore(&queue->lock, irq_flags);
	return err;
}

static int rdma_ro_append_receives(struct rdma_ro_work_queue *queue, const struct ib_recv_wr *wr,
				   const struct ib_recv_wr **bad_wr)
{
	for (; wr; wr = wr->next, queue->head++) {
		struct rdma_ro_receive_wqe *wqe = rdma_ro_next_wqe(queue);
		int err = wqe ? rdma_ro_build_receive_wqe(queue, wqe, wr) : -ENOMEM;

		if (err) {
			*bad_wr = wr;
			return err;
		}
	}
	return 0;
}

int rdma_ro_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad_wr)
{
	struct rdma_ro_qp *qp = to_rdma_ro_qp(ibqp);
	unsigned long irq_flags;
	int err;

	if (ibqp->srq || READ_ONCE(qp->attr.qp_state) == IB_QPS_RESET) {
		*bad_wr = wr;
		return -EINVAL;
	}

	spin_lock_irqsave(&qp->rq.lock, irq_flags);
	err = rdma_ro_append_receives(&qp->rq, wr, bad_wr);
	rdma_ro_wq_doorbell(ibqp->device, RDMA_RO_DB_RECEIVE, ibqp->qp_num, qp->rq.head);
	spin_unlock_irqrestore(&qp->rq.lock, irq_flags);
	return err;
}

int rdma_ro_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	struct rdma_ro_srq *srq = to_rdma_ro_srq(ibsrq);
	unsigned long irq_flags;
	int err;

	spin_lock_irqsave(&srq->queue.lock, irq_flags);
	err = rdma_ro_append_receives(&srq->queue, wr, bad_wr);
	rdma_ro_wq_doorbell(ibsrq->device, RDMA_RO_DB_SRQ, srq->number, srq->queue.head);
	spin_unlock_irqrestore(&srq->queue.lock, irq_flags);
	return err;
}
