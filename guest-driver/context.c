// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* User contexts with their doorbell pages, protection domains, and helpers for ib_udata. */
#include <linux/mm.h>

#include "verbs.h"

static struct rdma_ro_context *to_rdma_ro_context(struct ib_ucontext *ibcontext)
{
	return container_of(ibcontext, struct rdma_ro_context, ibcontext);
}

static struct rdma_ro_doorbell_page *to_rdma_ro_doorbell_page(struct rdma_user_mmap_entry *entry)
{
	return container_of(entry, struct rdma_ro_doorbell_page, entry);
}

/* A newer provider may send a longer request. That is accepted if the extra bytes are zero. */
int rdma_ro_read_request(struct ib_udata *udata, void *request, size_t size)
{
	if (udata->inlen < size)
		return -EINVAL;

	return copy_struct_from_user(request, size, udata->inbuf, udata->inlen);
}

static int rdma_ro_respond(struct ib_udata *udata, void *response, size_t size)
{
	return udata->outlen < size ? -EINVAL : ib_copy_to_udata(udata, response, size);
}

int rdma_ro_respond_number(struct ib_udata *udata, u32 number)
{
	struct rdma_ro_number_resp response = { .number = number };

	return udata ? rdma_ro_respond(udata, &response, sizeof(response)) : 0;
}

/* Pins the ring that a process names in its request, or allocates one for the kernel. */
int rdma_ro_ring_create(struct rdma_ro_dma_ring *ring, struct ib_device *ibdev,
			struct ib_udata *udata, u32 entries, u32 entry_size)
{
	struct rdma_ro_ring_req request;
	int err;

	if (!udata)
		return rdma_ro_ring_alloc(ring, ibdev->dma_device, entries, entry_size);

	err = rdma_ro_read_request(udata, &request, sizeof(request));
	if (err)
		return err;

	return rdma_ro_ring_pin(ring, ibdev, &request.ring, entries, entry_size);
}

u32 rdma_ro_doorbell_page_of(struct ib_udata *udata)
{
	struct rdma_ro_context *context =
		rdma_udata_to_drv_context(udata, struct rdma_ro_context, ibcontext);

	return udata ? context->doorbells->number : RDMA_RO_DRIVER_DOORBELL_PAGE;
}

static int rdma_ro_alloc_doorbell_page(struct rdma_ro_context *context)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(context->ibcontext.device);
	struct rdma_ro_doorbell_page *page;
	int err;

	page = kzalloc(sizeof(*page), GFP_KERNEL);
	if (!page)
		return -ENOMEM;

	err = rdma_ro_alloc_number(&dev->doorbell_pages, false, &page->number, GFP_KERNEL);
	if (err)
		goto free;

	err = rdma_user_mmap_entry_insert(&context->ibcontext, &page->entry, PAGE_SIZE);
	if (err)
		goto free_number;

	context->doorbells = page;
	return 0;

free_number:
	rdma_ro_free_number(&dev->doorbell_pages, page->number);
free:
	kfree(page);
	return err;
}

int rdma_ro_alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata)
{
	struct rdma_ro_context *context = to_rdma_ro_context(ibcontext);
	struct rdma_ro_alloc_context_resp response = {};
	int err;

	err = rdma_ro_alloc_doorbell_page(context);
	if (err)
		return err;

	response.doorbell_offset = rdma_user_mmap_get_offset(&context->doorbells->entry);
	err = rdma_ro_respond(udata, &response, sizeof(response));
	if (err)
		rdma_ro_dealloc_ucontext(ibcontext);
	return err;
}

void rdma_ro_dealloc_ucontext(struct ib_ucontext *ibcontext)
{
	rdma_user_mmap_entry_remove(&to_rdma_ro_context(ibcontext)->doorbells->entry);
}

/* ib_core does all the work, but hot-unplugs a device with open files only if this op exists. */
void rdma_ro_disassociate_ucontext(struct ib_ucontext *ibcontext)
{
}

int rdma_ro_mmap(struct ib_ucontext *ibcontext, struct vm_area_struct *vma)
{
	struct pci_dev *pdev = to_rdma_ro_adapter(ibcontext->device)->pdev;
	unsigned long pfn = PHYS_PFN(pci_resource_start(pdev, RDMA_RO_BAR_DOORBELLS));
	struct rdma_user_mmap_entry *entry;
	int err;

	entry = rdma_user_mmap_entry_get(ibcontext, vma);
	if (!entry)
		return -EINVAL;

	err = rdma_user_mmap_io(ibcontext, vma, pfn + to_rdma_ro_doorbell_page(entry)->number,
				PAGE_SIZE, pgprot_noncached(vma->vm_page_prot), entry);
	rdma_user_mmap_entry_put(entry);
	return err;
}

/* Called when the page's last mapping is gone. Only then may another process get the page. */
void rdma_ro_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct rdma_ro_doorbell_page *page = to_rdma_ro_doorbell_page(entry);

	rdma_ro_free_number(&to_rdma_ro_dev(entry->ucontext->device)->doorbell_pages, page->number);
	kfree(page);
}

int rdma_ro_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	return rdma_ro_alloc_number(&to_rdma_ro_dev(ibpd->device)->pd_numbers, udata,
				    &to_rdma_ro_pd(ibpd)->number, GFP_KERNEL);
}

int rdma_ro_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	rdma_ro_free_number(&to_rdma_ro_dev(ibpd->device)->pd_numbers, to_rdma_ro_pd(ibpd)->number);
	return 0;
}
