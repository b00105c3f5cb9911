/*
 * rdma-ro qtests: a driver for keys and queue pairs
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef RDMA_RO_TEST_VERBS_H
#define RDMA_RO_TEST_VERBS_H

#include "adapter.h"

#define QUEUE_DEPTH 64
#define QP_DOORBELL_PAGE 1
#define PATH_MTU 1024

/*
 * Each adapter has one queue pair and one completion queue, both with this
 * number.
 */
#define QP_NUMBER 2

typedef struct QueuePair {
    Adapter *adapter;
    Ring sends;
    Ring receives;
    Ring completions;
} QueuePair;

/* Both kinds of key may be written, locally and remotely. */
uint32_t create_region(Adapter *a, uint64_t base, size_t size, bool relaxed);
uint32_t create_physical_key(Adapter *a);

/*
 * Creates a queue pair in RTS, connected to adapter @peer, with no ACK timeout.
 */
void qp_create(QueuePair *qp, Adapter *a, enum rdma_ro_qp_type type, int peer);
void qp_doorbell(QueuePair *qp, enum rdma_ro_doorbell kind, uint32_t index);

/* All sends are unsignalled. qp_put_write() does not ring the doorbell. */
void qp_put_write(QueuePair *qp, struct rdma_ro_sge from, uint64_t to,
                  uint32_t remote_key);
void qp_post_write(QueuePair *qp, struct rdma_ro_sge from, uint64_t to,
                   uint32_t remote_key);
void qp_post_empty_send(QueuePair *qp);
void qp_post_empty_receive(QueuePair *qp);

bool qp_has_completion(QueuePair *qp);
struct rdma_ro_cqe qp_take_completion(QueuePair *qp);

#endif
