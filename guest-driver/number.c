// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Pools of object numbers. */
#include <linux/math.h>

#include "number.h"

void rdma_ro_pool_init(struct rdma_ro_number_pool *pool, u32 first, u32 table_size)
{
	ida_init(&pool->used);
	pool->first = first;
	pool->last = table_size - 1;
	pool->last_for_users = pool->last - table_size / 8;
	pool->next = first;
}

/* Makes a new pool start at a number that the hash picks. */
void rdma_ro_pool_set_start(struct rdma_ro_number_pool *pool, u32 hash)
{
	pool->next = pool->first + reciprocal_scale(hash, rdma_ro_pool_user_size(pool));
}

int rdma_ro_alloc_number(struct rdma_ro_number_pool *pool, bool for_user, u32 *number, gfp_t gfp)
{
	u32 last = for_user ? pool->last_for_users : pool->last;
	int id = ida_alloc_range(&pool->used, READ_ONCE(pool->next), last, gfp);

	if (id == -ENOSPC)
		id = ida_alloc_range(&pool->used, pool->first, last, gfp);
	if (id < 0)
		return -ENOMEM;

	WRITE_ONCE(pool->next, id + 1);
	*number = id;
	return 0;
}

void rdma_ro_free_number(struct rdma_ro_number_pool *pool, u32 number)
{
	ida_free(&pool->used, number);
}
