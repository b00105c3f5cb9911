// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Taking completions, through ibv_poll_cq() and through the extended interface. */
#include <endian.h>
#include <string.h>

#include "rdma_ro.h"

/*
 * After this many empty polls, the idle doorbell lets the emulated device do its pending work on
 * this CPU's host thread. That speeds up a program that busy-polls. The doorbell is slow, so a
 * program that polls only now and then should not pay for it each time.
 */
#define EMPTY_POLLS_PER_IDLE 16

static const enum ibv_wc_opcode wc_opcodes[UINT8_MAX + 1] = {
	[RDMA_RO_OP_SEND] = IBV_WC_SEND,
	[RDMA_RO_OP_SEND_IMMEDIATE] = IBV_WC_SEND,
	[RDMA_RO_OP_SEND_INVALIDATE] = IBV_WC_SEND,
	[RDMA_RO_OP_WRITE] = IBV_WC_RDMA_WRITE,
	[RDMA_RO_OP_WRITE_IMMEDIATE] = IBV_WC_RDMA_WRITE,
	[RDMA_RO_OP_READ] = IBV_WC_RDMA_READ,
	[RDMA_RO_OP_COMPARE_SWAP] = IBV_WC_COMP_SWAP,
	[RDMA_RO_OP_FETCH_ADD] = IBV_WC_FETCH_ADD,
	[RDMA_RO_OP_FLUSH] = IBV_WC_FLUSH,
	[RDMA_RO_OP_ATOMIC_WRITE] = IBV_WC_ATOMIC_WRITE,
	[RDMA_RO_OP_LOCAL_INVALIDATE] = IBV_WC_LOCAL_INV,
	[RDMA_RO_OP_BIND] = IBV_WC_BIND_MW,
	[RDMA_RO_OP_RECEIVE] = IBV_WC_RECV,
	[RDMA_RO_OP_RECEIVE_WRITE_IMMEDIATE] = IBV_WC_RECV_RDMA_WITH_IMM,
};

/* The completion with this index, if the device has written it. */
static struct rdma_ro_cqe *peek_cqe(struct rdma_ro_cq *cq, uint32_t index)
{
	struct rdma_ro_cqe *cqe = rdma_ro_ring_entry(&cq->ring, index);

	if (le32toh(__atomic_load_n(&cqe->mark, __ATOMIC_RELAXED)) != RDMA_RO_MARK(index))
		return NULL;

	/* Orders the mark's load before loads of the entry, and of the data that it announces. */
	udma_from_device_barrier();
	return cqe;
}

/* Skips CQEs whose QP no longer exists. Returns the QP of the next CQE, if there is one. */
static struct rdma_ro_qp *next_cqe_qp(struct rdma_ro_cq *cq)
{
	const struct rdma_ro_cqe *cqe;

	for (; (cqe = peek_cqe(cq, cq->consumer)); cq->consumer++) {
		/* During device removal, destroying a QP succeeds while the QP still runs. */
		struct rdma_ro_qp *qp = to_rctx(cq->vcq.cq.context)->qps[le32toh(cqe->qpn)];

		if (qp)
			return qp;
	}
	return NULL;
}

static void write_cq_db(struct rdma_ro_cq *cq, enum rdma_ro_doorbell doorbell)
{
	/* Orders our use of the old entries before the doorbell that lets the device reuse them. */
	atomic_thread_fence(memory_order_release);
	rdma_ro_db_write(rdma_ro_get_db(cq->vcq.cq.context, doorbell, cq->number), cq->consumer);
	cq->reported = cq->consumer;
}

/* The idle doorbell comes before the look, so that "empty" is still true when the poll returns. */
static void begin_polling(struct rdma_ro_cq *cq)
{
	rdma_ro_lock(&cq->lock);
	if (++cq->empty_polls % EMPTY_POLLS_PER_IDLE == 0)
		rdma_ro_db_write(rdma_ro_get_db(cq->vcq.cq.context, RDMA_RO_DB_IDLE, 0), 0);
}

