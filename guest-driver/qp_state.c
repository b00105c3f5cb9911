// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The state and the attributes of a queue pair. */
#include "verbs.h"

#define RDMA_RO_QP_ACCESS (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC)

static_assert((int)RDMA_RO_QPS_RESET == IB_QPS_RESET && (int)RDMA_RO_QPS_ERROR == IB_QPS_ERR);

static u32 rdma_ro_qp_fields(int mask)
{
	return (mask & IB_QP_STATE ? RDMA_RO_QPF_STATE : 0) |
	       (mask & IB_QP_ACCESS_FLAGS ? RDMA_RO_QPF_ACCESS : 0) |
	       (mask & IB_QP_AV ? RDMA_RO_QPF_ADDRESS : 0) |
	       (mask & IB_QP_PATH_MTU ? RDMA_RO_QPF_PATH_MTU : 0) |
	       (mask & IB_QP_DEST_QPN ? RDMA_RO_QPF_REMOTE_QPN : 0) |
	       (mask & IB_QP_SQ_PSN ? RDMA_RO_QPF_SEND_PSN : 0) |
	       (mask & IB_QP_RQ_PSN ? RDMA_RO_QPF_RECEIVE_PSN : 0) |
	       (mask & IB_QP_QKEY ? RDMA_RO_QPF_QKEY : 0) |
	       (mask & IB_QP_TIMEOUT ? RDMA_RO_QPF_TIMEOUT : 0) |
	       (mask & IB_QP_RETRY_CNT ? RDMA_RO_QPF_RETRIES : 0) |
	       (mask & IB_QP_RNR_RETRY ? RDMA_RO_QPF_RNR_RETRIES : 0) |
	       (mask & IB_QP_MIN_RNR_TIMER ? RDMA_RO_QPF_RNR_TIMER : 0) |
	       (mask & IB_QP_MAX_QP_RD_ATOMIC ? RDMA_RO_QPF_READS_OUT : 0) |
	       (mask & IB_QP_MAX_DEST_RD_ATOMIC ? RDMA_RO_QPF_READS_IN : 0);
}

static void rdma_ro_merge_attributes(struct ib_qp_attr *to, const struct ib_qp_attr *from, int mask)
{
	if (mask & IB_QP_ACCESS_FLAGS)
		to->qp_access_flags = from->qp_access_flags;
	if (mask & IB_QP_AV)
		to->ah_attr = from->ah_attr;
	if (mask & IB_QP_PATH_MTU)
		to->path_mtu = from->path_mtu;
	if (mask & IB_QP_DEST_QPN)
		to->dest_qp_num = from->dest_qp_num;
	if (mask & IB_QP_SQ_PSN)
		to->sq_psn = from->sq_psn;
	if (mask & IB_QP_RQ_PSN)
		to->rq_psn = from->rq_psn;
	if (mask & IB_QP_QKEY)
		to->qkey = from->qkey;
	if (mask & IB_QP_TIMEOUT)
		to->timeout = from->timeout;
	if (mask & IB_QP_RETRY_CNT)
		to->retry_cnt = from->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		to->rnr_retry = from->rnr_retry;
	if (mask & IB_QP_MIN_RNR_TIMER)
		to->min_rnr_timer = from->min_rnr_timer;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		to->max_rd_atomic = from->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		to->max_dest_rd_atomic = from->max_dest_rd_atomic;
}

/* Checks only what the device cannot. It checks the range of every attribute that it is given. */
static bool rdma_ro_attributes_valid(struct rdma_ro_dev *dev, const struct ib_qp_attr *attr,
				     int mask)
{
	if (mask & IB_QP_PORT && attr->port_num != RDMA_RO_PORT)
		return false;
	if (mask & IB_QP_PKEY_INDEX && attr->pkey_index)
		return false;
	if (mask & IB_QP_PATH_MIG_STATE && attr->path_mig_state != IB_MIG_MIGRATED)
		return false;
	return !(mask & IB_QP_PATH_MTU) ||
	       (attr->path_mtu >= IB_MTU_256 && attr->path_mtu <= rdma_ro_active_mtu(dev));
}

/* A halted device has, in effect, put every queue pair in the error state. */
static int rdma_ro_read_state(struct rdma_ro_qp *qp, struct rdma_ro_reply_qp *state)
{
	struct rdma_ro_reply reply = { .qp.state = RDMA_RO_QPS_ERROR };
	int err;

	err = rdma_ro_query(to_rdma_ro_adapter(qp->ibqp.device), RDMA_RO_CMD_QUERY_QP,
			    qp->ibqp.qp_num, &reply);
	*state = reply.qp;
	return err == -EIO ? 0 : err;
}

static int rdma_ro_write_attributes(struct rdma_ro_qp *qp, const struct ib_qp_attr *attr,
				    u32 fields)
{
	u32 access = rdma_ro_encode_access(attr->qp_access_flags & RDMA_RO_QP_ACCESS);
	struct rdma_ro_cmd_modify_qp command = {
		.fields = cpu_to_le32(fields),
		.remote_qpn = cpu_to_le32(attr->dest_qp_num),
		.send_psn = cpu_to_le32(attr->sq_psn),
		.receive_psn = cpu_to_le32(attr->rq_psn),
		.qkey = cpu_to_le32(attr->qkey),
		.access = cpu_to_le16(access),
		.state = attr->qp_state,
		.timeout = attr->timeout,
		.retries = attr->retry_cnt,
		.rnr_retries = attr->rnr_retry,
		.rnr_timer = attr->min_rnr_timer,
		.reads_out = attr->max_rd_atomic,
		.reads_in = attr->max_dest_rd_atomic,
	};
	u32 qpn = qp->ibqp.qp_num;

	if (fields & RDMA_RO_QPF_PATH_MTU)
		command.path_mtu = cpu_to_le16(ib_mtu_enum_to_int(attr->path_mtu));
	if (fields & RDMA_RO_QPF_ADDRESS) {
		u16 port = rdma_get_udp_sport(attr->ah_attr.grh.flow_label, qpn, attr->dest_qp_num);

		command.address = rdma_ro_encode_address(&attr->ah_attr, port);
	}
	return rdma_ro_execute(to_rdma_ro_adapter(qp->ibqp.device), RDMA_RO_CMD_MODIFY_QP, qpn,
			       &command, sizeof(command));
}

