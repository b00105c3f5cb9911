/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The PCI function and its Ethernet port. Both survive a reset. The RDMA device (verbs.h) does not:
 * it is unregistered, and a new one takes its place.
 *
 * The driver's comments use three terms of this device:
 *
 * held:   a DMA write that the device has issued, but that no CPU can see yet. The device holds
 *         writes on purpose, to reorder them as PCIe Relaxed Ordering allows.
 * lands:  a write becomes visible to the CPUs. Reading a register lands all held writes and so
 *         hides the reordering, which is why the driver reads none in normal operation.
 * halted: the driver has disabled the device, for a reset or removal or because a command got no
 *         reply. The device has lost all its objects, and the driver flushes their work itself.
 */
#ifndef RDMA_RO_ADAPTER_H
#define RDMA_RO_ADAPTER_H

#include <linux/io.h>
#include <linux/netdevice.h>
#include <linux/pci.h>

#include "abi/commands.h"
#include "abi/queues.h"
#include "abi/registers.h"
#include "ring.h"

#define RDMA_RO_FRAME_SLOTS 256

struct rdma_ro_dev;

struct rdma_ro_frame_queue {
	struct rdma_ro_dma_ring ring;
	u32 head; /* the next slot to fill */
	u32 tail; /* the oldest slot that the device may still use */
	struct rdma_ro_frame {
		union {
			struct sk_buff *skb; /* to send */
			void *data; /* to receive into */
		};
		dma_addr_t dma;
	} frames[RDMA_RO_FRAME_SLOTS];
};

/*
 * Spinlocks nest in this order: event_lock, any that a ULP takes in its handlers, a completion
 * queue's, a work queue's, command_lock.
 */
struct rdma_ro_adapter {
	struct pci_dev *pdev;
	void __iomem *registers;
	void __iomem *doorbells;

	spinlock_t command_lock; /* for the fields below; never held while waiting for a reply */
	struct list_head requests; /* commands that have no reply yet, oldest first */
	struct rdma_ro_command_slot *commands;
	dma_addr_t commands_dma;
	u32 command_index; /* of the command that is on the device, or else of the next one */
	bool running;

	spinlock_t event_lock; /* held while events are delivered, and to change dev */
	struct rdma_ro_dma_ring events;
	u32 event_index;
	struct rdma_ro_dev *dev;
	struct work_struct status_work; /* updates the carrier, and reports a halt */

	struct net_device *netdev;
	struct napi_struct napi;
	struct rdma_ro_frame_queue tx;
	struct rdma_ro_frame_queue rx;
	bool port_enabled;
};

/* Once this is true, the device writes no more, and all that it wrote can be seen. */
static inline bool rdma_ro_halted(struct rdma_ro_adapter *adapter)
{
	/* Orders this before reads of the rings. Pairs with rdma_ro_halt_locked(). */
	return !smp_load_acquire(&adapter->running);
}

static inline void rdma_ro_doorbell(struct rdma_ro_adapter *adapter, enum rdma_ro_doorbell doorbell,
				    u32 object, u32 index)
{
	/* writeq() orders earlier accesses to the rings before the doorbell. */
	writeq(RDMA_RO_DOORBELL(object, index), adapter->doorbells + doorbell);
}

/* Whether the device has written the ring entry that has this index and ends in this mark. */
static inline bool rdma_ro_landed(const __le32 *mark, u32 index)
{
	if (le32_to_cpu(READ_ONCE(*mark)) != RDMA_RO_MARK(index))
		return false;

	/* Orders the mark before the rest of its entry, and before the data that it announces. */
	dma_rmb();
	return true;
}

/* event.c */
int rdma_ro_events_init(struct rdma_ro_adapter *adapter);
int rdma_ro_events_start(struct rdma_ro_adapter *adapter);

/* netdev.c */
int rdma_ro_netdev_init(struct rdma_ro_adapter *adapter);
void rdma_ro_netdev_detach(struct rdma_ro_adapter *adapter);
int rdma_ro_netdev_attach(struct rdma_ro_adapter *adapter);
void rdma_ro_update_carrier(struct rdma_ro_adapter *adapter);

/* device.c */
int rdma_ro_register_device(struct rdma_ro_adapter *adapter);
void rdma_ro_unregister_device(struct rdma_ro_adapter *adapter);

#endif
