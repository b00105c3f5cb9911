// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registering with libibverbs, and opening and querying the device. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "abi/commands.h"
#include "calls.h"
#include "rdma_ro.h"

static int rdma_ro_query_device_ex(struct ibv_context *ibctx,
				   const struct ibv_query_device_ex_input *input,
				   struct ibv_device_attr_ex *attr, size_t attr_size)
{
	struct ib_uverbs_ex_query_device_resp resp = {};
	size_t resp_size = sizeof(resp);
	uint64_t version;
	int err;

	err = ibv_cmd_query_device_any(ibctx, input, attr, attr_size, &resp, &resp_size);
	if (err)
		return err;

	version = resp.base.fw_ver;
	snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver), "%u.%u.%u",
		 (uint16_t)(version >> 32), (uint16_t)(version >> 16), (uint16_t)version);
	return 0;
}

static int rdma_ro_query_port(struct ibv_context *ibctx, uint8_t port, struct ibv_port_attr *attr)
{
	struct ibv_query_port cmd = {};

	return ibv_cmd_query_port(ibctx, port, attr, &cmd, sizeof(cmd));
}

/* The answer is not cached, because the device's profile can change while a program runs. */
static int rdma_ro_query_qp_data_in_order(struct ibv_qp *ibqp, enum ibv_wr_opcode opcode,
					  uint32_t flags)
{
	struct urdma_ro_query_device_resp resp = {};
	size_t resp_size = sizeof(resp);
	struct ibv_device_attr_ex attr;

	if (ibv_cmd_query_device_any(ibqp->context, NULL, &attr, sizeof(attr), &resp.ibv_resp,
				     &resp_size))
		return 0;

	if (!(resp.drv_payload.flags & RDMA_RO_DEVICE_DATA_IN_ORDER))
		return 0;

	return IBV_QUERY_QP_DATA_IN_ORDER_WHOLE_MSG;
}

static void rdma_ro_free_context(struct ibv_context *ibctx)
{
	struct rdma_ro_context *ctx = to_rctx(ibctx);

	munmap(ctx->doorbells, RDMA_RO_PAGE_SIZE);
	verbs_uninit_context(&ctx->vctx);
	free(ctx);
}

static const struct verbs_context_ops rdma_ro_context_ops = {
	.alloc_mw = rdma_ro_alloc_mw,
	.alloc_parent_domain = rdma_ro_alloc_parent_domain,
	.alloc_pd = rdma_ro_alloc_pd,
	.alloc_td = rdma_ro_alloc_td,
	.attach_mcast = ibv_cmd_attach_mcast,
	.bind_mw = rdma_ro_bind_mw,
	.create_ah = rdma_ro_create_ah,
	.create_cq = rdma_ro_create_cq,
	.create_cq_ex = rdma_ro_create_cq_ex,
	.create_qp = rdma_ro_create_qp,
	.create_qp_ex = rdma_ro_create_qp_ex,
	.create_srq = rdma_ro_create_srq,
	.dealloc_mw = rdma_ro_dealloc_mw,
	.dealloc_pd = rdma_ro_dealloc_pd,
	.dealloc_td = rdma_ro_dealloc_td,
	.dereg_mr = rdma_ro_dereg_mr,
	.destroy_ah = rdma_ro_destroy_ah,
	.destroy_cq = rdma_ro_destroy_cq,
	.destroy_qp = rdma_ro_destroy_qp,
	.destroy_srq = rdma_ro_destroy_srq,
	.detach_mcast = ibv_cmd_detach_mcast,
	.free_context = rdma_ro_free_context,
	.modify_qp = rdma_ro_modify_qp,
	.modify_srq = rdma_ro_modify_srq,
	.poll_cq = rdma_ro_poll_cq,
	.post_recv = rdma_ro_post_recv,
	.post_send = rdma_ro_post_send,
	.post_srq_recv = rdma_ro_post_srq_recv,
	.query_device_ex = rdma_ro_query_device_ex,
	.query_port = rdma_ro_query_port,
	.query_qp = rdma_ro_query_qp,
	.query_qp_data_in_order = rdma_ro_query_qp_data_in_order,
	.query_srq = rdma_ro_query_srq,
	.reg_mr = rdma_ro_reg_mr,
	.req_notify_cq = rdma_ro_req_notify_cq,
	.rereg_mr = rdma_ro_rereg_mr,
	.resize_cq = rdma_ro_resize_cq,
};

static int open_context(struct rdma_ro_context *ctx)
{
	struct urdma_ro_get_context_resp resp = {};
	struct ibv_get_context cmd = {};
	int err;

	err = ibv_cmd_get_context(&ctx->vctx, &cmd, sizeof(cmd), &resp.ibv_resp, sizeof(resp));
	if (err)
		return err;

	ctx->doorbells = mmap(NULL, RDMA_RO_PAGE_SIZE, PROT_WRITE, MAP_SHARED,
			      ctx->vctx.context.cmd_fd, (off_t)resp.drv_payload.doorbell_offset);
	return ctx->doorbells == MAP_FAILED ? errno : 0;
}

static struct verbs_context *rdma_ro_alloc_context(struct ibv_device *ibdev, int cmd_fd,
						   void *private_data)
{
	struct rdma_ro_context *ctx;
	int err;

	ctx = verbs_init_and_alloc_context(ibdev, cmd_fd, ctx, vctx, RDMA_DRIVER_UNKNOWN);
	if (!ctx)
		return NULL;

	err = open_context(ctx);
	if (err) {
		verbs_uninit_context(&ctx->vctx);
		return rdma_ro_fail_create(ctx, err);
	}

	pthread_mutex_init(&ctx->qps_mutex, NULL);
	pthread_cond_init(&ctx->qp_gone, NULL);
	verbs_set_ops(&ctx->vctx, &rdma_ro_context_ops);
	return &ctx->vctx;
}

static struct verbs_device *rdma_ro_alloc_device(struct verbs_sysfs_dev *sysfs_dev)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void rdma_ro_free_device(struct verbs_device *vdev)
{
	free(vdev);
}

/* The kernel driver has no RDMA_DRIVER_* id of its own, so match it by PCI id. */
static const struct verbs_match_ent rdma_ro_match_table[] = {
	VERBS_PCI_MATCH(RDMA_RO_PCI_VENDOR, RDMA_RO_PCI_DEVICE, NULL),
	{},
};

static const struct verbs_device_ops rdma_ro_device_ops = {
	.name = "rdma_ro",
	.match_min_abi_version = RDMA_RO_UVERBS_ABI_VERSION,
	.match_max_abi_version = RDMA_RO_UVERBS_ABI_VERSION,
	.match_table = rdma_ro_match_table,
	.alloc_context = rdma_ro_alloc_context,
	.alloc_device = rdma_ro_alloc_device,
	.uninit_device = rdma_ro_free_device,
};
PROVIDER_DRIVER(rdma_ro, rdma_ro_device_ops);
