/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the driver and the provider tell each other, after the generic part of a uverbs call. */
#ifndef RDMA_RO_ABI_UVERBS_H
#define RDMA_RO_ABI_UVERBS_H

#include <linux/types.h>

#include "layout.h"

#define RDMA_RO_UVERBS_ABI_VERSION	1

/*
 * The fields of a work completion that the verbs leave undefined are filled with this byte. Real
 * adapters leave stale data there, so a program that relies on such a field must fail here too.
 * The opcode of a failed request is undefined as well. It gets a value that is no valid opcode,
 * with IBV_WC_RECV set for a send and clear for a receive.
 */
#define RDMA_RO_POISON			0xa5
#define RDMA_RO_POISON_SEND_OPCODE	0xa5
#define RDMA_RO_POISON_RECEIVE_OPCODE	0x5a

/* The provider allocates each ring, zeroed and aligned to a page. The driver pins it. */
struct rdma_ro_user_ring {
	__aligned_u64 address;
	__u32 depth;
	__u32 stride;
};

struct rdma_ro_alloc_context_resp {
	__aligned_u64 doorbell_offset;	/* to mmap the context's own doorbell page */
};

struct rdma_ro_query_device_resp {
	__u32 flags;			/* enum rdma_ro_device_flag */
	__u32 reserved;
};

/* To create or resize a completion queue or a shared receive queue. */
struct rdma_ro_ring_req {
	struct rdma_ro_user_ring ring;
};

/* From creating a completion queue, a shared receive queue or an address handle. */
struct rdma_ro_number_resp {
	__u32 number;
	__u32 reserved;
};

struct rdma_ro_create_qp_req {
	struct rdma_ro_user_ring send;
	struct rdma_ro_user_ring receive;	/* zero with a shared receive queue */
};

RDMA_RO_ASSERT_SIZE(rdma_ro_user_ring, 16);
RDMA_RO_ASSERT_SIZE(rdma_ro_alloc_context_resp, 8);
RDMA_RO_ASSERT_SIZE(rdma_ro_query_device_resp, 8);
RDMA_RO_ASSERT_SIZE(rdma_ro_ring_req, 16);
RDMA_RO_ASSERT_SIZE(rdma_ro_number_resp, 8);
RDMA_RO_ASSERT_SIZE(rdma_ro_create_qp_req, 32);

#endif
