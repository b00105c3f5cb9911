/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The PCI function: its ids, registers, doorbells and limits. See docs/registers.md. */
#ifndef RDMA_RO_ABI_REGISTERS_H
#define RDMA_RO_ABI_REGISTERS_H

#define RDMA_RO_PCI_VENDOR	0x1af4
#define RDMA_RO_PCI_DEVICE	0x10f0	/* from the range set aside for experiments */
#define RDMA_RO_ABI_VERSION	1

#define RDMA_RO_PAGE_SHIFT	12
#define RDMA_RO_PAGE_SIZE	(1 << RDMA_RO_PAGE_SHIFT)

enum rdma_ro_bar {
	RDMA_RO_BAR_REGISTERS = 0,
	RDMA_RO_BAR_MSIX = 1,
	RDMA_RO_BAR_DOORBELLS = 2,
};

enum rdma_ro_vector {
	RDMA_RO_VECTOR_EVENTS,
	RDMA_RO_VECTOR_ETHERNET,
	RDMA_RO_VECTORS,
};

/*
 * 32 bits each. Reading one makes all of the device's pending writes visible, as on real PCIe. That
 * would hide the reordering that this device exists to show, so no data path may read a register.
 */
enum rdma_ro_register {
	RDMA_RO_REG_ABI_VERSION = 0x00,
	RDMA_RO_REG_MAC_LOW = 0x04,	/* bytes 0 to 3, byte 0 lowest */
	RDMA_RO_REG_MAC_HIGH = 0x08,	/* bytes 4 and 5 */
	RDMA_RO_REG_CONTROL = 0x0c,
	RDMA_RO_REG_COMMAND_RING_LOW = 0x10,	/* bus address of one aligned page */
	RDMA_RO_REG_COMMAND_RING_HIGH = 0x14,
};

/* While this is set, the device takes commands. Clearing it destroys every object at once. */
#define RDMA_RO_CONTROL_ENABLE	1

/*
 * Offsets in a doorbell page. A doorbell is one 64-bit write of RDMA_RO_DOORBELL(). Indexes count
 * entries from 0 and wrap at 2^32. The device takes an object's doorbells only from the page that
 * was named when the object was created, so that no process can ring another's.
 */
enum rdma_ro_doorbell {
	RDMA_RO_DB_SEND = 0x00,			/* queue pair, producer index */
	RDMA_RO_DB_RECEIVE = 0x08,		/* queue pair, producer index */
	RDMA_RO_DB_SRQ = 0x10,			/* shared receive queue, producer index */
	RDMA_RO_DB_CQ = 0x18,			/* completion queue, consumer index */
	RDMA_RO_DB_CQ_ARM = 0x20,		/* the same, and arms for any completion */
	RDMA_RO_DB_CQ_ARM_SOLICITED = 0x28,	/* ... or for a solicited or failed one */
	/* The driver's page only, with object 0. */
	RDMA_RO_DB_COMMAND = 0x30,		/* producer index */
	RDMA_RO_DB_EVENT = 0x38,		/* consumer index */
	RDMA_RO_DB_ETHERNET_SEND = 0x40,	/* producer index */
	RDMA_RO_DB_ETHERNET_RECEIVE = 0x48,	/* producer index */
	/* Any page, with value 0. A hint that this CPU only polls, so the device may work on it. */
	RDMA_RO_DB_IDLE = 0x50,
};

#define RDMA_RO_DOORBELL(object, index)	(((unsigned long long)(object) << 32) | (index))

#define RDMA_RO_DOORBELL_PAGES		1024
#define RDMA_RO_DRIVER_DOORBELL_PAGE	0

/* The driver chooses each object's number, which must be below the size of its table. */
#define RDMA_RO_QP_TABLE_SIZE	32768	/* 0 is unused, and 1 is the GSI queue pair */
#define RDMA_RO_CQ_TABLE_SIZE	65536
#define RDMA_RO_SRQ_TABLE_SIZE	16384
#define RDMA_RO_AH_TABLE_SIZE	65536
#define RDMA_RO_KEY_TABLE_SIZE	131072	/* 0 is unused */
#define RDMA_RO_GID_TABLE_SIZE	32

#define RDMA_RO_MAX_QUEUE_DEPTH		32768
#define RDMA_RO_MAX_CQ_DEPTH		(1 << 20)
#define RDMA_RO_MAX_SGES		16
#define RDMA_RO_MAX_INLINE		960
#define RDMA_RO_MAX_MESSAGE		(1U << 30)
#define RDMA_RO_MAX_REGION		(1ULL << 34)
#define RDMA_RO_MAX_FAST_PAGES		511
#define RDMA_RO_MAX_READS		128	/* READs and atomics in flight on a queue pair */
#define RDMA_RO_MAX_GROUPS		256	/* multicast groups */
#define RDMA_RO_MAX_GROUP_MEMBERS	64
#define RDMA_RO_MAX_ETHERNET_MTU	9000
#define RDMA_RO_MAX_PAGES		(1 << 24)	/* of all regions and rings together */

#endif
