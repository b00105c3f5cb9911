// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Memory regions and windows. A user MR allows Relaxed Ordering only if it was registered with
 * IB_ACCESS_RELAXED_ORDERING. Kernel MRs always allow it, since ULPs must obey the DMA API and wait
 * for completions anyway.
 */
#include <linux/dma-mapping.h>

#include "verbs.h"

/* What a process asks to register. */
struct rdma_ro_region {
	u64 start;
	u64 length;
	u64 iova;
	int access;
};

u32 rdma_ro_encode_access(int access)
{
	return (access & IB_ACCESS_LOCAL_WRITE ? RDMA_RO_ACCESS_LOCAL_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_WRITE ? RDMA_RO_ACCESS_REMOTE_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_READ ? RDMA_RO_ACCESS_REMOTE_READ : 0) |
	       (access & IB_ACCESS_REMOTE_ATOMIC ? RDMA_RO_ACCESS_REMOTE_ATOMIC : 0) |
	       (access & IB_ACCESS_MW_BIND ? RDMA_RO_ACCESS_BIND : 0) |
	       (access & IB_ACCESS_FLUSH_GLOBAL ? RDMA_RO_ACCESS_REMOTE_FLUSH : 0) |
	       (access & IB_ACCESS_RELAXED_ORDERING ? RDMA_RO_ACCESS_RELAXED : 0);
}

static int rdma_ro_create_key(struct ib_pd *ibpd, struct rdma_ro_cmd_key *command, u32 *key)
{
	struct rdma_ro_dev *dev = to_rdma_ro_dev(ibpd->device);
	u32 number;
	int err;

	err = rdma_ro_alloc_number(&dev->key_numbers, ibpd->uobject, &number, GFP_KERNEL);
	if (err)
		return err;

	command->tag = atomic_inc_return(&dev->key_tag);
	command->pd = cpu_to_le32(to_rdma_ro_pd(ibpd)->number);
	err = rdma_ro_execute(dev->adapter, RDMA_RO_CMD_CREATE_KEY, number, command,
			      sizeof(*command));
	if (err) {
		rdma_ro_free_number(&dev->key_numbers, number);
		return err;
	}

	*key = number << RDMA_RO_KEY_TAG_BITS | command->tag;
	return 0;
}

/* The reply cannot overtake earlier writes, so on return all writes through the key have landed. */
static int rdma_ro_destroy_key(struct rdma_ro_dev *dev, u32 key)
{
	u32 number = key >> RDMA_RO_KEY_TAG_BITS;
	int err;

	err = rdma_ro_destroy(dev->adapter, RDMA_RO_CMD_DESTROY_KEY, number);
	if (!err)
		rdma_ro_free_number(&dev->key_numbers, number);
	return err;
}

static struct rdma_ro_mr *rdma_ro_create_mr(struct ib_pd *ibpd, struct rdma_ro_cmd_key *command)
{
	struct rdma_ro_mr *mr;
	int err;

	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	err = rdma_ro_create_key(ibpd, command, &mr->ibmr.lkey);
	if (err) {
		kfree(mr);
		return ERR_PTR(err);
	}

	mr->ibmr.rkey = mr->ibmr.lkey;
	mr->ibmr.page_size = RDMA_RO_PAGE_SIZE;
	return mr;
}

struct ib_mr *rdma_ro_get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct rdma_ro_cmd_key command = {
		.kind = RDMA_RO_KEY_PHYSICAL,
		.access = cpu_to_le16(rdma_ro_encode_access(access) | RDMA_RO_ACCESS_RELAXED),
		.length = cpu_to_le64(U64_MAX),
	};
	struct rdma_ro_mr *mr = rdma_ro_create_mr(ibpd, &command);

	return IS_ERR(mr) ? ERR_CAST(mr) : &mr->ibmr;
}

static int rdma_ro_check_region(const struct rdma_ro_region *region)
{
	if (!region->length || region->length > RDMA_RO_MAX_REGION ||
	    region->length - 1 > U64_MAX - region->iova)
		return -EINVAL;

	/* The device has no such flag for a region, but an I/O address of 0 means the same. */
	if (region->access & IB_ZERO_BASED && region->iova)
		return -EOPNOTSUPP;
	return 0;
}

static struct rdma_ro_cmd_key rdma_ro_describe_region(const struct rdma_ro_region *region,
						      const struct rdma_ro_page_list *list)
{
	return (struct rdma_ro_cmd_key){
		.kind = RDMA_RO_KEY_REGION,
		.access = cpu_to_le16(rdma_ro_encode_access(region->access)),
		.address = cpu_to_le64(region->iova),
		.length = cpu_to_le64(region->length),
		.pages = rdma_ro_list_describe(list),
	};
}

