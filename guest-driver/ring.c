// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Page lists and rings. */
#include <linux/dma-mapping.h>
#include <linux/iommu.h>
#include <linux/log2.h>
#include <linux/slab.h>

#include "abi/queues.h"
#include "ring.h"

#define RDMA_RO_MAX_RING_BYTES (RDMA_RO_MAX_CQ_DEPTH * sizeof(struct rdma_ro_cqe))

static void rdma_ro_buffer_free(struct rdma_ro_buffer *buffer)
{
	for (u32 i = 0; i < buffer->count; i++)
		dma_free_coherent(buffer->dma_device, RDMA_RO_PAGE_SIZE, buffer->pages[i].cpu,
				  buffer->pages[i].dma);
	kvfree(buffer->pages);
	*buffer = (struct rdma_ro_buffer){};
}

static int rdma_ro_buffer_alloc(struct rdma_ro_buffer *buffer, struct device *dma_device, u32 count)
{
	buffer->dma_device = dma_device;
	buffer->pages = kvcalloc(count, sizeof(*buffer->pages), GFP_KERNEL);
	if (!buffer->pages)
		return -ENOMEM;

	for (buffer->count = 0; buffer->count < count; buffer->count++) {
		struct rdma_ro_page *page = &buffer->pages[buffer->count];

		page->cpu = dma_alloc_coherent(dma_device, PAGE_SIZE, &page->dma, GFP_KERNEL);
		if (!page->cpu) {
			rdma_ro_buffer_free(buffer);
			return -ENOMEM;
		}
	}
	return 0;
}

static int rdma_ro_list_alloc(struct rdma_ro_page_list *list, struct device *dma_device, u32 pages)
{
	struct rdma_ro_buffer *chunks = &list->chunks;
	int err;

	err = rdma_ro_buffer_alloc(chunks, dma_device, DIV_ROUND_UP(pages, RDMA_RO_CHUNK_PAGES));
	if (err)
		return err;

	for (u32 i = 1; i < chunks->count; i++) {
		struct rdma_ro_page_chunk *previous = chunks->pages[i - 1].cpu;

		previous->next = cpu_to_le64(chunks->pages[i].dma);
	}
	list->count = 0;
	return 0;
}

static void rdma_ro_list_append(struct rdma_ro_page_list *list, dma_addr_t page)
{
	u32 index = list->count++;
	struct rdma_ro_page_chunk *chunk = list->chunks.pages[index / RDMA_RO_CHUNK_PAGES].cpu;

	chunk->page[index % RDMA_RO_CHUNK_PAGES] = cpu_to_le64(page);
}

static bool rdma_ro_needs_sync(struct ib_umem *umem)
{
	struct device *device = umem->ibdev->dma_device;
	struct iommu_domain *domain = iommu_get_domain_for_dev(device);
	struct scatterlist *sg;
	int i;

	/* An IOMMU never bounces whole pages, though DMA debugging makes dma_need_sync() true. */
	if (domain && iommu_is_dma_domain(domain))
		return false;

	for_each_sgtable_dma_sg(&umem->sgt_append.sgt, sg, i)
		if (dma_need_sync(device, sg_dma_address(sg)))
			return true;
	return false;
}

/* User space cannot call dma_sync_*(), so it and the device would each see a different copy. */
static struct ib_umem *rdma_ro_refuse_bouncing(struct ib_device *ibdev)
{
	dev_warn_once(&ibdev->dev,
		      "user-space verbs cannot work through bounce buffers (swiotlb)\n");
	return ERR_PTR(-EOPNOTSUPP);
}

