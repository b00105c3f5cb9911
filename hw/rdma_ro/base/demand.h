/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a guest's CPU is waiting for. The detector works it out from the CPU's loads, and the device
 * lands writes in answer: see "Landing on demand" in docs/ordering.md. This header is both C and
 * C++.
 */
#ifndef RDMA_RO_BASE_DEMAND_H
#define RDMA_RO_BASE_DEMAND_H

#include <stdint.h>

typedef enum RdmaRoDemandKind {
    RDMA_RO_DEMAND_NONE,
    /* It has loaded payload that a held write would change, and may come back to it. */
    RDMA_RO_DEMAND_LOOK,
    /* It has come back to such bytes, or it looks for a completion that is held. */
    RDMA_RO_DEMAND_ASK,
    /* It polls memory, or a completion queue, for which nothing is held. */
    RDMA_RO_DEMAND_WAIT,
    /* The CPU that posted last has halted. */
    RDMA_RO_DEMAND_HALT,
    /* It is about to post, and may then sleep until an interrupt. */
    RDMA_RO_DEMAND_POST,
} RdmaRoDemandKind;

typedef struct RdmaRoDemand {
    RdmaRoDemandKind kind;
    /* Tells the guest's threads apart. */
    uint64_t thread;
    /* The owner of the adapter that it is meant for, or NULL for all. */
    void* adapter;
    /* For an ask: the bytes, by bus address. They lie in one page. */
    uint64_t address;
    uint32_t length;
} RdmaRoDemand;

#endif
