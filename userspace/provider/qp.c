// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating, modifying and destroying queue pairs. */
#include "calls.h"
#include "rdma_ro.h"

enum {
	UD_SEND_OPS = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
	UC_SEND_OPS = UD_SEND_OPS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
		      IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW,
	RC_SEND_OPS = UC_SEND_OPS | IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_RDMA_READ |
		      IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD |
		      IBV_QP_EX_WITH_FLUSH | IBV_QP_EX_WITH_ATOMIC_WRITE,
};

static uint64_t send_ops_of(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_RC:
		return RC_SEND_OPS;
	case IBV_QPT_UC:
		return UC_SEND_OPS;
	case IBV_QPT_UD:
		return UD_SEND_OPS;
	default:
		return 0;
	}
}

static int check_init_attr(const struct ibv_qp_init_attr_ex *attr)
{
	uint64_t send_ops = send_ops_of(attr->qp_type);
	uint32_t mask = attr->comp_mask;

	if (!send_ops ||
	    !check_comp_mask(mask, IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS |
					   IBV_QP_INIT_ATTR_SEND_OPS_FLAGS))
		return EOPNOTSUPP;

	if (mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS &&
	    !check_comp_mask(attr->send_ops_flags, send_ops))
		return EOPNOTSUPP;

	if (!(mask & IBV_QP_INIT_ATTR_PD) || !attr->pd || !attr->send_cq || !attr->recv_cq)
		return EINVAL;

	return 0;
}

static int prepare_qp(struct rdma_ro_qp *qp, const struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_qp_cap *cap = &attr->cap;
	int err = check_init_attr(attr);

	if (err)
		return err;

	err = rdma_ro_wq_alloc(&qp->sq, to_rpd(attr->pd), RDMA_RO_RING_SEND, cap->max_send_wr,
			       cap->max_send_sge, cap->max_inline_data);
	if (err)
		return err;

	qp->max_inline = qp->sq.ring.stride - sizeof(struct rdma_ro_send_wqe);
	qp->send_ops = send_ops_of(attr->qp_type);
	qp->signal_all = attr->sq_sig_all;
	if (attr->srq)
		return 0;

	return rdma_ro_wq_alloc(&qp->rq, to_rpd(attr->pd), RDMA_RO_RING_RECEIVE, cap->max_recv_wr,
				cap->max_recv_sge, 0);
}

static int register_qp(struct rdma_ro_context *ctx, struct rdma_ro_qp *qp,
		       struct ibv_qp_init_attr_ex *attr)
{
	struct urdma_ro_create_qp cmd = {
		.drv_payload.send = rdma_ro_ring_describe(&qp->sq.ring),
		.drv_payload.receive = rdma_ro_ring_describe(&qp->rq.ring),
	};
	struct urdma_ro_create_qp_resp resp = {};
	int err;

	err = ibv_cmd_create_qp_ex2(&ctx->vctx.context, &qp->vqp, attr, &cmd.ibv_cmd, sizeof(cmd),
				    &resp.ibv_resp, sizeof(resp));
	if (err)
		return err;

	/* Another thread may still be destroying an old QP whose QPN the kernel has reused. */
	pthread_mutex_lock(&ctx->qps_mutex);
	while (ctx->qps[qp->vqp.qp.qp_num])
		pthread_cond_wait(&ctx->qp_gone, &ctx->qps_mutex);
	ctx->qps[qp->vqp.qp.qp_num] = qp;
	pthread_mutex_unlock(&ctx->qps_mutex);
	return 0;
}

static struct ibv_qp_cap qp_caps(const struct rdma_ro_qp *qp)
{
	return (struct ibv_qp_cap){
		.max_send_wr = qp->sq.ring.depth,
		.max_recv_wr = qp->rq.ring.depth,
		.max_send_sge = qp->sq.max_sge,
		.max_recv_sge = qp->rq.max_sge,
		.max_inline_data = qp->max_inline,
	};
}

static void free_rings(struct rdma_ro_qp *qp)
{
	rdma_ro_ring_free(&qp->sq.ring);
	rdma_ro_ring_free(&qp->rq.ring);
}

