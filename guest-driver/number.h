/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Allocating the numbers by which the device knows its objects: QPNs, CQ numbers and so on. */
#ifndef RDMA_RO_NUMBER_H
#define RDMA_RO_NUMBER_H

#include <linux/idr.h>

/*
 * The numbers of one kind of object. Allocation is cyclic, so that a late packet or a stale key
 * for a destroyed object seldom reaches a new object with the same number.
 */
struct rdma_ro_number_pool {
	struct ida used;
	u32 first;
	u32 last;
	u32 last_for_users; /* the rest are the kernel's, so that no process can starve it */
	u32 next; /* where the next search starts */
};

/* A pool holds no memory once all its numbers are free, so it needs no cleanup. */
void rdma_ro_pool_init(struct rdma_ro_number_pool *pool, u32 first, u32 table_size);
void rdma_ro_pool_set_start(struct rdma_ro_number_pool *pool, u32 hash);
int rdma_ro_alloc_number(struct rdma_ro_number_pool *pool, bool for_user, u32 *number, gfp_t gfp);
void rdma_ro_free_number(struct rdma_ro_number_pool *pool, u32 number);

/* How many numbers user space can have. */
static inline u32 rdma_ro_pool_user_size(const struct rdma_ro_number_pool *pool)
{
	return pool->last_for_users - pool->first + 1;
}

#endif
