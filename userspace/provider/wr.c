// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting through ibv_wr_*(). After an error, later calls do nothing, and the batch fails. */
#include "wqe.h"

static struct rdma_ro_qp *from_ex(struct ibv_qp_ex *qp_ex)
{
	return to_rqp(&qp_ex->qp_base);
}

static void note_result(struct ibv_qp_ex *qp_ex, int err)
{
	struct rdma_ro_batch *batch = &from_ex(qp_ex)->batch;

	if (err && !batch->error) {
		batch->error = err;
		batch->wqe = NULL;
	}
}

static void wr_start(struct ibv_qp_ex *qp_ex)
{
	struct rdma_ro_qp *qp = from_ex(qp_ex);

	rdma_ro_lock(&qp->sq.lock);
	qp->batch = (struct rdma_ro_batch){ .first = qp->sq.head };
}

static void wr_abort(struct ibv_qp_ex *qp_ex)
{
	struct rdma_ro_qp *qp = from_ex(qp_ex);

	qp->sq.head = qp->batch.first;
	rdma_ro_unlock(&qp->sq.lock);
}

static int wr_complete(struct ibv_qp_ex *qp_ex)
{
	struct rdma_ro_qp *qp = from_ex(qp_ex);
	int err = qp->batch.error;

	if (err) {
		wr_abort(qp_ex);
		return err;
	}

	rdma_ro_wq_submit(&qp->sq, qp->batch.first);
	rdma_ro_unlock(&qp->sq.lock);
	return 0;
}

/* Adds a request to the batch. Returns NULL if the batch has failed. */
static struct rdma_ro_send_wqe *append_wqe(struct ibv_qp_ex *qp_ex, enum ibv_wr_opcode opcode)
{
	struct rdma_ro_qp *qp = from_ex(qp_ex);
	struct rdma_ro_batch *batch = &qp->batch;

	if (batch->error)
		return NULL;

	note_result(qp_ex, wqe_begin(qp, opcode, qp_ex->wr_id, qp_ex->wr_flags, &batch->wqe));
	batch->opcode = opcode;
	qp->sq.head++;
	return batch->wqe;
}

static struct rdma_ro_send_wqe *append_remote(struct ibv_qp_ex *qp_ex, enum ibv_wr_opcode opcode,
					      uint32_t rkey, uint64_t address)
{
	struct rdma_ro_send_wqe *wqe = append_wqe(qp_ex, opcode);

	if (wqe)
		wqe_set_remote(wqe, rkey, address);
	return wqe;
}

static void append_invalidation(struct ibv_qp_ex *qp_ex, enum ibv_wr_opcode opcode, uint32_t rkey)
{
	struct rdma_ro_send_wqe *wqe = append_wqe(qp_ex, opcode);

	if (wqe)
		wqe->invalidate_key = htole32(rkey);
}

static void wr_send(struct ibv_qp_ex *qp_ex)
{
	append_wqe(qp_ex, IBV_WR_SEND);
}

static void wr_send_imm(struct ibv_qp_ex *qp_ex, __be32 immediate)
{
	struct rdma_ro_send_wqe *wqe = append_wqe(qp_ex, IBV_WR_SEND_WITH_IMM);

	if (wqe)
		wqe->immediate = immediate;
}

static void wr_send_inv(struct ibv_qp_ex *qp_ex, uint32_t rkey)
{
	append_invalidation(qp_ex, IBV_WR_SEND_WITH_INV, rkey);
}

static void wr_local_inv(struct ibv_qp_ex *qp_ex, uint32_t rkey)
{
	append_invalidation(qp_ex, IBV_WR_LOCAL_INV, rkey);
}