struct ibv_qp *rdma_ro_create_qp_ex(struct ibv_context *ibctx, struct ibv_qp_init_attr_ex *attr)
{
	struct rdma_ro_qp *qp = calloc(1, sizeof(*qp));
	int err;

	if (!qp)
		return NULL;

	err = prepare_qp(qp, attr);
	if (!err)
		err = register_qp(to_rctx(ibctx), qp, attr);
	if (err) {
		free_rings(qp);
		return rdma_ro_fail_create(qp, err);
	}

	qp->sq.db = rdma_ro_get_db(ibctx, RDMA_RO_DB_SEND, qp->vqp.qp.qp_num);
	qp->rq.db = rdma_ro_get_db(ibctx, RDMA_RO_DB_RECEIVE, qp->vqp.qp.qp_num);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) {
		rdma_ro_set_wr_ops(&qp->vqp.qp_ex);
		qp->vqp.comp_mask |= VERBS_QP_EX;
	}
	attr->cap = qp_caps(qp);
	return &qp->vqp.qp;
}

struct ibv_qp *rdma_ro_create_qp(struct ibv_pd *ibpd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex attr_ex = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = ibpd,
	};
	struct ibv_qp *ibqp = rdma_ro_create_qp_ex(ibpd->context, &attr_ex);

	if (ibqp)
		attr->cap = attr_ex.cap;
	return ibqp;
}

static void discard_completions(struct rdma_ro_qp *qp)
{
	struct ibv_qp *ibqp = &qp->vqp.qp;

	rdma_ro_cq_discard(to_rcq(ibqp->send_cq), qp);
	if (ibqp->recv_cq != ibqp->send_cq)
		rdma_ro_cq_discard(to_rcq(ibqp->recv_cq), qp);
}

static void rewind_wq(struct rdma_ro_wq *wq)
{
	rdma_ro_lock(&wq->lock);
	wq->head = 0;
	atomic_store(&wq->tail, 0);
	rdma_ro_unlock(&wq->lock);
}

int rdma_ro_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask)
{
	struct rdma_ro_qp *qp = to_rqp(ibqp);
	struct ibv_modify_qp cmd = {};
	int err;

	err = ibv_cmd_modify_qp(ibqp, attr, mask, &cmd, sizeof(cmd));
	if (err)
		return err;

	if (mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET) {
		discard_completions(qp);
		rewind_wq(&qp->sq);
		rewind_wq(&qp->rq);
	}
	return 0;
}

int rdma_ro_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init_attr)
{
	struct rdma_ro_qp *qp = to_rqp(ibqp);
	struct ibv_query_qp cmd = {};
	int err;

	err = ibv_cmd_query_qp(ibqp, attr, mask, init_attr, &cmd, sizeof(cmd));
	if (err)
		return err;

	attr->cap = qp_caps(qp);
	init_attr->cap = attr->cap;
	init_attr->sq_sig_all = qp->signal_all;
	return 0;
}

/* Returns once any poll that is in progress has ended. */
static void wait_for_poller(struct ibv_cq *ibcq)
{
	rdma_ro_lock(&to_rcq(ibcq)->lock);
	rdma_ro_unlock(&to_rcq(ibcq)->lock);
}

static void unregister_qp(struct ibv_qp *ibqp)
{
	struct rdma_ro_context *ctx = to_rctx(ibqp->context);

	pthread_mutex_lock(&ctx->qps_mutex);
	ctx->qps[ibqp->qp_num] = NULL;
	pthread_cond_broadcast(&ctx->qp_gone);
	pthread_mutex_unlock(&ctx->qps_mutex);

	/* During device removal a late CQE can still name this QP, and a poller may be using it. */
	wait_for_poller(ibqp->send_cq);
	wait_for_poller(ibqp->recv_cq);
}

int rdma_ro_destroy_qp(struct ibv_qp *ibqp)
{
	struct rdma_ro_qp *qp = to_rqp(ibqp);
	int err;

	/* With no lock held: this waits for other threads to acknowledge events. */
	err = ibv_cmd_destroy_qp(ibqp);
	if (err)
		return err;

	discard_completions(qp);
	unregister_qp(ibqp);
	free_rings(qp);
	free(qp);
	return 0;
}
