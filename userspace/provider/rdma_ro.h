/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The provider's objects, and the verbs that act on them. */
#ifndef RDMA_RO_H
#define RDMA_RO_H

#include <errno.h>
#include <stdlib.h>
#include <infiniband/driver.h>

#include "ring.h"

struct rdma_ro_context {
	struct verbs_context vctx;
	void *doorbells;
	pthread_cond_t qp_gone; /* an entry of qps has become NULL */
	pthread_mutex_t qps_mutex;
	struct rdma_ro_qp *_Atomic qps[RDMA_RO_QP_TABLE_SIZE]; /* by QPN; pollers take no lock */
};

struct rdma_ro_td {
	struct ibv_td ibtd;
	atomic_uint users; /* the parent domains that refer to it */
};

/* A protection domain, or a parent domain that wraps one. */
struct rdma_ro_pd {
	struct ibv_pd ibpd;
	struct ibv_parent_domain_init_attr parent; /* zero in a protection domain */
	atomic_uint users; /* the rings and parent domains that refer to it */
};

struct rdma_ro_ah {
	struct ibv_ah ibah;
	uint32_t number;
};

struct rdma_ro_cq {
	struct verbs_cq vcq;
	struct rdma_ro_ringbuf ring;
	struct rdma_ro_lock lock;
	uint32_t number;
	uint32_t consumer; /* the index of the next CQE to poll */
	uint32_t reported; /* the consumer index that the device knows */
	uint32_t empty_polls;
	/* The extended interface's current completion. */
	struct ibv_wc wc;
	uint64_t timestamp;
};

struct rdma_ro_srq {
	struct ibv_srq ibsrq;
	struct rdma_ro_wq wq;
};

/* The requests being built between ibv_wr_start() and ibv_wr_complete(). */
struct rdma_ro_batch {
	uint32_t first; /* the send queue's head at ibv_wr_start() */
	int error;
	/* The request that ibv_wr_set_*() fill in. NULL before the first, and after an error. */
	struct rdma_ro_send_wqe *wqe;
	enum ibv_wr_opcode opcode;
};

struct rdma_ro_qp {
	struct verbs_qp vqp;
	struct rdma_ro_wq sq;
	struct rdma_ro_wq rq; /* has no ring if the queue pair uses a shared one */
	uint64_t send_ops; /* IBV_QP_EX_WITH_*: all that the transport can do */
	uint32_t max_inline;
	bool signal_all;
	struct rdma_ro_batch batch;
};

static inline struct rdma_ro_context *to_rctx(struct ibv_context *ibctx)
{
	return container_of(ibctx, struct rdma_ro_context, vctx.context);
}

static inline struct rdma_ro_pd *to_rpd(struct ibv_pd *ibpd)
{
	return container_of(ibpd, struct rdma_ro_pd, ibpd);
}

static inline struct rdma_ro_ah *to_rah(struct ibv_ah *ibah)
{
	return container_of(ibah, struct rdma_ro_ah, ibah);
}

static inline struct rdma_ro_cq *to_rcq(struct ibv_cq *ibcq)
{
	return container_of(ibcq, struct rdma_ro_cq, vcq.cq);
}

static inline struct rdma_ro_srq *to_rsrq(struct ibv_srq *ibsrq)
{
	return container_of(ibsrq, struct rdma_ro_srq, ibsrq);
}

static inline struct rdma_ro_qp *to_rqp(struct ibv_qp *ibqp)
{
	return container_of(ibqp, struct rdma_ro_qp, vqp.qp);
}

static inline struct rdma_ro_db rdma_ro_get_db(struct ibv_context *ibctx,
					       enum rdma_ro_doorbell doorbell, uint32_t object)
{
	return (struct rdma_ro_db){ to_rctx(ibctx)->doorbells + doorbell, object };
}

/* For a verb that could not create its object: frees it, sets errno and returns NULL. */
static inline void *rdma_ro_fail_create(void *object, int err)
{
	free(object);
	errno = err;
	return NULL;
}

/* ah.c */
struct ibv_ah *rdma_ro_create_ah(struct ibv_pd *ibpd, struct ibv_ah_attr *attr);
int rdma_ro_destroy_ah(struct ibv_ah *ibah);

/* cq.c */
struct ibv_cq *rdma_ro_create_cq(struct ibv_context *ibctx, int cqe,
				 struct ibv_comp_channel *channel, int comp_vector);
struct ibv_cq_ex *rdma_ro_create_cq_ex(struct ibv_context *ibctx, struct ibv_cq_init_attr_ex *attr);
int rdma_ro_resize_cq(struct ibv_cq *ibcq, int cqe);
int rdma_ro_destroy_cq(struct ibv_cq *ibcq);

/* domain.c */
struct ibv_pd *rdma_ro_alloc_pd(struct ibv_context *ibctx);
struct ibv_pd *rdma_ro_alloc_parent_domain(struct ibv_context *ibctx,
					   struct ibv_parent_domain_init_attr *attr);
int rdma_ro_dealloc_pd(struct ibv_pd *ibpd);
struct ibv_td *rdma_ro_alloc_td(struct ibv_context *ibctx, struct ibv_td_init_attr *attr);
int rdma_ro_dealloc_td(struct ibv_td *ibtd);

/* key.c */
struct ibv_mr *rdma_ro_reg_mr(struct ibv_pd *ibpd, void *addr, size_t length, uint64_t iova,
			      int access);
int rdma_ro_rereg_mr(struct verbs_mr *vmr, int flags, struct ibv_pd *ibpd, void *addr,
		     size_t length, int access);
int rdma_ro_dereg_mr(struct verbs_mr *vmr);
struct ibv_mw *rdma_ro_alloc_mw(struct ibv_pd *ibpd, enum ibv_mw_type type);
int rdma_ro_dealloc_mw(struct ibv_mw *mw);

/* poll.c */
int rdma_ro_poll_cq(struct ibv_cq *ibcq, int count, struct ibv_wc *wc);
int rdma_ro_req_notify_cq(struct ibv_cq *ibcq, int solicited_only);
void rdma_ro_set_poll_ops(struct ibv_cq_ex *cq_ex);
uint32_t rdma_ro_cq_producer(struct rdma_ro_cq *cq);
void rdma_ro_cq_discard(struct rdma_ro_cq *cq, struct rdma_ro_qp *qp);

/* post.c */
int rdma_ro_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int rdma_ro_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
int rdma_ro_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int rdma_ro_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr,
			  struct ibv_recv_wr **bad_wr);

/* qp.c */
struct ibv_qp *rdma_ro_create_qp(struct ibv_pd *ibpd, struct ibv_qp_init_attr *attr);
struct ibv_qp *rdma_ro_create_qp_ex(struct ibv_context *ibctx, struct ibv_qp_init_attr_ex *attr);
int rdma_ro_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask);
int rdma_ro_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init_attr);
int rdma_ro_destroy_qp(struct ibv_qp *ibqp);

/* srq.c */
struct ibv_srq *rdma_ro_create_srq(struct ibv_pd *ibpd, struct ibv_srq_init_attr *init_attr);
int rdma_ro_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr, int mask);
int rdma_ro_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr);
int rdma_ro_destroy_srq(struct ibv_srq *ibsrq);

/* wr.c */
void rdma_ro_set_wr_ops(struct ibv_qp_ex *qp_ex);

#endif
