// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Polling and arming the kernel's completion queues. */
#include <linux/if_vlan.h>

#include "verbs.h"

static_assert((int)RDMA_RO_WC_RNR_RETRY_EXCEEDED == IB_WC_RNR_RETRY_EXC_ERR);

struct rdma_ro_cqe *rdma_ro_peek_cqe(const struct rdma_ro_dma_ring *ring, u32 index)
{
	struct rdma_ro_cqe *cqe = rdma_ro_ring_entry(ring, index);

	return rdma_ro_landed(&cqe->mark, index) ? cqe : NULL;
}

static enum ib_wc_opcode rdma_ro_wc_opcode(u8 opcode)
{
	switch (opcode) {
	case RDMA_RO_OP_RECEIVE:
		return IB_WC_RECV;
	case RDMA_RO_OP_RECEIVE_WRITE_IMMEDIATE:
		return IB_WC_RECV_RDMA_WITH_IMM;
	case RDMA_RO_OP_WRITE:
	case RDMA_RO_OP_WRITE_IMMEDIATE:
		return IB_WC_RDMA_WRITE;
	case RDMA_RO_OP_READ:
		return IB_WC_RDMA_READ;
	case RDMA_RO_OP_COMPARE_SWAP:
		return IB_WC_COMP_SWAP;
	case RDMA_RO_OP_FETCH_ADD:
		return IB_WC_FETCH_ADD;
	case RDMA_RO_OP_FAST_REGISTER:
		return IB_WC_REG_MR;
	case RDMA_RO_OP_LOCAL_INVALIDATE:
		return IB_WC_LOCAL_INV;
	default:
		return IB_WC_SEND;
	}
}

static void rdma_ro_read_source(struct ib_wc *wc, const struct rdma_ro_cqe *cqe)
{
	u16 vlan_tag = cqe->flags & RDMA_RO_CQE_VLAN ? le16_to_cpu(cqe->vlan_tag) : 0;

	wc->wc_flags |= IB_WC_GRH | IB_WC_WITH_SMAC | IB_WC_WITH_NETWORK_HDR_TYPE;
	wc->src_qp = le32_to_cpu(cqe->source_qpn);
	wc->network_hdr_type =
		cqe->network == RDMA_RO_NETWORK_IPV4 ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
	memcpy(wc->smac, cqe->source_mac, sizeof(wc->smac));

	/* A tag with id 0 carries only a priority. */
	wc->sl = vlan_tag >> VLAN_PRIO_SHIFT;
	wc->vlan_id = vlan_tag & VLAN_VID_MASK;
	if (wc->vlan_id)
		wc->wc_flags |= IB_WC_WITH_VLAN;
}

/* The verbs define byte_len only for receives, READs and atomics. */
static bool rdma_ro_has_byte_len(enum ib_wc_opcode opcode)
{
	return opcode & IB_WC_RECV || opcode == IB_WC_RDMA_READ || opcode == IB_WC_COMP_SWAP ||
	       opcode == IB_WC_FETCH_ADD;
}

static void rdma_ro_read_cqe(struct ib_wc *wc, struct rdma_ro_qp *qp, const struct rdma_ro_cqe *cqe)
{
	memset(wc, RDMA_RO_POISON, sizeof(*wc));
	wc->wr_id = le64_to_cpu(cqe->id);
	wc->status = cqe->status;
	wc->vendor_err = 0;
	wc->qp = &qp->ibqp;
	if (cqe->status != RDMA_RO_WC_SUCCESS) {
		wc->opcode = cqe->opcode < RDMA_RO_OP_RECEIVE ? RDMA_RO_POISON_SEND_OPCODE :
								RDMA_RO_POISON_RECEIVE_OPCODE;
		return;
	}

	wc->opcode = rdma_ro_wc_opcode(cqe->opcode);
	wc->wc_flags = 0;
	wc->slid = 0;
	wc->sl = 0;
	wc->dlid_path_bits = 0;
	wc->port_num = RDMA_RO_PORT;
	if (rdma_ro_has_byte_len(wc->opcode))
		wc->byte_len = le32_to_cpu(cqe->length);
	if (qp->ibqp.qp_type == IB_QPT_GSI)
		wc->pkey_index = 0;

	if (cqe->flags & RDMA_RO_CQE_IMMEDIATE) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = cqe->immediate;
	} else if (cqe->flags & RDMA_RO_CQE_INVALIDATED) {
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = le32_to_cpu(cqe->invalidated_key);
	}
	if (cqe->flags & RDMA_RO_CQE_DATAGRAM)
		rdma_ro_read_source(wc, cqe);
}

