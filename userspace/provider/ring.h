/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The rings that the provider shares with the device, and their doorbells. */
#ifndef RDMA_RO_RING_H
#define RDMA_RO_RING_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <util/mmio.h>
#include <util/udma_barrier.h>

#include "abi/queues.h"
#include "abi/registers.h"
#include "abi/uverbs.h"

struct rdma_ro_pd;

/* A parent domain's allocator sees these as the resource type. */
enum rdma_ro_ring_kind {
	RDMA_RO_RING_SEND = 1,
	RDMA_RO_RING_RECEIVE,
	RDMA_RO_RING_SRQ,
	RDMA_RO_RING_CQ,
};

struct rdma_ro_ringbuf {
	void *entries;
	uint32_t depth;
	uint32_t stride;
	enum rdma_ro_ring_kind kind;
	struct rdma_ro_pd *pd; /* NULL for a completion queue without a parent domain */
	bool user_allocated;
};

/*
 * A mutex and not a spinlock: a guest often has one CPU, and an emulated doorbell is so slow that
 * a thread is often preempted while it holds the lock. Without contention there is no system call.
 * It is recursive because a program may arm a CQ between ibv_start_poll() and ibv_end_poll().
 */
struct rdma_ro_lock {
	pthread_mutex_t mutex;
	bool needed; /* false if the program has promised to use one thread */
};

/* A doorbell: where to write, and the number of the queue that it is for. */
struct rdma_ro_db {
	void *address;
	uint32_t object;
};

/* A send, receive or shared receive queue. */
struct rdma_ro_wq {
	struct rdma_ro_ringbuf ring;
	struct rdma_ro_db db;
	struct rdma_ro_lock lock;
	uint32_t max_sge;
	uint32_t head; /* the next slot to fill */
	_Atomic uint32_t tail; /* the oldest slot in use; pollers move it, without the lock */
};

int rdma_ro_ring_alloc(struct rdma_ro_ringbuf *ring, struct rdma_ro_pd *pd,
		       enum rdma_ro_ring_kind kind, uint32_t min_depth, uint32_t min_stride);
void rdma_ro_ring_free(struct rdma_ro_ringbuf *ring);
void rdma_ro_ring_copy(struct rdma_ro_ringbuf *to, const struct rdma_ro_ringbuf *from,
		       uint32_t first, uint32_t end);
struct rdma_ro_user_ring rdma_ro_ring_describe(const struct rdma_ro_ringbuf *ring);

int rdma_ro_wq_alloc(struct rdma_ro_wq *wq, struct rdma_ro_pd *pd, enum rdma_ro_ring_kind kind,
		     uint32_t max_wr, uint32_t max_sge, uint32_t max_inline);

static inline void *rdma_ro_ring_entry(const struct rdma_ro_ringbuf *ring, uint32_t index)
{
	return ring->entries + (size_t)(index & (ring->depth - 1)) * ring->stride;
}

static inline void rdma_ro_lock_init(struct rdma_ro_lock *lock, bool needed)
{
	lock->mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	lock->needed = needed;
}

static inline void rdma_ro_lock(struct rdma_ro_lock *lock)
{
	if (lock->needed)
		pthread_mutex_lock(&lock->mutex);
}

static inline void rdma_ro_unlock(struct rdma_ro_lock *lock)
{
	if (lock->needed)
		pthread_mutex_unlock(&lock->mutex);
}

static inline void rdma_ro_db_write(struct rdma_ro_db db, uint32_t index)
{
	mmio_write64(db.address, RDMA_RO_DOORBELL(db.object, index));
}

static inline bool rdma_ro_wq_full(struct rdma_ro_wq *wq)
{
	return wq->head - atomic_load(&wq->tail) >= wq->ring.depth;
}

/* Rings the doorbell, if any request has been added since the head was at first. */
static inline void rdma_ro_wq_submit(struct rdma_ro_wq *wq, uint32_t first)
{
	if (wq->head == first)
		return;

	/* Orders the stores to the requests and their data before the doorbell. */
	udma_to_device_barrier();
	rdma_ro_db_write(wq->db, wq->head);
}

/* Frees a slot and all before it. A shared queue's completions may come in any order. */
static inline void rdma_ro_wq_release(struct rdma_ro_wq *wq, uint32_t index)
{
	uint32_t tail = atomic_load(&wq->tail);

	while ((int32_t)(index - tail) >= 0) {
		if (atomic_compare_exchange_weak(&wq->tail, &tail, index + 1))
			break;
	}
}

#endif
