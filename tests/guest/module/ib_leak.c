// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Leaks on request, to test the leak check. Each write to a parameter allocates one more kmalloc
 * object, or page of coherent DMA memory. Unloading the module frees them all.
 *
 * Its name starts with ib_, so that scripts/count-allocations takes it for part of the RDMA stack.
 */
#include <linux/module.h>
#include <linux/slab.h>
#include <rdma/ib_verbs.h>

#define MOST 32

static struct ib_device *adapter;
static void *objects[MOST];
static struct {
	void *cpu;
	dma_addr_t bus;
} pages[MOST];
static unsigned int objects_held, pages_held;

static int leak_object(const char *value, const struct kernel_param *param)
{
	if (objects_held == MOST)
		return -ENOSPC;
	objects[objects_held] = kmalloc(64, GFP_KERNEL);
	if (!objects[objects_held])
		return -ENOMEM;
	objects_held++;
	return 0;
}
module_param_call(object, leak_object, NULL, NULL, 0200);

static int leak_page(const char *value, const struct kernel_param *param)
{
	if (!adapter || pages_held == MOST)
		return -ENOSPC;
	pages[pages_held].cpu = dma_alloc_coherent(adapter->dma_device, PAGE_SIZE,
						   &pages[pages_held].bus, GFP_KERNEL);
	if (!pages[pages_held].cpu)
		return -ENOMEM;
	pages_held++;
	return 0;
}
module_param_call(page, leak_page, NULL, NULL, 0200);

static int add_device(struct ib_device *device)
{
	if (adapter)
		return -EOPNOTSUPP;
	adapter = device;
	return 0;
}

static void remove_device(struct ib_device *device, void *data)
{
	while (objects_held)
		kfree(objects[--objects_held]);
	while (pages_held) {
		pages_held--;
		dma_free_coherent(device->dma_device, PAGE_SIZE, pages[pages_held].cpu,
				  pages[pages_held].bus);
	}
	adapter = NULL;
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

module_driver(client, ib_register_client, ib_unregister_client);
MODULE_DESCRIPTION("Leaks memory on request");
MODULE_LICENSE("GPL");