static struct rdma_ro_work_queue *rdma_ro_queue_of(struct rdma_ro_qp *qp,
						   const struct rdma_ro_cqe *cqe)
{
	if (cqe->opcode < RDMA_RO_OP_RECEIVE)
		return &qp->sq;

	return qp->ibqp.srq ? &to_rdma_ro_srq(qp->ibqp.srq)->queue : &qp->rq;
}

/* Frees the WQE and all before it. An SRQ completes out of order, so it may be free already. */
static void rdma_ro_release_wqes(struct rdma_ro_qp *qp, const struct rdma_ro_cqe *cqe)
{
	struct rdma_ro_work_queue *queue = rdma_ro_queue_of(qp, cqe);
	u32 index = le32_to_cpu(cqe->wqe_index);

	spin_lock(&queue->lock);
	if (index - queue->tail < queue->head - queue->tail)
		queue->tail = index + 1;
	spin_unlock(&queue->lock);
}

/* Each CQE's QP still exists, because destroying a QP first discards its CQEs under cq->lock. */
static int rdma_ro_poll_ring(struct rdma_ro_cq *cq, int entries, struct ib_wc *wc)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(cq->ibcq.device);
	struct rdma_ro_cqe *cqe;
	int count = 0;

	for (; count < entries && (cqe = rdma_ro_peek_cqe(&cq->ring, cq->consumer));
	     cq->consumer++) {
		struct rdma_ro_qp *qp;

		qp = xa_load(&dev->qps, le32_to_cpu(cqe->qpn));
		if (WARN_ON_ONCE(!qp))
			continue;

		rdma_ro_read_cqe(&wc[count++], qp, cqe);
		rdma_ro_release_wqes(qp, cqe);
	}
	return count;
}

/* Completes the oldest request with a flush error, which a halted device can no longer do. */
static void rdma_ro_flush_wqe(struct rdma_ro_work_queue *queue, struct ib_wc *wc)
{
	struct rdma_ro_cqe cqe = { .status = RDMA_RO_WC_FLUSHED };

	if (queue == &queue->qp->sq) {
		struct rdma_ro_send_wqe *wqe = rdma_ro_ring_entry(&queue->ring, queue->tail++);

		cqe.id = wqe->id;
		cqe.opcode = wqe->opcode;
	} else {
		struct rdma_ro_receive_wqe *wqe = rdma_ro_ring_entry(&queue->ring, queue->tail++);

		cqe.id = wqe->id;
		cqe.opcode = RDMA_RO_OP_RECEIVE;
	}
	rdma_ro_read_cqe(wc, queue->qp, &cqe);
}

static int rdma_ro_flush_queue(struct rdma_ro_work_queue *queue, int entries, struct ib_wc *wc)
{
	int count = 0;

	spin_lock(&queue->lock);
	while (count < entries && queue->tail != queue->head)
		rdma_ro_flush_wqe(queue, &wc[count++]);
	spin_unlock(&queue->lock);
	return count;
}

int rdma_ro_poll_cq(struct ib_cq *ibcq, int entries, struct ib_wc *wc)
{
	struct rdma_ro_adapter *adapter = to_rdma_ro_adapter(ibcq->device);
	struct rdma_ro_cq *cq = to_rdma_ro_cq(ibcq);
	/* Read before the ring, or a request could be flushed although its real CQE has come. */
	bool halted = rdma_ro_halted(adapter);
	struct rdma_ro_work_queue *queue;
	unsigned long irq_flags;
	int count;
	u32 first;

	spin_lock_irqsave(&cq->lock, irq_flags);
	first = cq->consumer;
	count = rdma_ro_poll_ring(cq, entries, wc);
	if (halted) {
		list_for_each_entry(queue, &cq->work_queues, cq_entry)
			count += rdma_ro_flush_queue(queue, entries - count, wc + count);
	} else if (cq->consumer != first) {
		rdma_ro_doorbell(adapter, RDMA_RO_DB_CQ, cq->number, cq->consumer);
	}
	spin_unlock_irqrestore(&cq->lock, irq_flags);
	return count;
}