static int rdma_ro_move_qp(struct rdma_ro_qp *qp, enum ib_qp_state state,
			   const struct ib_qp_attr *attr, int mask)
{
	struct ib_qp_attr change = { .qp_state = state };
	u32 fields = rdma_ro_qp_fields(mask);
	int err;

	rdma_ro_merge_attributes(&change, attr, mask);
	if (mask & IB_QP_EN_SQD_ASYNC_NOTIFY && attr->en_sqd_async_notify)
		fields |= RDMA_RO_QPF_DRAINED_EVENT;

	err = rdma_ro_write_attributes(qp, &change, fields);

	/* ULPs drain a queue pair before they free it, so that must work on a halted device. */
	return err == -EIO && (state == IB_QPS_ERR || state == IB_QPS_RESET) ? 0 : err;
}

/*
 * A UD or GSI queue pair has no path MTU of its own, so the device is given the port's. The mutex
 * keeps a thread that read an old MTU from writing it after the new one.
 */
static void rdma_ro_write_datagram_mtu(struct rdma_ro_dev *dev, struct rdma_ro_qp *qp)
{
	struct ib_qp_attr change = { .path_mtu = rdma_ro_active_mtu(dev) };

	lockdep_assert_held(&dev->mtu_mutex);
	rdma_ro_write_attributes(qp, &change, RDMA_RO_QPF_PATH_MTU);
}

int rdma_ro_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibqp->device);
	struct rdma_ro_adapter *adapter = dev->adapter;
	struct rdma_ro_qp *qp = to_rdma_ro_qp(ibqp);
	struct rdma_ro_reply_qp now;
	enum ib_qp_state state;
	int err;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;

	guard(mutex)(&qp->mutex);
	err = rdma_ro_read_state(qp, &now);
	if (err)
		return err;

	state = mask & IB_QP_STATE ? attr->qp_state : now.state;
	if (now.state > IB_QPS_ERR || !ib_modify_qp_is_ok(now.state, state, ibqp->qp_type, mask) ||
	    !rdma_ro_attributes_valid(dev, attr, mask))
		return -EINVAL;

	err = rdma_ro_move_qp(qp, state, attr, mask);
	if (err)
		return err;

	rdma_ro_merge_attributes(&qp->attr, attr, mask);
	qp->attr.ah_attr.grh.sgid_attr = NULL; /* the copy holds no reference */
	WRITE_ONCE(qp->attr.qp_state, state);
	if (state == IB_QPS_RESET) {
		WRITE_ONCE(qp->saw_last_wqe, false);
		rdma_ro_discard_work(qp);
	} else if (state == IB_QPS_INIT && rdma_ro_is_datagram(ibqp)) {
		mutex_lock(&dev->mtu_mutex);
		rdma_ro_write_datagram_mtu(dev, qp);
		mutex_unlock(&dev->mtu_mutex);
	} else if (state == IB_QPS_ERR && ibqp->srq) {
		/*
		 * A halted device raises no IB_EVENT_QP_LAST_WQE_REACHED, so the status work must.
		 * If the device halts after this check, the lock makes that work see the new state.
		 */
		spin_lock_irq(&adapter->event_lock);
		if (rdma_ro_halted(adapter))
			schedule_work(&adapter->status_work);
		spin_unlock_irq(&adapter->event_lock);
	}
	return 0;
}

int rdma_ro_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_qp_init_attr *init)
{
	struct rdma_ro_qp *qp = to_rdma_ro_qp(ibqp);
	struct rdma_ro_reply_qp now;
	int err;

	guard(mutex)(&qp->mutex);
	err = rdma_ro_read_state(qp, &now);
	if (err)
		return err;

	*attr = qp->attr;
	attr->qp_state = now.state;
	attr->cur_qp_state = now.state;
	attr->sq_draining = now.draining;
	attr->sq_psn = le32_to_cpu(now.send_psn);
	attr->rq_psn = le32_to_cpu(now.receive_psn);
	attr->port_num = RDMA_RO_PORT;
	attr->cap = qp->cap;
	if (rdma_ro_is_datagram(ibqp))
		attr->path_mtu = rdma_ro_active_mtu(to_rdma_ro_dev(ibqp->device));

	*init = (struct ib_qp_init_attr){
		.event_handler = ibqp->registered_event_handler,
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = qp->cap,
		.sq_sig_type = qp->signaling,
		.qp_type = ibqp->qp_type,
		.port_num = RDMA_RO_PORT,
	};
	return 0;
}

/* A queue pair in RESET is skipped. It gets the MTU when it moves to INIT. */
void rdma_ro_update_datagram_mtu(struct rdma_ro_dev *dev)
{
	struct rdma_ro_qp *qp;

	guard(mutex)(&dev->mtu_mutex);
	list_for_each_entry(qp, &dev->datagram_qps, datagram_entry)
		if (READ_ONCE(qp->attr.qp_state) != IB_QPS_RESET)
			rdma_ro_write_datagram_mtu(dev, qp);
}
