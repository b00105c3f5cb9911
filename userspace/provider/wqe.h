/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Building WQEs, for both ibv_post_send() and ibv_wr_*(). These check only for the errors that a
 * program expects from the post itself. The device checks the rest, and fails the completion.
 */
#ifndef RDMA_RO_WQE_H
#define RDMA_RO_WQE_H

#include <endian.h>
#include <string.h>
#include <ccan/array_size.h>

#include "rdma_ro.h"

enum wqe_payload {
	WQE_NO_PAYLOAD,
	WQE_SCATTERS, /* the device writes to the SGEs */
	WQE_GATHERS, /* the device reads the SGEs, so the data may be inline instead */
};

struct wqe_operation {
	uint32_t send_op;
	enum rdma_ro_opcode opcode;
	enum wqe_payload payload;
};

#define WQE_OPERATION(verb, opcode, payload) \
	[IBV_WR_##verb] = { IBV_QP_EX_WITH_##verb, RDMA_RO_OP_##opcode, payload }

static const struct wqe_operation wqe_operations[] = {
	WQE_OPERATION(SEND, SEND, WQE_GATHERS),
	WQE_OPERATION(SEND_WITH_IMM, SEND_IMMEDIATE, WQE_GATHERS),
	WQE_OPERATION(SEND_WITH_INV, SEND_INVALIDATE, WQE_GATHERS),
	WQE_OPERATION(RDMA_WRITE, WRITE, WQE_GATHERS),
	WQE_OPERATION(RDMA_WRITE_WITH_IMM, WRITE_IMMEDIATE, WQE_GATHERS),
	WQE_OPERATION(RDMA_READ, READ, WQE_SCATTERS),
	WQE_OPERATION(ATOMIC_CMP_AND_SWP, COMPARE_SWAP, WQE_SCATTERS),
	WQE_OPERATION(ATOMIC_FETCH_AND_ADD, FETCH_ADD, WQE_SCATTERS),
	WQE_OPERATION(FLUSH, FLUSH, WQE_NO_PAYLOAD),
	WQE_OPERATION(ATOMIC_WRITE, ATOMIC_WRITE, WQE_NO_PAYLOAD),
	WQE_OPERATION(LOCAL_INV, LOCAL_INVALIDATE, WQE_NO_PAYLOAD),
	WQE_OPERATION(BIND_MW, BIND, WQE_NO_PAYLOAD),
};

static inline uint8_t wqe_flags(const struct rdma_ro_qp *qp, unsigned int flags)
{
	return (flags & IBV_SEND_SIGNALED || qp->signal_all ? RDMA_RO_SEND_SIGNALED : 0) |
	       (flags & IBV_SEND_FENCE ? RDMA_RO_SEND_FENCE : 0) |
	       (flags & IBV_SEND_SOLICITED ? RDMA_RO_SEND_SOLICITED : 0);
}

/* The states after RTS accept requests too. They wait in SQD, and are flushed in SQE and ERR. */
static inline bool wqe_may_send(const struct rdma_ro_qp *qp, enum ibv_wr_opcode opcode)
{
	return qp->vqp.qp.state >= IBV_QPS_RTS && opcode < ARRAY_SIZE(wqe_operations) &&
	       qp->send_ops & wqe_operations[opcode].send_op;
}

/* Starts a WQE in the slot at the head. The caller advances the head. */
static inline int wqe_begin(struct rdma_ro_qp *qp, enum ibv_wr_opcode opcode, uint64_t id,
			    unsigned int flags, struct rdma_ro_send_wqe **wqe)
{
	if (!wqe_may_send(qp, opcode))
		return EINVAL;
	if (rdma_ro_wq_full(&qp->sq))
		return ENOMEM;

	*wqe = rdma_ro_ring_entry(&qp->sq.ring, qp->sq.head);
	memset(*wqe, 0, sizeof(**wqe));
	(*wqe)->id = htole64(id);
	(*wqe)->opcode = wqe_operations[opcode].opcode;
	(*wqe)->flags = wqe_flags(qp, flags);
	return 0;
}

static inline void wqe_set_remote(struct rdma_ro_send_wqe *wqe, uint32_t rkey, uint64_t address)
{
	wqe->remote.address = htole64(address);
	wqe->remote.key = htole32(rkey);
}

static inline void wqe_set_atomic(struct rdma_ro_send_wqe *wqe, uint32_t rkey, uint64_t address,
				  uint64_t operand, uint64_t compare)
{
	wqe_set_remote(wqe, rkey, address);
	wqe->remote.operand = htole64(operand);
	wqe->remote.compare = htole64(compare);
}

static inline int wqe_set_datagram(struct rdma_ro_send_wqe *wqe, struct ibv_ah *ibah, uint32_t qpn,
				   uint32_t qkey)
{
	if (!ibah)
		return EINVAL;

	wqe->datagram.ah = htole32(to_rah(ibah)->number);
	wqe->datagram.qpn = htole32(qpn);
	wqe->datagram.qkey = htole32(qkey);
	return 0;
}

/* A window has no local access flags, and takes Relaxed Ordering from its region. */
static inline uint32_t wqe_window_access(unsigned int access)
{
	return (access & IBV_ACCESS_REMOTE_WRITE ? RDMA_RO_ACCESS_REMOTE_WRITE : 0) |
	       (access & IBV_ACCESS_REMOTE_READ ? RDMA_RO_ACCESS_REMOTE_READ : 0) |
	       (access & IBV_ACCESS_REMOTE_ATOMIC ? RDMA_RO_ACCESS_REMOTE_ATOMIC : 0) |
	       (access & IBV_ACCESS_FLUSH_GLOBAL ? RDMA_RO_ACCESS_REMOTE_FLUSH : 0) |
	       (access & IBV_ACCESS_ZERO_BASED ? RDMA_RO_ACCESS_ZERO_BASED : 0);
}

/* The program chooses only the low 8 bits of the new rkey. The rest identify the window. */
static inline void wqe_set_bind(struct rdma_ro_send_wqe *wqe, const struct ibv_mw *mw,
				uint32_t rkey, const struct ibv_mw_bind_info *info)
{
	uint32_t tag_mask = (1U << RDMA_RO_KEY_TAG_BITS) - 1;

	wqe->map.address = htole64(info->addr);
	wqe->map.length = htole64(info->length);
	wqe->map.key = htole32((mw->rkey & ~tag_mask) | (rkey & tag_mask));
	wqe->map.access = htole32(wqe_window_access(info->mw_access_flags));
	wqe->map.region_key = htole32(info->mr ? info->mr->lkey : 0);
}

/* A type 1 window is bound with ibv_bind_mw() instead. */
static inline int wqe_set_bind_type_2(struct rdma_ro_send_wqe *wqe, const struct ibv_mw *mw,
				      uint32_t rkey, const struct ibv_mw_bind_info *info)
{
	if (!mw || mw->type != IBV_MW_TYPE_2 || !info->mr)
		return EINVAL;

	wqe_set_bind(wqe, mw, rkey, info);
	return 0;
}

static inline void wqe_copy_sges(void *body, const struct ibv_sge *list, size_t count)
{
	struct rdma_ro_sge *sges = body;

	for (size_t i = 0; i < count; i++) {
		sges[i].address = htole64(list[i].addr);
		sges[i].length = htole32(list[i].length);
		sges[i].key = htole32(list[i].lkey);
	}
}

static inline int wqe_set_sges(const struct rdma_ro_qp *qp, struct rdma_ro_send_wqe *wqe,
			       enum ibv_wr_opcode opcode, const struct ibv_sge *list, size_t count)
{
	if (wqe_operations[opcode].payload == WQE_NO_PAYLOAD)
		return 0;
	if (count > qp->sq.max_sge)
		return EINVAL;

	wqe_copy_sges(wqe + 1, list, count);
	wqe->count = htole16(count);
	return 0;
}

/* Appends to the inline bytes that the request already has. */
static inline int wqe_add_inline(const struct rdma_ro_qp *qp, struct rdma_ro_send_wqe *wqe,
				 enum ibv_wr_opcode opcode, const void *data, size_t length)
{
	size_t used = le16toh(wqe->count);

	if (wqe_operations[opcode].payload == WQE_NO_PAYLOAD || !length)
		return 0;
	if (wqe_operations[opcode].payload != WQE_GATHERS || length > qp->max_inline - used)
		return EINVAL;

	memcpy((void *)(wqe + 1) + used, data, length);
	wqe->count = htole16(used + length);
	wqe->flags |= RDMA_RO_SEND_INLINE;
	return 0;
}

#endif