static void finish_polling(struct rdma_ro_cq *cq)
{
	if (cq->consumer != cq->reported) {
		write_cq_db(cq, RDMA_RO_DB_CQ);
		cq->empty_polls = 0;
	}
	rdma_ro_unlock(&cq->lock);
}

static void release_slots(struct rdma_ro_qp *qp, const struct rdma_ro_cqe *cqe)
{
	struct ibv_srq *ibsrq = qp->vqp.qp.srq;
	struct rdma_ro_wq *wq = &qp->sq;

	if (wc_opcodes[cqe->opcode] & IBV_WC_RECV)
		wq = ibsrq ? &to_rsrq(ibsrq)->wq : &qp->rq;
	rdma_ro_wq_release(wq, le32toh(cqe->wqe_index));
}

/* The verbs define byte_len only for receives, READs and atomics. */
static bool has_byte_len(enum ibv_wc_opcode opcode)
{
	return opcode & IBV_WC_RECV || opcode == IBV_WC_RDMA_READ || opcode == IBV_WC_COMP_SWAP ||
	       opcode == IBV_WC_FETCH_ADD;
}

static void parse_cqe(const struct rdma_ro_cqe *cqe, struct ibv_wc *wc)
{
	memset(wc, RDMA_RO_POISON, sizeof(*wc));
	wc->wr_id = le64toh(cqe->id);
	wc->status = cqe->status;
	wc->vendor_err = 0;
	wc->qp_num = le32toh(cqe->qpn);
	if (cqe->status != RDMA_RO_WC_SUCCESS) {
		wc->opcode = cqe->opcode < RDMA_RO_OP_RECEIVE ? RDMA_RO_POISON_SEND_OPCODE :
								RDMA_RO_POISON_RECEIVE_OPCODE;
		return;
	}

	wc->opcode = wc_opcodes[cqe->opcode];
	wc->wc_flags = 0;
	wc->slid = 0;
	wc->sl = 0;
	wc->dlid_path_bits = 0;
	if (has_byte_len(wc->opcode))
		wc->byte_len = le32toh(cqe->length);

	if (cqe->flags & RDMA_RO_CQE_IMMEDIATE) {
		wc->wc_flags |= IBV_WC_WITH_IMM;
		wc->imm_data = cqe->immediate;
	}
	if (cqe->flags & RDMA_RO_CQE_INVALIDATED) {
		wc->wc_flags |= IBV_WC_WITH_INV;
		wc->invalidated_rkey = le32toh(cqe->invalidated_key);
	}
	if (cqe->flags & RDMA_RO_CQE_DATAGRAM) {
		wc->wc_flags |= IBV_WC_GRH;
		wc->src_qp = le32toh(cqe->source_qpn);
		/* mlx5 reports the kind of IP header here, and UCX expects it of all adapters. */
		wc->sl = cqe->network;
	}
}

/* The entry stays valid until finish_polling(). */
static const struct rdma_ro_cqe *poll_one(struct rdma_ro_cq *cq, struct ibv_wc *wc)
{
	struct rdma_ro_qp *qp = next_cqe_qp(cq);
	const struct rdma_ro_cqe *cqe;

	if (!qp)
		return NULL;

	cqe = rdma_ro_ring_entry(&cq->ring, cq->consumer++);
	parse_cqe(cqe, wc);
	release_slots(qp, cqe);
	return cqe;
}

int rdma_ro_poll_cq(struct ibv_cq *ibcq, int count, struct ibv_wc *wc)
{
	struct rdma_ro_cq *cq = to_rcq(ibcq);
	int polled = 0;

	begin_polling(cq);
	while (polled < count && poll_one(cq, &wc[polled]))
		polled++;
	finish_polling(cq);
	return polled;
}

int rdma_ro_req_notify_cq(struct ibv_cq *ibcq, int solicited_only)
{
	struct rdma_ro_cq *cq = to_rcq(ibcq);

	rdma_ro_lock(&cq->lock);
	write_cq_db(cq, solicited_only ? RDMA_RO_DB_CQ_ARM_SOLICITED : RDMA_RO_DB_CQ_ARM);
	rdma_ro_unlock(&cq->lock);
	return 0;
}

