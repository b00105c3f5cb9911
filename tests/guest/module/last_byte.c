// SPDX-License-Identifier: GPL-2.0-or-later
/* A broken kernel user: on loading, it sends itself a message and polls its last byte. */
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>

#define SIZE 1024
#define VALUE 1

static int connect_to_itself(struct ib_qp *qp)
{
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT,
		.port_num = 1,
		.path_mtu = IB_MTU_4096,
		.dest_qp_num = qp->qp_num,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = 1 },
	};
	union ib_gid gid;
	int err;

	err = rdma_query_gid(qp->device, 1, 0, &gid);
	if (err)
		return err;
	err = ib_modify_qp(qp, &attr,
			   IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS);
	if (err)
		return err;

	rdma_ah_set_grh(&attr.ah_attr, &gid, 0, 0, 64, 0);
	attr.qp_state = IB_QPS_RTR;
	err = ib_modify_qp(qp, &attr,
			   IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
				   IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER);
	attr.qp_state = IB_QPS_RTS;
	return err   ?:
		       ib_modify_qp(qp, &attr,
				    IB_QP_STATE | IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
					    IB_QP_RNR_RETRY | IB_QP_SQ_PSN |
					    IB_QP_MAX_QP_RD_ATOMIC);
}

static noinline void take_message(const u8 *buffer)
{
	while (READ_ONCE(buffer[SIZE - 1]) != VALUE)
		cpu_relax();
	/* This orders the CPU's two loads. It does nothing to order the device's writes. */
	dma_rmb();
	READ_ONCE(buffer[SIZE / 2]); /* stale: module */
}

static int exchange(struct ib_qp *qp, u8 *memory, dma_addr_t address)
{
	struct ib_sge source = { address, SIZE, qp->pd->local_dma_lkey };
	struct ib_sge target = { address + SIZE, SIZE, qp->pd->local_dma_lkey };
	struct ib_send_wr send = { .sg_list = &source, .num_sge = 1, .opcode = IB_WR_SEND };
	struct ib_recv_wr receive = { .sg_list = &target, .num_sge = 1 };
	int err = connect_to_itself(qp);
	struct ib_wc wc;

	memset(memory, VALUE, SIZE);
	err = err ?: ib_post_recv(qp, &receive, NULL) ?: ib_post_send(qp, &send, NULL);
	if (err)
		return err;

	take_message(memory + SIZE);
	while (!ib_poll_cq(qp->recv_cq, 1, &wc))
		cpu_relax();
	return 0;
}

static int run(struct ib_pd *pd, struct ib_cq *cq)
{
	struct ib_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct device *dma = pd->device->dma_device;
	struct ib_qp *qp = ib_create_qp(pd, &init);
	dma_addr_t address;
	u8 *memory;
	int err;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	memory = dma_alloc_coherent(dma, 2 * SIZE, &address, GFP_KERNEL);
	err = memory ? exchange(qp, memory, address) : -ENOMEM;
	ib_destroy_qp(qp);
	dma_free_coherent(dma, 2 * SIZE, memory, address);
	return err;
}

static int add_device(struct ib_device *device)
{
	struct ib_cq_init_attr cq_attr = { .cqe = 4 };
	struct ib_pd *pd = ib_alloc_pd(device, 0);
	struct ib_cq *cq;
	int err;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	cq = ib_create_cq(device, NULL, NULL, NULL, &cq_attr);
	err = PTR_ERR_OR_ZERO(cq);
	if (!err) {
		err = run(pd, cq);
		ib_destroy_cq(cq);
	}
	ib_dealloc_pd(pd);
	if (err)
		pr_err("last_byte: failed with %d\n", err);
	return err;
}

static struct ib_client client = { .name = KBUILD_MODNAME, .add = add_device };

module_driver(client, ib_register_client, ib_unregister_client);
MODULE_DESCRIPTION("Polls the last byte of a message, which is a mistake");
MODULE_LICENSE("GPL");