int rdma_ro_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct rdma_ro_adapter *adapter = to_rdma_ro_adapter(ibcq->device);
	bool missed = false;
	bool solicited = (flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED;
	struct rdma_ro_cq *cq = to_rdma_ro_cq(ibcq);
	unsigned long irq_flags;

	spin_lock_irqsave(&cq->lock, irq_flags);
	WRITE_ONCE(cq->armed, true);
	if (rdma_ro_halted(adapter))
		schedule_work(&adapter->status_work);
	else
		rdma_ro_doorbell(adapter,
				 solicited ? RDMA_RO_DB_CQ_ARM_SOLICITED : RDMA_RO_DB_CQ_ARM,
				 cq->number, cq->consumer);

	if (flags & IB_CQ_REPORT_MISSED_EVENTS) {
		/* Orders the doorbell before the peek, or a completion could escape both. */
		mb();
		missed = rdma_ro_peek_cqe(&cq->ring, cq->consumer);
	}
	spin_unlock_irqrestore(&cq->lock, irq_flags);
	return missed;
}

static bool rdma_ro_queue_busy(struct rdma_ro_work_queue *queue)
{
	bool busy;

	spin_lock(&queue->lock);
	busy = queue->tail != queue->head;
	spin_unlock(&queue->lock);
	return busy;
}

static bool rdma_ro_cq_busy(struct rdma_ro_cq *cq)
{
	struct rdma_ro_work_queue *queue;

	list_for_each_entry(queue, &cq->work_queues, cq_entry)
		if (rdma_ro_queue_busy(queue))
			return true;
	return rdma_ro_peek_cqe(&cq->ring, cq->consumer);
}

/* For a halted device: whether the queue is armed, and a poll would return something. */
bool rdma_ro_cq_needs_event(struct rdma_ro_cq *cq)
{
	unsigned long irq_flags;
	bool needed;

	spin_lock_irqsave(&cq->lock, irq_flags);
	needed = READ_ONCE(cq->armed) && rdma_ro_cq_busy(cq);
	spin_unlock_irqrestore(&cq->lock, irq_flags);
	return needed;
}

/*
 * Removes a queue pair's CQEs. The device can reuse slots only at the consumer index, so the other
 * CQEs move towards the producer index to close the gaps.
 */
static void rdma_ro_discard_completions(struct rdma_ro_qp *qp, struct rdma_ro_cq *cq)
{
	struct rdma_ro_adapter *adapter = to_rdma_ro_adapter(cq->ibcq.device);
	unsigned long irq_flags;
	u32 freed = 0;
	u32 index;

	spin_lock_irqsave(&cq->lock, irq_flags);
	for (index = cq->consumer; rdma_ro_peek_cqe(&cq->ring, index);)
		index++;
	while (index-- != cq->consumer) {
		struct rdma_ro_cqe *cqe = rdma_ro_ring_entry(&cq->ring, index);

		if (le32_to_cpu(cqe->qpn) == qp->ibqp.qp_num) {
			rdma_ro_release_wqes(qp, cqe);
			freed++;
		} else if (freed) {
			memcpy(rdma_ro_ring_entry(&cq->ring, index + freed), cqe,
			       offsetof(struct rdma_ro_cqe, mark));
		}
	}
	cq->consumer += freed;
	if (freed && !rdma_ro_halted(adapter))
		rdma_ro_doorbell(adapter, RDMA_RO_DB_CQ, cq->number, cq->consumer);
	spin_unlock_irqrestore(&cq->lock, irq_flags);
}

static void rdma_ro_empty_queue(struct rdma_ro_work_queue *queue)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&queue->lock, irq_flags);
	queue->head = 0;
	queue->tail = 0;
	spin_unlock_irqrestore(&queue->lock, irq_flags);
}

/* Call once the device has reset or destroyed the QP. For a user QP, the provider does this. */
void rdma_ro_discard_work(struct rdma_ro_qp *qp)
{
	if (qp->ibqp.uobject)
		return;

	rdma_ro_discard_completions(qp, to_rdma_ro_cq(qp->ibqp.send_cq));
	rdma_ro_discard_completions(qp, to_rdma_ro_cq(qp->ibqp.recv_cq));
	rdma_ro_empty_queue(&qp->sq);
	rdma_ro_empty_queue(&qp->rq);
}