/* Pins a process's memory, and lists its pages. */
struct ib_umem *rdma_ro_list_pin(struct rdma_ro_page_list *list, struct ib_device *ibdev, u64 start,
				 u64 length, int access)
{
	struct ib_umem *umem = ib_umem_get_va(ibdev, start, length, access);
	struct sg_dma_page_iter iter;
	int err;

	/* A newer ib_core refuses swiotlb with a bare -EIO. A mapping limit shows it is in use. */
	if (umem == ERR_PTR(-EIO) && dma_max_mapping_size(ibdev->dma_device) != SIZE_MAX)
		return rdma_ro_refuse_bouncing(ibdev);
	if (IS_ERR(umem))
		return umem;

	if (rdma_ro_needs_sync(umem)) {
		ib_umem_release(umem);
		return rdma_ro_refuse_bouncing(ibdev);
	}

	err = rdma_ro_list_alloc(list, ibdev->dma_device, ib_umem_num_pages(umem));
	if (err) {
		ib_umem_release(umem);
		return ERR_PTR(err);
	}

	for_each_sgtable_dma_page(&umem->sgt_append.sgt, &iter, 0)
		rdma_ro_list_append(list, sg_page_iter_dma_address(&iter));
	return umem;
}

struct rdma_ro_pages rdma_ro_list_describe(const struct rdma_ro_page_list *list)
{
	return (struct rdma_ro_pages){
		.first_chunk = cpu_to_le64(list->count ? list->chunks.pages[0].dma : 0),
		.count = cpu_to_le32(list->count),
	};
}

void rdma_ro_list_free(struct rdma_ro_page_list *list)
{
	rdma_ro_buffer_free(&list->chunks);
	list->count = 0;
}

int rdma_ro_ring_alloc(struct rdma_ro_dma_ring *ring, struct device *dma_device, u32 entries,
		       u32 entry_size)
{
	u32 pages;
	int err;

	ring->depth = roundup_pow_of_two(max(entries, 1U));
	ring->stride = roundup_pow_of_two(entry_size);
	pages = DIV_ROUND_UP(ring->depth * ring->stride, RDMA_RO_PAGE_SIZE);

	err = rdma_ro_buffer_alloc(&ring->buffer, dma_device, pages);
	if (!err)
		err = rdma_ro_list_alloc(&ring->list, dma_device, pages);
	if (err) {
		rdma_ro_ring_free(ring);
		return err;
	}

	for (u32 i = 0; i < pages; i++)
		rdma_ro_list_append(&ring->list, ring->buffer.pages[i].dma);
	return 0;
}

/* The device checks the depth and the stride against the limits of the ring's kind. */
int rdma_ro_ring_pin(struct rdma_ro_dma_ring *ring, struct ib_device *ibdev,
		     const struct rdma_ro_user_ring *user, u32 entries, u32 entry_size)
{
	u64 size = (u64)user->depth * user->stride;
	struct ib_umem *umem;

	if (!is_power_of_2(size) || size > RDMA_RO_MAX_RING_BYTES || !PAGE_ALIGNED(user->address) ||
	    user->depth < entries || user->stride < entry_size)
		return -EINVAL;

	/* Pin for writing even if the device only reads, or copy-on-write could move the page. */
	umem = rdma_ro_list_pin(&ring->list, ibdev, user->address, size, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(umem))
		return PTR_ERR(umem);

	ring->umem = umem;
	ring->depth = user->depth;
	ring->stride = user->stride;
	return 0;
}

struct rdma_ro_ring rdma_ro_ring_describe(const struct rdma_ro_dma_ring *ring)
{
	return (struct rdma_ro_ring){
		.pages = rdma_ro_list_describe(&ring->list),
		.depth = cpu_to_le32(ring->depth),
		.stride = cpu_to_le32(ring->stride),
	};
}

/* Gives ring the memory of other. other is left with what to free: the old memory, and its list. */
void rdma_ro_ring_replace(struct rdma_ro_dma_ring *ring, struct rdma_ro_dma_ring *other)
{
	swap(*ring, *other);
	swap(ring->list, other->list);
}

void rdma_ro_ring_free(struct rdma_ro_dma_ring *ring)
{
	rdma_ro_list_free(&ring->list);
	rdma_ro_buffer_free(&ring->buffer);
	ib_umem_release(ring->umem);
	ring->umem = NULL;
}