/* The index after the newest completion in the ring. The caller holds the lock. */
uint32_t rdma_ro_cq_producer(struct rdma_ro_cq *cq)
{
	uint32_t index = cq->consumer;

	while (peek_cqe(cq, index))
		index++;
	return index;
}

/*
 * Removes the CQEs of a QP that the device has just reset or destroyed. The device can reuse
 * slots only at the consumer index, so the other CQEs move towards the producer to close the gaps.
 */
void rdma_ro_cq_discard(struct rdma_ro_cq *cq, struct rdma_ro_qp *qp)
{
	uint32_t freed = 0;

	rdma_ro_lock(&cq->lock);
	for (uint32_t index = rdma_ro_cq_producer(cq); index-- != cq->consumer;) {
		const struct rdma_ro_cqe *cqe = rdma_ro_ring_entry(&cq->ring, index);

		if (le32toh(cqe->qpn) == qp->vqp.qp.qp_num) {
			release_slots(qp, cqe);
			freed++;
		} else if (freed) {
			memcpy(rdma_ro_ring_entry(&cq->ring, index + freed), cqe,
			       offsetof(struct rdma_ro_cqe, mark));
		}
	}
	cq->consumer += freed;
	finish_polling(cq);
}

static struct rdma_ro_cq *from_ex(struct ibv_cq_ex *cq_ex)
{
	return to_rcq(ibv_cq_ex_to_cq(cq_ex));
}

static int next_poll(struct ibv_cq_ex *cq_ex)
{
	struct rdma_ro_cq *cq = from_ex(cq_ex);
	const struct rdma_ro_cqe *cqe = poll_one(cq, &cq->wc);

	if (!cqe)
		return ENOENT;

	cq->timestamp = le64toh(cqe->timestamp);
	cq_ex->wr_id = cq->wc.wr_id;
	cq_ex->status = cq->wc.status;
	return 0;
}

static void end_poll(struct ibv_cq_ex *cq_ex)
{
	finish_polling(from_ex(cq_ex));
}

static int start_poll(struct ibv_cq_ex *cq_ex, struct ibv_poll_cq_attr *attr)
{
	int err;

	if (attr && attr->comp_mask)
		return EINVAL;

	begin_polling(from_ex(cq_ex));
	err = next_poll(cq_ex);
	if (err)
		end_poll(cq_ex);
	return err;
}

#define DEFINE_READER(type, name, field) \
	static type read_##name(struct ibv_cq_ex *cq_ex) \
	{ \
		return from_ex(cq_ex)->field; \
	}

DEFINE_READER(enum ibv_wc_opcode, opcode, wc.opcode)
DEFINE_READER(uint32_t, vendor_err, wc.vendor_err)
DEFINE_READER(uint32_t, byte_len, wc.byte_len)
DEFINE_READER(__be32, imm_data, wc.imm_data)
DEFINE_READER(uint32_t, qp_num, wc.qp_num)
DEFINE_READER(uint32_t, src_qp, wc.src_qp)
DEFINE_READER(unsigned int, wc_flags, wc.wc_flags)
DEFINE_READER(uint32_t, slid, wc.slid)
DEFINE_READER(uint8_t, sl, wc.sl)
DEFINE_READER(uint8_t, dlid_path_bits, wc.dlid_path_bits)
DEFINE_READER(uint64_t, completion_ts, timestamp)

void rdma_ro_set_poll_ops(struct ibv_cq_ex *cq_ex)
{
	cq_ex->start_poll = start_poll;
	cq_ex->next_poll = next_poll;
	cq_ex->end_poll = end_poll;
	cq_ex->read_opcode = read_opcode;
	cq_ex->read_vendor_err = read_vendor_err;
	cq_ex->read_byte_len = read_byte_len;
	cq_ex->read_imm_data = read_imm_data;
	cq_ex->read_qp_num = read_qp_num;
	cq_ex->read_src_qp = read_src_qp;
	cq_ex->read_wc_flags = read_wc_flags;
	cq_ex->read_slid = read_slid;
	cq_ex->read_sl = read_sl;
	cq_ex->read_dlid_path_bits = read_dlid_path_bits;
	cq_ex->read_completion_ts = read_completion_ts;
}
