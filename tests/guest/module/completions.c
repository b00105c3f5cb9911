// SPDX-License-Identifier: GPL-2.0-or-later
/* On loading, checks what the kernel's poll returns after some completions were discarded. */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

#define DEPTH 8

static bool passed;
module_param(passed, bool, 0444);

static int move_qp(struct ib_qp *qp, enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attr = { .qp_state = state, .port_num = 1 };

	return ib_modify_qp(qp, &attr, IB_QP_STATE | mask);
}

/* Posts receives and flushes them, so that their completions are in the queue on return. */
static int complete_receives(struct ib_qp *qp, u64 first, u64 last)
{
	int err = move_qp(qp, IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS);

	for (struct ib_recv_wr wr = { .wr_id = first }; !err && wr.wr_id <= last; wr.wr_id++)
		err = ib_post_recv(qp, &wr, NULL);
	return err ?: move_qp(qp, IB_QPS_ERR, 0);
}

static bool check(struct ib_qp *kept, struct ib_qp *reset)
{
	struct ib_wc wc;

	/*
	 * Completion 1 stays in the queue. The reset discards the six behind it, and completions
	 * 2 to DEPTH fit only if their slots were freed.
	 */
	if (complete_receives(kept, 1, 1) || complete_receives(reset, 100, 105) ||
	    move_qp(reset, IB_QPS_RESET, 0) || complete_receives(reset, 2, DEPTH))
		return false;

	for (u64 id = 1; id <= DEPTH; id++)
		if (ib_poll_cq(kept->recv_cq, 1, &wc) != 1 || wc.wr_id != id ||
		    wc.status != IB_WC_WR_FLUSH_ERR || wc.opcode & IB_WC_RECV)
			return false;
	return !ib_poll_cq(kept->recv_cq, 1, &wc);
}

static int add_device(struct ib_device *device)
{
	struct ib_cq *cq = ib_alloc_cq(device, NULL, DEPTH, 0, IB_POLL_DIRECT);
	struct ib_pd *pd = ib_alloc_pd(device, 0);
	struct ib_qp *qps[2] = {};

	for (int i = 0; i < ARRAY_SIZE(qps) && !IS_ERR(cq) && !IS_ERR(pd); i++) {
		struct ib_qp_init_attr init = {
			.send_cq = cq,
			.recv_cq = cq,
			.cap = { .max_send_wr = 1, .max_recv_wr = DEPTH },
			.qp_type = IB_QPT_RC,
		};

		qps[i] = ib_create_qp(pd, &init);
	}
	passed = !IS_ERR_OR_NULL(qps[0]) && !IS_ERR_OR_NULL(qps[1]) && check(qps[0], qps[1]);

	for (int i = 0; i < ARRAY_SIZE(qps); i++)
		if (!IS_ERR_OR_NULL(qps[i]))
			ib_destroy_qp(qps[i]);
	if (!IS_ERR(pd))
		ib_dealloc_pd(pd);
	if (!IS_ERR(cq))
		ib_free_cq(cq);
	return 0;
}

static struct ib_client client = { .name = KBUILD_MODNAME, .add = add_device };

module_driver(client, ib_register_client, ib_unregister_client);
MODULE_DESCRIPTION("Checks the completions that a kernel user polls");
MODULE_LICENSE("GPL");
