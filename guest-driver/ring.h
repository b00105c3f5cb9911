/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Rings, and the page lists that describe a ring or an MR to the device. */
#ifndef RDMA_RO_RING_H
#define RDMA_RO_RING_H

#include "abi/commands.h"
#include "abi/registers.h"
#include "abi/uverbs.h"
#include "compat.h"

struct rdma_ro_page {
	void *cpu;
	dma_addr_t dma;
};

/* Separate coherent pages, so that no size needs contiguous memory. */
struct rdma_ro_buffer {
	struct device *dma_device;
	struct rdma_ro_page *pages;
	u32 count;
};

/* DMA addresses of pages, for a command. The device copies them, so free it after the reply. */
struct rdma_ro_page_list {
	struct rdma_ro_buffer chunks;
	u32 count;
};

/* A kernel ring lives in buffer, and a user ring in the pinned memory of umem. */
struct rdma_ro_dma_ring {
	struct rdma_ro_buffer buffer;
	struct ib_umem *umem;
	struct rdma_ro_page_list list;
	u32 depth;
	u32 stride;
};

struct ib_umem *rdma_ro_list_pin(struct rdma_ro_page_list *list, struct ib_device *ibdev, u64 start,
				 u64 length, int access);
struct rdma_ro_pages rdma_ro_list_describe(const struct rdma_ro_page_list *list);
void rdma_ro_list_free(struct rdma_ro_page_list *list);

/* The struct must start out zeroed. rdma_ro_ring_free() is then safe at any time, even twice. */
int rdma_ro_ring_alloc(struct rdma_ro_dma_ring *ring, struct device *dma_device, u32 entries,
		       u32 entry_size);
int rdma_ro_ring_pin(struct rdma_ro_dma_ring *ring, struct ib_device *ibdev,
		     const struct rdma_ro_user_ring *user, u32 entries, u32 entry_size);
struct rdma_ro_ring rdma_ro_ring_describe(const struct rdma_ro_dma_ring *ring);
void rdma_ro_ring_replace(struct rdma_ro_dma_ring *ring, struct rdma_ro_dma_ring *other);
void rdma_ro_ring_free(struct rdma_ro_dma_ring *ring);

/* A stride divides the page size, so no entry crosses a page. */
static inline void *rdma_ro_ring_entry(const struct rdma_ro_dma_ring *ring, u32 index)
{
	u32 offset = (index & (ring->depth - 1)) * ring->stride;

	return ring->buffer.pages[offset / RDMA_RO_PAGE_SIZE].cpu + offset % RDMA_RO_PAGE_SIZE;
}

#endif
