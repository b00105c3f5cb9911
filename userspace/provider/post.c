// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting lists of work requests. */
#include <util/compiler.h>

#include "wqe.h"

static int set_operands(struct rdma_ro_send_wqe *wqe, const struct ibv_send_wr *wr)
{
	switch (wr->opcode) {
	case IBV_WR_SEND:
		return 0;
	case IBV_WR_SEND_WITH_IMM:
		wqe->immediate = wr->imm_data;
		return 0;
	case IBV_WR_SEND_WITH_INV:
	case IBV_WR_LOCAL_INV:
		wqe->invalidate_key = htole32(wr->invalidate_rkey);
		return 0;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		wqe->immediate = wr->imm_data;
		SWITCH_FALLTHROUGH;
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_READ:
		wqe_set_remote(wqe, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		return 0;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		wqe_set_atomic(wqe, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
			       wr->wr.atomic.swap, wr->wr.atomic.compare_add);
		return 0;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		wqe_set_atomic(wqe, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
			       wr->wr.atomic.compare_add, 0);
		return 0;
	case IBV_WR_BIND_MW:
		return wqe_set_bind_type_2(wqe, wr->bind_mw.mw, wr->bind_mw.rkey,
					   &wr->bind_mw.bind_info);
	default:
		/* struct ibv_send_wr has no fields for FLUSH and ATOMIC WRITE. */
		return EINVAL;
	}
}

static int set_payload(struct rdma_ro_qp *qp, struct rdma_ro_send_wqe *wqe,
		       const struct ibv_send_wr *wr)
{
	int err = 0;

	if (!(wr->send_flags & IBV_SEND_INLINE))
		return wqe_set_sges(qp, wqe, wr->opcode, wr->sg_list, wr->num_sge);

	for (int i = 0; i < wr->num_sge && !err; i++)
		err = wqe_add_inline(qp, wqe, wr->opcode, (void *)(uintptr_t)wr->sg_list[i].addr,
				     wr->sg_list[i].length);
	return err;
}

static int build_send(struct rdma_ro_qp *qp, const struct ibv_send_wr *wr)
{
	struct rdma_ro_send_wqe *wqe;
	int err;

	err = wqe_begin(qp, wr->opcode, wr->wr_id, wr->send_flags, &wqe);
	if (err)
		return err;

	if (qp->vqp.qp.qp_type == IBV_QPT_UD) {
		err = wqe_set_datagram(wqe, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
				       wr->wr.ud.remote_qkey);
		if (err)
			return err;
	}
	return set_operands(wqe, wr) ?: set_payload(qp, wqe, wr);
}

int rdma_ro_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct rdma_ro_qp *qp = to_rqp(ibqp);
	uint32_t first;
	int err = 0;

	rdma_ro_lock(&qp->sq.lock);
	for (first = qp->sq.head; wr; wr = wr->next, qp->sq.head++) {
		err = build_send(qp, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	rdma_ro_wq_submit(&qp->sq, first);
	rdma_ro_unlock(&qp->sq.lock);
	return err;
}

/* For a type 1 window. Here the provider chooses the new rkey, and not the program. */
int rdma_ro_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct rdma_ro_qp *qp = to_rqp(ibqp);
	struct rdma_ro_send_wqe *wqe;
	int err;

	if (bind->bind_info.mw_access_flags & IBV_ACCESS_ZERO_BASED)
		return EINVAL;

	rdma_ro_lock(&qp->sq.lock);
	err = wqe_begin(qp, IBV_WR_BIND_MW, bind->wr_id, bind->send_flags, &wqe);
	if (!err) {
		uint32_t first = qp->sq.head++;

		mw->rkey = ibv_inc_rkey(mw->rkey);
		wqe_set_bind(wqe, mw, mw->rkey, &bind->bind_info);
		rdma_ro_wq_submit(&qp->sq, first);
	}
	rdma_ro_unlock(&qp->sq.lock);
	return err;
}

static int build_receive(struct rdma_ro_wq *wq, const struct ibv_recv_wr *wr)
{
	struct rdma_ro_receive_wqe *wqe = rdma_ro_ring_entry(&wq->ring, wq->head);

	if ((uint32_t)wr->num_sge > wq->max_sge)
		return EINVAL;
	if (rdma_ro_wq_full(wq))
		return ENOMEM;

	*wqe = (struct rdma_ro_receive_wqe){
		.id = htole64(wr->wr_id),
		.count = htole16(wr->num_sge),
	};
	wqe_copy_sges(wqe + 1, wr->sg_list, wr->num_sge);
	return 0;
}

static int post_receives(struct rdma_ro_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	uint32_t first;
	int err = 0;

	rdma_ro_lock(&wq->lock);
	for (first = wq->head; wr; wr = wr->next, wq->head++) {
		err = build_receive(wq, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	rdma_ro_wq_submit(wq, first);
	rdma_ro_unlock(&wq->lock);
	return err;
}

int rdma_ro_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	if (ibqp->srq || ibqp->state == IBV_QPS_RESET) {
		*bad_wr = wr;
		return EINVAL;
	}
	return post_receives(&to_rqp(ibqp)->rq, wr, bad_wr);
}

int rdma_ro_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr,
			  struct ibv_recv_wr **bad_wr)
{
	return post_receives(&to_rsrq(ibsrq)->wq, wr, bad_wr);
}
