// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sizing and allocating rings. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <ccan/minmax.h>
#include <util/util.h>

#include "rdma_ro.h"

static size_t ring_size(const struct rdma_ro_ringbuf *ring)
{
	return align((size_t)ring->depth * ring->stride, getpagesize());
}

static uint64_t resource_type(const struct rdma_ro_ringbuf *ring)
{
	return (uint64_t)RDMA_DRIVER_UNKNOWN << 32 | ring->kind;
}

/* The program's allocator must return zeroed memory that is not copied on write after fork(). */
static void *alloc_from_parent_domain(const struct rdma_ro_ringbuf *ring)
{
	struct rdma_ro_pd *pd = ring->pd;

	if (!pd || !pd->parent.alloc)
		return IBV_ALLOCATOR_USE_DEFAULT;

	return pd->parent.alloc(&pd->ibpd, pd->parent.pd_context, ring_size(ring), getpagesize(),
				resource_type(ring));
}

static void *map_pages(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return NULL;

	if (ibv_dontfork_range(pages, size)) {
		munmap(pages, size);
		return NULL;
	}
	return pages;
}

int rdma_ro_ring_alloc(struct rdma_ro_ringbuf *ring, struct rdma_ro_pd *pd,
		       enum rdma_ro_ring_kind kind, uint32_t min_depth, uint32_t min_stride)
{
	*ring = (struct rdma_ro_ringbuf){
		.depth = roundup_pow_of_two(max(min_depth, 1U)),
		.stride = roundup_pow_of_two(min_stride),
		.kind = kind,
		.pd = pd,
	};

	ring->entries = alloc_from_parent_domain(ring);
	ring->user_allocated = ring->entries != IBV_ALLOCATOR_USE_DEFAULT;
	if (!ring->user_allocated)
		ring->entries = map_pages(ring_size(ring));
	if (!ring->entries)
		return ENOMEM;

	if (pd)
		atomic_fetch_add(&pd->users, 1);
	return 0;
}

/* Does nothing to a ring that has no memory. */
void rdma_ro_ring_free(struct rdma_ro_ringbuf *ring)
{
	struct rdma_ro_pd *pd = ring->pd;

	if (!ring->entries)
		return;

	if (ring->user_allocated) {
		pd->parent.free(&pd->ibpd, pd->parent.pd_context, ring->entries,
				resource_type(ring));
	} else {
		ibv_dofork_range(ring->entries, ring_size(ring));
		munmap(ring->entries, ring_size(ring));
	}

	if (pd)
		atomic_fetch_sub(&pd->users, 1);
}

/* Each entry keeps its index, which is a different slot in a ring of another depth. */
void rdma_ro_ring_copy(struct rdma_ro_ringbuf *to, const struct rdma_ro_ringbuf *from,
		       uint32_t first, uint32_t end)
{
	for (uint32_t i = first; i != end; i++)
		memcpy(rdma_ro_ring_entry(to, i), rdma_ro_ring_entry(from, i), from->stride);
}

struct rdma_ro_user_ring rdma_ro_ring_describe(const struct rdma_ro_ringbuf *ring)
{
	return (struct rdma_ro_user_ring){
		.address = (uintptr_t)ring->entries,
		.depth = ring->depth,
		.stride = ring->stride,
	};
}

/* Sizes are rounded up, so the queue may hold more than was asked for, and at least one SGE. */
int rdma_ro_wq_alloc(struct rdma_ro_wq *wq, struct rdma_ro_pd *pd, enum rdma_ro_ring_kind kind,
		     uint32_t max_wr, uint32_t max_sge, uint32_t max_inline)
{
	size_t header = kind == RDMA_RO_RING_SEND ? sizeof(struct rdma_ro_send_wqe) :
						    sizeof(struct rdma_ro_receive_wqe);
	size_t body = max_t(size_t, max(max_sge, 1U) * sizeof(struct rdma_ro_sge), max_inline);
	int err;

	if (max_wr > RDMA_RO_MAX_QUEUE_DEPTH || max_sge > RDMA_RO_MAX_SGES ||
	    max_inline > RDMA_RO_MAX_INLINE)
		return EINVAL;

	err = rdma_ro_ring_alloc(&wq->ring, pd, kind, max_wr, header + body);
	if (err)
		return err;

	body = wq->ring.stride - header;
	wq->max_sge = min_t(size_t, body / sizeof(struct rdma_ro_sge), RDMA_RO_MAX_SGES);
	rdma_ro_lock_init(&wq->lock, !pd->parent.td);
	return 0;
}