struct ib_mr *rdma_ro_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access,
				  RDMA_RO_AFTER_DMAH(struct ib_udata *udata))
{
	struct rdma_ro_region region = { start, length, iova, access };
	struct rdma_ro_page_list list = {};
	struct rdma_ro_cmd_key command;
	struct rdma_ro_mr *mr;
	struct ib_umem *umem;
	int err;

	err = rdma_ro_check_region(&region);
	if (err)
		return ERR_PTR(err);

	umem = rdma_ro_list_pin(&list, ibpd->device, start, length, access);
	if (IS_ERR(umem))
		return ERR_CAST(umem);

	command = rdma_ro_describe_region(&region, &list);
	mr = rdma_ro_create_mr(ibpd, &command);
	rdma_ro_list_free(&list);
	if (IS_ERR(mr)) {
		ib_umem_release(umem);
		return ERR_CAST(mr);
	}

	mr->umem = umem;
	mr->access = access;
	return &mr->ibmr;
}

/* A failure leaves the region as it was. */
static int rdma_ro_modify_region(struct rdma_ro_mr *mr, struct ib_pd *ibpd,
				 const struct rdma_ro_region *region, bool pin)
{
	struct rdma_ro_page_list list = {};
	struct rdma_ro_cmd_key command;
	struct ib_umem *umem = NULL;
	int err;

	if (pin)
		umem = rdma_ro_list_pin(&list, ibpd->device, region->start, region->length,
					region->access);
	if (IS_ERR(umem))
		return PTR_ERR(umem);

	command = rdma_ro_describe_region(region, &list);
	command.tag = mr->ibmr.lkey;
	command.pd = cpu_to_le32(to_rdma_ro_pd(ibpd)->number);
	err = rdma_ro_execute(to_rdma_ro_adapter(ibpd->device), RDMA_RO_CMD_MODIFY_KEY,
			      mr->ibmr.lkey >> RDMA_RO_KEY_TAG_BITS, &command, sizeof(command));
	if (!err) {
		mr->access = region->access;
		if (pin)
			swap(mr->umem, umem);
	}

	rdma_ro_list_free(&list);
	ib_umem_release(umem);
	return err;
}

struct ib_mr *rdma_ro_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				    int access, struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct rdma_ro_mr *mr = to_rdma_ro_mr(ibmr);
	bool moves = flags & IB_MR_REREG_TRANS;
	struct rdma_ro_region region = {
		.start = moves ? start : mr->umem->address,
		.length = moves ? length : ibmr->length,
		.iova = moves ? iova : ibmr->iova,
		.access = flags & IB_MR_REREG_ACCESS ? access : mr->access,
	};
	/* Pages that were pinned only for reading may be ones that the process cannot write. */
	bool gains_write = ib_access_writable(region.access) && !mr->umem->writable;
	int err;

	err = rdma_ro_check_region(&region);
	if (!err)
		err = rdma_ro_modify_region(mr, ibpd, &region, moves || gains_write);
	return err ? ERR_PTR(err) : NULL;
}

struct ib_mr *rdma_ro_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type, u32 max_pages)
{
	struct rdma_ro_cmd_key command = { .kind = RDMA_RO_KEY_FAST };
	struct rdma_ro_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_pages || max_pages > RDMA_RO_MAX_FAST_PAGES)
		return ERR_PTR(-EINVAL);

	mr = rdma_ro_create_mr(ibpd, &command);
	if (IS_ERR(mr))
		return ERR_CAST(mr);

	mr->max_pages = max_pages;
	mr->pages = dma_alloc_coherent(ibpd->device->dma_device, max_pages * sizeof(*mr->pages),
				       &mr->pages_dma, GFP_KERNEL);
	if (!mr->pages) {
		rdma_ro_destroy_key(to_rdma_ro_dev(ibpd->device), mr->ibmr.lkey);
		kfree(mr);
		return ERR_PTR(-ENOMEM);
	}
	return &mr->ibmr;
}

static int rdma_ro_add_page(struct ib_mr *ibmr, u64 address)
{
	struct rdma_ro_mr *mr = to_rdma_ro_mr(ibmr);

	if (mr->page_count == mr->max_pages)
		return -ENOMEM;

	mr->pages[mr->page_count++] = cpu_to_le64(address);
	return 0;
}

int rdma_ro_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset)
{
	if (ibmr->page_size != RDMA_RO_PAGE_SIZE)
		return -EINVAL;

	to_rdma_ro_mr(ibmr)->page_count = 0;
	return ib_sg_to_pages(ibmr, sg, count, offset, rdma_ro_add_page);
}

int rdma_ro_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct rdma_ro_mr *mr = to_rdma_ro_mr(ibmr);
	int err;

	err = rdma_ro_destroy_key(to_rdma_ro_dev(ibmr->device), ibmr->lkey);
	if (err)
		return err;

	if (mr->pages)
		dma_free_coherent(ibmr->device->dma_device, mr->max_pages * sizeof(*mr->pages),
				  mr->pages, mr->pages_dma);
	ib_umem_release(mr->umem);
	kfree(mr);
	return 0;
}

int rdma_ro_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct rdma_ro_cmd_key command = {
		.kind = ibmw->type == IB_MW_TYPE_1 ? RDMA_RO_KEY_WINDOW_1 : RDMA_RO_KEY_WINDOW_2,
	};

	return rdma_ro_create_key(ibmw->pd, &command, &ibmw->rkey);
}

int rdma_ro_dealloc_mw(struct ib_mw *ibmw)
{
	return rdma_ro_destroy_key(to_rdma_ro_dev(ibmw->device), ibmw->rkey);
}