static void wr_rdma_write(struct ibv_qp_ex *qp_ex, uint32_t rkey, uint64_t address)
{
	append_remote(qp_ex, IBV_WR_RDMA_WRITE, rkey, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp_ex, uint32_t rkey, uint64_t address,
			      __be32 immediate)
{
	struct rdma_ro_send_wqe *wqe;

	wqe = append_remote(qp_ex, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, address);
	if (wqe)
		wqe->immediate = immediate;
}

static void wr_rdma_read(struct ibv_qp_ex *qp_ex, uint32_t rkey, uint64_t address)
{
	append_remote(qp_ex, IBV_WR_RDMA_READ, rkey, address);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp_ex, uint32_t rkey, uint64_t address,
			      uint64_t compare, uint64_t swap)
{
	struct rdma_ro_send_wqe *wqe = append_wqe(qp_ex, IBV_WR_ATOMIC_CMP_AND_SWP);

	if (wqe)
		wqe_set_atomic(wqe, rkey, address, swap, compare);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp_ex, uint32_t rkey, uint64_t address,
				uint64_t add)
{
	struct rdma_ro_send_wqe *wqe = append_wqe(qp_ex, IBV_WR_ATOMIC_FETCH_AND_ADD);

	if (wqe)
		wqe_set_atomic(wqe, rkey, address, add, 0);
}

static void wr_atomic_write(struct ibv_qp_ex *qp_ex, uint32_t rkey, uint64_t address,
			    const void *bytes)
{
	struct rdma_ro_send_wqe *wqe = append_remote(qp_ex, IBV_WR_ATOMIC_WRITE, rkey, address);

	if (wqe)
		memcpy(&wqe->remote.operand, bytes, sizeof(wqe->remote.operand));
}

static void wr_flush(struct ibv_qp_ex *qp_ex, uint32_t rkey, uint64_t address, size_t length,
		     uint8_t type, uint8_t level)
{
	struct rdma_ro_send_wqe *wqe = append_remote(qp_ex, IBV_WR_FLUSH, rkey, address);

	if (!wqe)
		return;

	wqe->remote.flush_length = htole32(length);
	wqe->remote.flush_type = type;
	wqe->remote.flush_level = level;
	if (level == IBV_FLUSH_RANGE && length > UINT32_MAX)
		note_result(qp_ex, EINVAL);
}

static void wr_bind_mw(struct ibv_qp_ex *qp_ex, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	struct rdma_ro_send_wqe *wqe = append_wqe(qp_ex, IBV_WR_BIND_MW);

	if (wqe)
		note_result(qp_ex, wqe_set_bind_type_2(wqe, mw, rkey, info));
}

/* The WQE that ibv_wr_set_*() fill in. If there is none, fails the batch and returns NULL. */
static struct rdma_ro_send_wqe *current_wqe(struct ibv_qp_ex *qp_ex)
{
	struct rdma_ro_send_wqe *wqe = from_ex(qp_ex)->batch.wqe;

	if (!wqe)
		note_result(qp_ex, EINVAL);
	return wqe;
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp_ex, struct ibv_ah *ibah, uint32_t qpn,
			   uint32_t qkey)
{
	struct rdma_ro_send_wqe *wqe = current_wqe(qp_ex);

	if (qp_ex->qp_base.qp_type != IBV_QPT_UD)
		note_result(qp_ex, EINVAL);
	else if (wqe)
		note_result(qp_ex, wqe_set_datagram(wqe, ibah, qpn, qkey));
}

static void wr_set_sge_list(struct ibv_qp_ex *qp_ex, size_t count, const struct ibv_sge *list)
{
	struct rdma_ro_send_wqe *wqe = current_wqe(qp_ex);
	struct rdma_ro_qp *qp = from_ex(qp_ex);

	if (wqe)
		note_result(qp_ex, wqe_set_sges(qp, wqe, qp->batch.opcode, list, count));
}

static void wr_set_sge(struct ibv_qp_ex *qp_ex, uint32_t lkey, uint64_t address, uint32_t length)
{
	struct ibv_sge sge = { .addr = address, .length = length, .lkey = lkey };

	wr_set_sge_list(qp_ex, 1, &sge);
}

static void wr_set_inline_data(struct ibv_qp_ex *qp_ex, void *data, size_t length)
{
	struct rdma_ro_send_wqe *wqe = current_wqe(qp_ex);
	struct rdma_ro_qp *qp = from_ex(qp_ex);

	if (wqe)
		note_result(qp_ex, wqe_add_inline(qp, wqe, qp->batch.opcode, data, length));
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp_ex, size_t count,
				    const struct ibv_data_buf *list)
{
	for (size_t i = 0; i < count; i++)
		wr_set_inline_data(qp_ex, list[i].addr, list[i].length);
}

void rdma_ro_set_wr_ops(struct ibv_qp_ex *qp_ex)
{
	qp_ex->wr_start = wr_start;
	qp_ex->wr_abort = wr_abort;
	qp_ex->wr_complete = wr_complete;
	qp_ex->wr_send = wr_send;
	qp_ex->wr_send_imm = wr_send_imm;
	qp_ex->wr_send_inv = wr_send_inv;
	qp_ex->wr_local_inv = wr_local_inv;
	qp_ex->wr_rdma_write = wr_rdma_write;
	qp_ex->wr_rdma_write_imm = wr_rdma_write_imm;
	qp_ex->wr_rdma_read = wr_rdma_read;
	qp_ex->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	qp_ex->wr_atomic_fetch_add = wr_atomic_fetch_add;
	qp_ex->wr_atomic_write = wr_atomic_write;
	qp_ex->wr_flush = wr_flush;
	qp_ex->wr_bind_mw = wr_bind_mw;
	qp_ex->wr_set_ud_addr = wr_set_ud_addr;
	qp_ex->wr_set_sge = wr_set_sge;
	qp_ex->wr_set_sge_list = wr_set_sge_list;
	qp_ex->wr_set_inline_data = wr_set_inline_data;
	qp_ex->wr_set_inline_data_list = wr_set_inline_data_list;
}
