/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The uverbs calls that carry data of our own, as drv_payload. */
#ifndef RDMA_RO_CALLS_H
#define RDMA_RO_CALLS_H

#include <infiniband/kern-abi.h>

#include "abi/uverbs.h"

/* rdma-core generates these for its own providers, as a second name for each field. */
#define _STRUCT_rdma_ro_alloc_context_resp _STRUCT_empty
#define _STRUCT_rdma_ro_query_device_resp _STRUCT_empty
#define _STRUCT_rdma_ro_ring_req _STRUCT_empty
#define _STRUCT_rdma_ro_number_resp _STRUCT_empty
#define _STRUCT_rdma_ro_create_qp_req _STRUCT_empty

DECLARE_DRV_CMD(urdma_ro_get_context, IB_USER_VERBS_CMD_GET_CONTEXT, empty,
		rdma_ro_alloc_context_resp);
DECLARE_DRV_CMD(urdma_ro_query_device, IB_USER_VERBS_EX_CMD_QUERY_DEVICE, empty,
		rdma_ro_query_device_resp);
DECLARE_DRV_CMD(urdma_ro_create_ah, IB_USER_VERBS_CMD_CREATE_AH, empty, rdma_ro_number_resp);
DECLARE_DRV_CMD(urdma_ro_create_cq, IB_USER_VERBS_EX_CMD_CREATE_CQ, rdma_ro_ring_req,
		rdma_ro_number_resp);
DECLARE_DRV_CMD(urdma_ro_resize_cq, IB_USER_VERBS_CMD_RESIZE_CQ, rdma_ro_ring_req, empty);
DECLARE_DRV_CMD(urdma_ro_create_srq, IB_USER_VERBS_CMD_CREATE_SRQ, rdma_ro_ring_req,
		rdma_ro_number_resp);
DECLARE_DRV_CMD(urdma_ro_resize_srq, IB_USER_VERBS_CMD_MODIFY_SRQ, rdma_ro_ring_req, empty);
DECLARE_DRV_CMD(urdma_ro_create_qp, IB_USER_VERBS_EX_CMD_CREATE_QP, rdma_ro_create_qp_req, empty);

#endif
